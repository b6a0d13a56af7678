"""How far a ray runs through foliage, in plan view."""

import numpy as np

from radio.grid import cell_of, sweep, swept_items
from radio.jit import kernel, step
from radio.plane import Points, cross, length
from radio.scene import Floats, Footprints
from radio.walls import Walls, index_walls, merged


class Foliage:
    """The woods of a map, merged so that overlaps count once."""

    def __init__(self, foliage: Footprints) -> None:
        self._edges = index_walls(merged(foliage))

    def depth_m(self, a: Points, b: Points) -> Floats:
        """Return the length of each segment that lies in foliage."""
        depth_m = np.empty(len(a))
        _depths(self._edges, a, b, depth_m)
        return depth_m


@kernel
def _depths(edges: Walls, a: Points, b: Points, depth_m: Floats) -> None:
    for k in range(len(a)):
        outside = complex(edges.grid.origin.real - 1, b[k].imag)
        ends_inside = _crossings(edges, outside, b[k])[0]
        depth_m[k] = (ends_inside - _crossings(edges, a[k], b[k])[1]) * length(b[k] - a[k])


@step
def _crossings(edges: Walls, a: complex, b: complex) -> tuple[float, float]:
    """Return the entries into foliage less the exits on the way from a to b, and the same sum of their shares of it."""
    entries = shares = 0.0
    path = sweep(edges.grid, a, b, 0.0)
    for row in range(path.first_row, path.stop_row):
        start, stop = swept_items(edges.grid, path, row)
        for k in range(start, stop):
            to_start, to_end = edges.start[k] - a, edges.start[k] + edges.run[k] - a
            # A corner on the line belongs to one side only, so that it is crossed once.
            if (cross(b - a, to_start) > 0) == (cross(b - a, to_end) > 0):
                continue
            turn = cross(b - a, edges.run[k])
            share = cross(to_start, edges.run[k]) / turn
            # An edge is listed in every cell that it touches, and counts in the one where it is crossed.
            cell = cell_of(edges.grid, a + share * (b - a))
            if 0 <= share < 1 and edges.grid.starts[cell] <= k < edges.grid.starts[cell + 1]:
                entries += 1.0 if turn < 0 else -1.0
                shares += share if turn < 0 else -share
    return entries, shares
