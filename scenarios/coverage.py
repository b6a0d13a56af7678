"""Choosing the junctions from which the most road is in sight."""

from collections.abc import Iterator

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


def covering_sites(city: CityMap, junctions_xy_m: Floats) -> Iterator[int]:
    """Yield junctions by index, each the best addition to those before it.

    A junction scores the road that it newly brings into sight, weighted by the traffic that it draws, times the square
    root of its room, which keeps the sites from lining up on one open avenue.
    """
    samples_xy_m, unseen = _road_samples(city)
    junction, sample = sight_lines(junctions_xy_m, samples_xy_m, city.buildings.outlines)
    first_line = np.searchsorted(junction, np.arange(len(junctions_xy_m) + 1))
    gain = np.bincount(junction, unseen[sample], len(junctions_xy_m)) + 1  # + 1: once all is seen, room alone decides
    room = _Room(city, junctions_xy_m)
    while True:
        best = int(np.argmax(gain * np.sqrt(room.free_m)))
        yield best
        room.take(best)
        unseen[sample[first_line[best] : first_line[best + 1]]] = 0
        for rival in np.flatnonzero(room.distances_m(best) <= 2 * RANGE_M):
            gain[rival] = unseen[sample[first_line[rival] : first_line[rival + 1]]].sum() + 1


def random_sites(city: CityMap, junctions_xy_m: Floats, seed: int) -> Iterator[int]:
    """Yield junctions by index, drawn at random but seldom much nearer to each other than the typical range."""
    rng = np.random.default_rng(seed)
    room = _Room(city, junctions_xy_m)
    while True:
        weights = np.minimum(room.free_m, RANGE_M) ** 2
        drawn = int(rng.choice(len(weights), p=weights / weights.sum()))
        yield drawn
        room.take(drawn)


class _Room:
    """Each junction's distance to the nearest site or, if less, about twice that to the district's edge."""

    def __init__(self, city: CityMap, junctions_xy_m: Floats) -> None:
        self.xy_m = junctions_xy_m
        self.free_m: Floats = 2 * np.abs(np.tile(junctions_xy_m, 2) - city.bounds_m).min(axis=1) + JUNCTION_M

    def distances_m(self, junction: int) -> Floats:
        return np.asarray(np.linalg.norm(self.xy_m - self.xy_m[junction], axis=1))

    def take(self, junction: int) -> None:
        self.free_m = np.minimum(self.free_m, self.distances_m(junction))


def _road_samples(city: CityMap) -> tuple[Floats, Ints]:
    """Return points (s, 2) spread evenly along the district's roads, and their weights: whole, so sums are exact."""
    counts = np.rint(shapely.length(city.roads) / SAMPLE_M).astype(np.int64)
    road, k = _runs(np.zeros_like(counts), counts)
    points = shapely.line_interpolate_point(city.roads[road], (k + 0.5) / counts[road], normalized=True)
    xy_m = shapely.get_coordinates(points)
    inside = _in_district(xy_m, city)
    return xy_m[inside], np.rint(3 * city.road_draw[road[inside]]).astype(np.int64)


def sight_lines(eyes_xy_m: Floats, targets_xy_m: Floats, outlines: NDArray[np.object_]) -> tuple[Ints, Ints]:
    """Return the (eye, target) index pairs that are within range and have no wall between them. Eyes are outdoors."""
    corners_xy_m, ring = shapely.get_coordinates(
        shapely.get_exterior_ring(shapely.orient_polygons(outlines)), return_index=True
    )
    starts = np.flatnonzero(ring[1:] == ring[:-1])
    corners, targets = corners_xy_m @ (1, 1j), targets_xy_m @ (1, 1j)
    first_wall = np.searchsorted(ring[starts], np.arange(len(outlines) + 1))
    building_tree, target_tree = shapely.STRtree(outlines), shapely.STRtree(np.asarray(shapely.points(targets_xy_m)))
    reaches = np.asarray(shapely.buffer(shapely.points(eyes_xy_m), RANGE_M, cap_style="square"))
    seen = []
    for eye, reach in zip(eyes_xy_m @ (1, 1j), reaches, strict=True):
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
    return np.asarray(((xy_m >= city.bounds_m[:2]) & (xy_m <= city.bounds_m[2:])).all(axis=1))
