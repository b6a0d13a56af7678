"""What any routing could make of each update: the ceiling, and who is cut off whatever the routes."""

from typing import NamedTuple

import numpy as np

from agents.bound import _PART, _build_flow, _label_parts, _measure_widths, _share_out
from agents.flow import Flow, new_flow
from agents.kernels import Records, inner, kernel, new_heap
from agents.network import _LINK, _NODE, Network, _index_links, _index_nodes, measure_distances
from agents.problem import Floats, Ints, Snapshot
from agents.updates import Fate, Fates, Updates


class Prospects(NamedTuple):
    bound: Ints  # (t,) a proven ceiling on the CAVs served
    fate: Fates  # (t, n) NO_LINK, NO_PATH or else SERVED


def prospects(snapshot: Snapshot, updates: Updates) -> Prospects:
    n, size, start = snapshot.n_cavs, snapshot.n_cavs + snapshot.n_rsus, updates.start.tolist()
    m = max(map(int.__sub__, start[1:], start))
    network = Network(np.empty(size, _NODE), np.empty(m, _LINK), new_heap(m + size), n, snapshot.hop_limit)
    found = Prospects(np.zeros(updates.instants, np.int64), np.empty((updates.instants, n), np.int8))
    room = network, new_flow(2 * size, size + m), np.empty(size - n, _PART)
    _survey_each(updates, snapshot.demand_mbps, snapshot.rsu_capacity_mbps, *room, found)
    return found


@kernel
def _survey_each(
    updates: Updates, demand_mbps: Floats, rsu_mbps: Floats, room: Network, flow: Flow, parts: Records, found: Prospects
) -> None:
    nodes, n = room.nodes, room.n_cavs
    for t in range(len(found.bound)):
        span = slice(updates.start[t], updates.start[t + 1])
        links = room.links[: span.stop - span.start]
        _clear(nodes)
        _index_nodes(nodes, demand_mbps, rsu_mbps)
        _index_links(nodes, links, updates.link_from[span], updates.link_to[span], updates.capacity_mbps[span])
        measure_distances(Network(nodes, links, room.heap, n, n))
        for cav in range(n):
            node = nodes[cav]
            is_near = node.distance >= 0
            found.fate[t, cav] = Fate.SERVED if is_near else Fate.NO_PATH if node.end_out else Fate.NO_LINK
            node.distance = node.distance if node.distance <= room.max_hops else -1
        network = Network(nodes, links, room.heap, n, room.max_hops)
        _measure_widths(network)
        _label_parts(network)
        _clear(parts)
        _clear(flow.vertices)
        _clear(flow.arcs)
        _clear(flow.tally)
        _build_flow(network, flow, parts)
        _share_out(network, flow, parts)
        for part in parts:
            found.bound[t] += part.bound


@inner
def _clear(records: Records) -> None:
    words = records.view(np.int32)
    for k in range(len(words)):
        words[k] = 0
