"""Keeping the routes in force wherever that costs no CAV."""

import numpy as np

from agents.forest import add_load, attach, detach, drop, height, next_below, room_above, root_of
from agents.greedy import grow, smallest_demand_first
from agents.kernels import Record, Records, inner, kernel
from agents.network import Network, network_of, routes_of
from agents.problem import Floats, Ints, Snapshot


def links_in(snapshot: Snapshot, routes: Ints) -> Floats:
    """Return link scores that allow the links of these routes and no others."""
    return np.where(routes[snapshot.link_from] == snapshot.link_to, 0.0, -np.inf)


def favouring(snapshot: Snapshot, routes: Ints) -> Floats:
    """Return link scores that take the links of these routes before any other, and else the smallest demand."""
    scores = smallest_demand_first(snapshot)
    return np.where(routes[snapshot.link_from] == snapshot.link_to, 1 / (1 - scores), scores)


def closest_to(snapshot: Snapshot, routes: Ints, old: Ints) -> Ints:
    """Return feasible routes that serve as many CAVs as the given ones, with old next hops put back where they fit."""
    network = network_of(snapshot)
    grow(network, links_in(snapshot, routes))
    _put_back(network, old)
    return routes_of(network)


@kernel
def _put_back(network: Network, old: Ints) -> None:
    """Every change gives one more CAV its old next hop and takes none away, so this ends."""
    nodes, changed = network.nodes, True
    while changed:
        changed = False
        for cav in range(network.n_cavs):
            if nodes[cav].parent != old[cav]:
                for index in range(nodes[cav].first_out, nodes[cav].end_out):
                    link = network.links[index]
                    if link.head == old[cav] and 0 <= nodes[link.head].hops < network.max_hops:
                        changed |= _move_back(network, link) if nodes[cav].hops >= 0 else _swap_back(network, link, old)


@inner
def _move_back(network: Network, link: Record) -> bool:
    """Route a served CAV over this link if its subtree fits there, and return whether it did."""
    nodes, node = network.nodes, network.nodes[link.tail]
    above = link.head
    while above >= 0 and above != link.tail:
        above = nodes[above].parent
    if above >= 0 or nodes[link.head].hops + height(nodes, link.tail) >= network.max_hops:
        return False
    present = _link_of(network, link.tail)
    detach(nodes, link.tail)
    fits: bool = node.load_mbps <= min(link.capacity_mbps, room_above(nodes, link.head))
    attach(nodes, link if fits else network.links[present])
    return fits


@inner
def _swap_back(network: Network, link: Record, old: Ints) -> bool:
    """Serve a CAV over this link in place of a leaf of the same RSU that lacks its old route; return whether it is."""
    nodes, demand_mbps = network.nodes, network.nodes[link.tail].demand_mbps
    rsu = root_of(nodes, link.head)
    leaf = nodes[rsu].child if demand_mbps <= link.capacity_mbps else -1
    while leaf >= 0:
        spare = nodes[leaf].child < 0 and nodes[leaf].parent != old[leaf] and leaf != link.head
        if spare and demand_mbps <= _room_without(nodes, link.head, leaf):
            drop(nodes, leaf)
            attach(nodes, link)
            return True
        leaf = next_below(nodes, leaf, rsu)
    return False


@inner
def _room_without(nodes: Records, node: int, leaf: int) -> float:
    add_load(nodes, nodes[leaf].parent, -nodes[leaf].load_mbps, -nodes[leaf].size)
    room_mbps = room_above(nodes, node)
    add_load(nodes, nodes[leaf].parent, nodes[leaf].load_mbps, nodes[leaf].size)
    return room_mbps


@inner
def _link_of(network: Network, cav: int) -> int:
    link: int = network.nodes[cav].first_out
    while network.links[link].head != network.nodes[cav].parent:
        link += 1
    return link
