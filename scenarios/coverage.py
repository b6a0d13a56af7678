"""Choosing the junctions from which the most road is in sight."""

import numpy as np
import shapely
from numpy.typing import NDArray

from radio.scene import Bools, Floats, Ints
from scenarios.maps.city import CityMap

RANGE_M = 150.0  # between the default radio's reach in free space at the vehicle's power (90 m) and the RSU's (285 m)
SAMPLE_M = 10.0  # the road length that one sample point stands for
JUNCTION_M = 20.0  # one junction in each square of this side is tried
WALL_CLEARANCE_M = 1.0

Points = NDArray[np.complex128]  # x + iy in metres


def candidate_junctions(city: CityMap) -> Floats:
    """Return the district's junctions (j, 2) that are clear of buildings, in an order that the file does not affect."""
    xy_m = np.unique(city.junctions_xy_m[_in_district(city.junctions_xy_m, city)], axis=0)
    walled_in, _ = shapely.STRtree(city.buildings.outlines).query(shapely.points(xy_m), "dwithin", WALL_CLEARANCE_M)
    xy_m = np.delete(xy_m, walled_in, axis=0)
    kept: Floats = xy_m[np.unique(xy_m // JUNCTION_M, axis=0, return_index=True)[1]]
    return kept


def choose_sites(city: CityMap, junctions_xy_m: Floats, count: int) -> Floats:
    """Return `count` of the junctions, each the best addition to those before it.

    A junction scores the road that it newly brings into sight, times the square root of its room: the distance to the
    nearest site, or twice that to the district's edge if less. Room keeps the sites from lining up on one open avenue.
    """
    samples_xy_m = road_samples(city)
    junction, sample = sight_lines(junctions_xy_m, samples_xy_m, city.buildings.outlines)
    to_edge_m = np.abs(np.tile(junctions_xy_m, 2) - city.bounds_m).min(axis=1)
    room_m = 2 * to_edge_m + JUNCTION_M
    unseen = np.ones(len(samples_xy_m))
    chosen = []
    for _ in range(count):
        gain = np.bincount(junction, unseen[sample], len(junctions_xy_m))
        best = np.argmax((gain + 1) * np.sqrt(room_m))  # + 1: once all is seen, room alone decides
        chosen.append(best)
        unseen[sample[junction == best]] = 0
        room_m = np.minimum(room_m, np.hypot(*(junctions_xy_m - junctions_xy_m[best]).T))
    return junctions_xy_m[chosen]


def road_samples(city: CityMap) -> Floats:
    """Return points (s, 2) spread evenly along the district's roads."""
    counts = np.rint(shapely.length(city.roads) / SAMPLE_M).astype(np.int64)
    road, k = _runs(np.zeros_like(counts), counts)
    points = shapely.line_interpolate_point(city.roads[road], (k + 0.5) / counts[road], normalized=True)
    xy_m = shapely.get_coordinates(points)
    return xy_m[_in_district(xy_m, city)]


def sight_lines(eyes_xy_m: Floats, targets_xy_m: Floats, outlines: NDArray[np.object_]) -> tuple[Ints, Ints]:
    """Return the (eye, target) index pairs that are within range and have no wall between them. Eyes are outdoors."""
    corners_xy_m, ring = shapely.get_coordinates(
        shapely.get_exterior_ring(shapely.orient_polygons(outlines)), return_index=True
    )
    starts = np.flatnonzero(ring[1:] == ring[:-1])
    corners, targets = corners_xy_m @ (1, 1j), targets_xy_m @ (1, 1j)
    first_wall = np.searchsorted(ring[starts], np.arange(len(outlines) + 1))
    building_tree, target_tree = shapely.STRtree(outlines), shapely.STRtree(shapely.points(targets_xy_m))
    seen = []
    for eye, reach in zip(
        eyes_xy_m @ (1, 1j), shapely.box(*(eyes_xy_m - RANGE_M).T, *(eyes_xy_m + RANGE_M).T), strict=True
    ):
        buildings, near = building_tree.query(reach), target_tree.query(reach)
        walls = starts[_runs(first_wall[buildings], first_wall[buildings + 1])[1]]
        near = near[np.abs(targets[near] - eye) <= RANGE_M]
        seen.append(near[_in_sight(targets[near] - eye, corners[walls] - eye, corners[walls + 1] - eye)])
    return np.repeat(np.arange(len(seen)), [len(near) for near in seen]), np.concatenate(seen)


def _in_sight(targets: Points, wall_from: Points, wall_to: Points) -> Bools:
    """Tell which targets the origin sees. Each wall is tested against the targets in its span of bearings only."""
    facing = (wall_from.conj() * wall_to).imag < 0  # outlines run anticlockwise, so their near side runs clockwise
    right, left = wall_to[facing], wall_from[facing]
    bearing = np.angle(targets)
    order = np.argsort(bearing)
    first, last = np.searchsorted(bearing[order], np.angle([right, left]))
    wraps = (right.imag >= 0) & (left.imag < 0)
    wall, position = _runs(first, last + wraps * len(targets))
    target = order.take(position, mode="wrap")
    behind = ((left - right).conj()[wall] * (targets[target] - right[wall])).imag < 0
    in_sight = np.ones(len(targets), bool)
    in_sight[target[behind]] = False
    return in_sight


def _runs(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Return (k, i) for every i in range(first[k], last[k])."""
    counts = np.maximum(last - first, 0)
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (first + counts - np.cumsum(counts))[run]


def _in_district(xy_m: Floats, city: CityMap) -> Bools:
    return shapely.intersects_xy(shapely.box(*city.bounds_m), *xy_m.T)
