"""Maximum flow, pushed from one source at a time towards a single sink.

Arcs come in pairs: arc ^ 1 is the reverse of arc. Each vertex remembers its last way to the sink, so most pushes need
no search, and a search ends at the first vertex whose way is still open.
"""

from typing import NamedTuple

import numpy as np

from agents.kernels import Records, inner, record

_VERTEX = record("first way came_by seen queue")
_ARC = record("head next", "room_mbps")

# Arcs 0 and 1 are not used, so that 0 means "none" and zeroed memory is an empty graph.
SINK = 0
_CUT_OFF = 2**62


class Flow(NamedTuple):
    vertices: Records
    arcs: Records


def new_flow(n_vertices: int, n_arcs: int) -> Flow:
    """Return an empty graph with room for this many vertices besides the sink."""
    return Flow(np.zeros(n_vertices + 1, _VERTEX), np.zeros(2 * n_arcs + 2, _ARC))


@inner
def add_arc(flow: Flow, tail: int, head: int, capacity_mbps: float) -> None:
    vertices, arcs = flow
    arcs[0].next += 2
    arc = arcs[0].next
    arcs[arc].head, arcs[arc].room_mbps, arcs[arc].next = head, capacity_mbps, vertices[tail].first
    arcs[arc + 1].head, arcs[arc + 1].next = tail, vertices[head].first
    vertices[tail].first, vertices[head].first = arc, arc + 1


@inner
def send(flow: Flow, source: int, wanted_mbps: float) -> float:
    """Send as much of the wanted rate as fits beside all that was sent before, and return how much that was."""
    vertices, arcs = flow
    left_mbps = wanted_mbps
    while left_mbps > 0 and vertices[source].seen != _CUT_OFF:
        rate_mbps = min(left_mbps, _room_on_way(flow, source))
        if rate_mbps == 0:
            _find_way(flow, source)
            continue
        vertex = source
        while vertex != SINK:
            arc = vertices[vertex].way
            arcs[arc].room_mbps -= rate_mbps
            arcs[arc ^ 1].room_mbps += rate_mbps
            vertex = arcs[arc].head
        left_mbps -= rate_mbps
    return wanted_mbps - left_mbps


@inner
def _room_on_way(flow: Flow, start: int) -> float:
    """Return the room on the remembered way from here; a way that is blocked is forgotten."""
    vertices, arcs = flow
    room_mbps, vertex = np.inf, start
    while vertex != SINK and arcs[vertices[vertex].way].room_mbps > 0:
        arc = arcs[vertices[vertex].way]
        room_mbps, vertex = min(room_mbps, arc.room_mbps), arc.head
    if vertex == SINK:
        return room_mbps
    while start != vertex:
        vertices[start].way, start = 0, arcs[vertices[start].way].head
    vertices[vertex].way = 0
    return 0.0


@inner
def _find_way(flow: Flow, source: int) -> None:
    """Search breadth first for an open way. If there is none, all that was seen is cut off from the sink for good."""
    vertices, arcs = flow
    arcs[1].next += 1
    search = arcs[1].next
    vertices[source].seen, vertices[0].queue = search, source
    done, end = 0, 1
    while done < end:
        arc = vertices[vertices[done].queue].first
        done += 1
        while arc:
            head = arcs[arc].head
            if arcs[arc].room_mbps > 0 and vertices[head].seen < search:
                vertices[head].seen, vertices[head].came_by, vertices[end].queue = search, arc, head
                end += 1
                if _room_on_way(flow, head) > 0:
                    _remember_way(flow, source, head)
                    return
            arc = arcs[arc].next
    for slot in range(end):
        vertices[vertices[slot].queue].seen = _CUT_OFF


@inner
def _remember_way(flow: Flow, source: int, vertex: int) -> None:
    while vertex != source:
        arc = flow.vertices[vertex].came_by
        vertex = flow.arcs[arc ^ 1].head
        flow.vertices[vertex].way = arc
