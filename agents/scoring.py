"""The referee's rule: which CAVs a routing reaches and serves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agents.kernels import Records, inner, is_empty, kernel, new_heap, pop, push, record
from agents.problem import NO_HOP, Bools, Floats, Ints, Snapshot, sealed
from agents.rates import as_capacity, as_demand

_NODE = record(longs="link hops served child sibling", floats="room_mbps")


class Score(NamedTuple):
    """What became of each of the n CAVs."""

    served: Bools  # reached within the hop limit, and its demand fits
    reached: Bools  # its next hops lead over existing links to an RSU
    hops: Ints  # 0 if not reached
    link: Ints  # the index of the link to its next hop, reached or not; -1 if there is no such link


def score(snapshot: Snapshot, next_hop: ArrayLike) -> Score:
    """Admit CAVs first come, first served. Loops, missing links and unknown nodes serve nobody.

    The referee repeatedly admits the first CAV whose next hop is an RSU or an admitted CAV, and whose demand fits what
    is left on every link of its path and at the RSU.
    """
    n, routes = snapshot.n_cavs, sealed(next_hop, np.int64)
    if routes.shape != (n,):
        raise ValueError(f"next_hop has shape {routes.shape}; give one next hop for each of the {n} CAVs")
    nodes = np.zeros(n + snapshot.n_rsus, _NODE)
    _find_links(nodes, routes, snapshot.link_from, snapshot.link_to, snapshot.link_capacity_mbps)
    _admit_in_order(nodes, routes, snapshot.demand_mbps, snapshot.rsu_capacity_mbps, snapshot.hop_limit, new_heap(n))
    cavs = nodes[:n]
    hops = cavs["hops"].copy()
    return Score(cavs["served"].astype(np.bool_), hops.astype(np.bool_), hops, cavs["link"].copy())


def served_routes(snapshot: Snapshot, next_hop: Ints) -> Ints:
    """Return the routes of the served CAVs alone, which the referee serves whole."""
    return np.where(score(snapshot, next_hop).served, next_hop, NO_HOP)


@kernel
def _find_links(nodes: Records, next_hop: Ints, link_from: Ints, link_to: Ints, capacity_mbps: Floats) -> None:
    """Find each CAV's link, and list the CAV among its next hop's children."""
    for node in nodes:
        node.link = node.child = -1
    for link in range(len(link_from)):
        cav, parent = link_from[link], link_to[link]
        if next_hop[cav] == parent:
            nodes[cav].link, nodes[cav].room_mbps = link, as_capacity(capacity_mbps[link])
            nodes[cav].sibling, nodes[parent].child = nodes[parent].child, cav


@kernel
def _admit_in_order(
    nodes: Records, next_hop: Ints, demand_mbps: Floats, rsu_capacity_mbps: Floats, max_hops: int, waiting: Records
) -> None:
    """Room only shrinks, so a CAV that does not fit at its turn never will: each is considered once."""
    n = len(next_hop)
    for rsu in range(n, len(nodes)):
        nodes[rsu].served, nodes[rsu].room_mbps = 1, as_capacity(rsu_capacity_mbps[rsu - n])
        _call_children(nodes, rsu, waiting)
    while not is_empty(waiting):
        _, cav = pop(waiting)
        if nodes[next_hop[cav]].served and nodes[cav].hops <= max_hops:
            nodes[cav].served = _reserve(nodes, next_hop, cav, as_demand(demand_mbps[cav]))
        _call_children(nodes, cav, waiting)


@inner
def _call_children(nodes: Records, parent: int, waiting: Records) -> None:
    child = nodes[parent].child
    while child >= 0:
        nodes[child].hops = nodes[parent].hops + 1
        push(waiting, float(child), child)
        child = nodes[child].sibling


@inner
def _reserve(nodes: Records, next_hop: Ints, cav: int, demand_mbps: float) -> bool:
    """Take the demand from every link of the CAV's path and from its RSU, if it fits them all."""
    node = cav
    while node < len(next_hop) and demand_mbps <= nodes[node].room_mbps:
        node = next_hop[node]
    if demand_mbps > nodes[node].room_mbps:
        return False
    nodes[node].room_mbps -= demand_mbps
    while cav != node:
        nodes[cav].room_mbps -= demand_mbps
        cav = next_hop[cav]
    return True
