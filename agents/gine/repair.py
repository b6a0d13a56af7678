"""From link scores to routes that fit: grow a forest by the scores, then make room for the CAVs left out."""

import numpy as np

from agents.forest import attach, can_move, is_below, move, next_below
from agents.greedy import grow
from agents.kernels import Record, Records, inner, kernel
from agents.network import Network, network_of, routes_of
from agents.problem import Floats, Ints, Snapshot

_MOST_MOVES = 8  # for the sake of one link


def repaired_routes(snapshot: Snapshot, scores: Floats) -> Ints:
    """Return a feasible routing. No CAV that has a route ever loses it to another."""
    network, scores = network_of(snapshot), np.array(scores, np.float64)
    grow(network, scores)
    left_out = np.flatnonzero(network.nodes["hops"][snapshot.link_from] < 0)
    _admit_all(network, scores, left_out[np.argsort(-scores[left_out], kind="stable")])
    return routes_of(network)


@kernel
def _admit_all(network: Network, scores: Floats, best_first: Ints) -> None:
    turn, admitted = 0, True
    while admitted:
        turn, admitted = turn + 1, False
        for index in best_first:
            link = network.links[index]
            if network.nodes[link.tail].hops < 0 and network.nodes[link.head].hops >= 0:
                admitted |= _admit(network, scores, link, turn)


@inner
def _admit(network: Network, scores: Floats, link: Record, turn: int) -> bool:
    """Serve a CAV over this link, after moving others off its path if need be. Return whether it is served."""
    nodes, demand_mbps = network.nodes, network.nodes[link.tail].demand_mbps
    for _ in range(_MOST_MOVES):
        if demand_mbps > link.capacity_mbps or nodes[link.head].hops >= network.max_hops:
            break
        full = _bottleneck(nodes, link.head, demand_mbps)
        if full < 0:
            attach(nodes, link)
            return True
        way_out = -1 if nodes[full].mark == turn else _best_way_out(network, scores, full)
        if way_out < 0:
            nodes[full].mark = turn  # spares the search for the rest of this turn
            break
        move(nodes, network.links[way_out])
    return False


@inner
def _bottleneck(nodes: Records, node: int, demand_mbps: float) -> int:
    """Return the first node on this route whose link or RSU lacks the room, or -1."""
    while node >= 0 and demand_mbps <= nodes[node].capacity_mbps - nodes[node].load_mbps:
        node = nodes[node].parent
    return node


@inner
def _best_way_out(network: Network, scores: Floats, full: int) -> int:
    """Return the best-scored link that takes load from below a full node, or gives it a stronger link; or -1."""
    nodes, best, best_score, cav = network.nodes, -1, -np.inf, full
    while cav >= 0:
        for index in range(nodes[cav].first_out, nodes[cav].end_out):
            link = network.links[index]
            helps = scores[index] > best_score and (cav != full or link.capacity_mbps > nodes[full].capacity_mbps)
            if helps and not is_below(nodes, link.head, full) and can_move(nodes, link, network.max_hops):
                best, best_score = index, scores[index]
        cav = next_below(nodes, cav, full)
    return best
