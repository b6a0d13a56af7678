"""Vehicles as obstacles: their outlines, which of them a ray crosses, and the loss over or round them."""

import math
from typing import NamedTuple

import numpy as np

from radio.grid import Grid, build_grid, sweep, swept_items
from radio.jit import kernel, step
from radio.knife_edge import Profile, edge_db, profile_db
from radio.plane import Points, clamp, cross, dot, length, points, unit
from radio.scene import Bools, Floats, Ints, Scene, Vehicles

CELL_M = 24.0
NOSE_M = 0.5  # the front of an outline tapers to a point over this length
CORNERS = 5
END_GAP_M = 0.5  # an edge beside or behind an antenna is moved to this far in front of it
GRAZING_DB = edge_db(0.0)  # no way round the side of a blocker costs less


class Bodies(NamedTuple):
    """The v vehicles that block, and room for the knife edges of one path."""

    grid: Grid  # of their centres
    centre: Points  # (v,)
    corners: Points  # (v, CORNERS) anticlockwise
    height_m: Floats  # (v,)
    in_tunnel: Bools  # (v,)
    radius_m: float  # no corner is farther from its centre
    edge_along_m: Floats  # (3, room) over the roofs, round the left and round the right
    edge_height_m: Floats  # (3, room)


class Leg(NamedTuple):
    """One straight part of a path, in plan view."""

    start: complex
    end: complex
    start_vehicle: int  # the vehicle that carries the antenna there, or -1
    end_vehicle: int
    in_tunnel: bool
    before_m: float  # the length of the earlier legs
    mirrored: bool  # an odd number of reflections has swapped left and right


def index_bodies(scene: Scene, vehicles: Vehicles, legs: int = 1) -> Bodies:
    """Outline and index the vehicles, for paths of up to so many legs. Without vehicle blockage there are none."""
    count = len(vehicles) if scene.vehicle_blockage else 0
    centre, size_m = points(vehicles.xy_m[:count]), np.array(vehicles.size_m[:count], np.float64, order="C")
    corners = np.empty((count, CORNERS), np.complex128)
    radius_m = _outline(centre, np.array(vehicles.heading_rad[:count], np.float64), size_m, corners)
    in_tunnel = np.array(vehicles.in_tunnel, np.bool_)
    room = np.empty((3, legs * count)), np.empty((3, legs * count))
    return Bodies(build_grid(centre, CELL_M), centre, corners, size_m[:, 2].copy(), in_tunnel, radius_m, *room)


def carriers(scene: Scene, vehicles: Vehicles) -> Ints:
    """Return the vehicle that carries each radio, or -1 for an RSU."""
    return np.concatenate([vehicles.is_cav.nonzero()[0], np.full(len(scene.rsu_ids), -1)])


@kernel
def _outline(centre: Points, heading_rad: Floats, size_m: Floats, corners: Points) -> float:
    radius_m = 0.0
    for k in range(len(centre)):
        forward = complex(math.cos(heading_rad[k]), math.sin(heading_rad[k]))
        half_length_m, half_width_m = size_m[k, 0] / 2, size_m[k, 1] / 2
        shoulder_m = clamp(half_length_m - NOSE_M, 0.0, math.inf)
        corners[k, 0] = centre[k] + forward * complex(half_length_m, 0.0)
        corners[k, 1] = centre[k] + forward * complex(shoulder_m, half_width_m)
        corners[k, 2] = centre[k] + forward * complex(-half_length_m, half_width_m)
        corners[k, 3] = centre[k] + forward * complex(-half_length_m, -half_width_m)
        corners[k, 4] = centre[k] + forward * complex(shoulder_m, -half_width_m)
        radius_m = clamp(length(complex(half_length_m, half_width_m)), radius_m, math.inf)
    return radius_m


@step
def add_blockers(bodies: Bodies, leg: Leg, edges: int) -> int:
    """Append the knife edges of the vehicles that a leg crosses to the first `edges`, and return how many there are."""
    forward, length_m = unit(leg.end - leg.start), length(leg.end - leg.start)
    path = sweep(bodies.grid, leg.start, leg.end, bodies.radius_m)
    for row in range(path.first_row, path.stop_row):
        start, stop = swept_items(bodies.grid, path, row)
        for k in range(start, stop):
            body = bodies.grid.items[k]
            if _is_aside(bodies, body, leg.start, forward):
                continue
            is_obstacle = body != leg.start_vehicle and body != leg.end_vehicle
            if (
                is_obstacle
                and bodies.in_tunnel[body] == leg.in_tunnel
                and _crosses(bodies, body, leg, forward, length_m)
            ):
                _set_edges(bodies, body, leg, forward, length_m, edges)
                edges += 1
    return edges


@step
def _is_aside(bodies: Bodies, body: int, start: complex, forward: complex) -> bool:
    """Tell whether a line misses the rectangle round a vehicle, which its two rear corners span."""
    centre = bodies.centre[body]
    left_m, right_m = cross(forward, bodies.corners[body, 2] - centre), cross(forward, bodies.corners[body, 3] - centre)
    return abs(cross(forward, centre - start)) > clamp(abs(left_m), abs(right_m), math.inf)


@step
def _crosses(bodies: Bodies, body: int, leg: Leg, forward: complex, length_m: float) -> bool:
    enters_m, leaves_m = math.inf, -math.inf
    last = (bodies.corners[body, CORNERS - 1] - leg.start) * forward.conjugate()
    for k in range(CORNERS):
        corner = (bodies.corners[body, k] - leg.start) * forward.conjugate()
        if last.imag * corner.imag <= 0 and last.imag != corner.imag:
            along_m = last.real + (corner.real - last.real) * last.imag / (last.imag - corner.imag)
            enters_m, leaves_m = clamp(along_m, -math.inf, enters_m), clamp(along_m, leaves_m, math.inf)
        last = corner
    return enters_m < length_m and leaves_m > 0 and length_m > 0


@step
def _set_edges(bodies: Bodies, body: int, leg: Leg, forward: complex, length_m: float, slot: int) -> None:
    gap_m = clamp(length_m / 2, 0.0, END_GAP_M)
    for way in range(3):
        if way == 0:
            edge = complex(dot(forward, bodies.centre[body] - leg.start), bodies.height_m[body])
        else:
            edge = _outer_corner(
                bodies, body, leg.start, forward, length_m, 1.0 if (way == 1) != leg.mirrored else -1.0
            )
        bodies.edge_along_m[way, slot] = leg.before_m + clamp(edge.real, gap_m, length_m - gap_m)
        bodies.edge_height_m[way, slot] = edge.imag


@step
def _outer_corner(bodies: Bodies, body: int, start: complex, forward: complex, length_m: float, side: float) -> complex:
    """Return the corner farthest out on one side as distance + i·offset, preferring those between the leg's ends."""
    between, anywhere = complex(0.0, -1.0), complex(0.0, -math.inf)
    for k in range(CORNERS):
        offset = bodies.corners[body, k] - start
        corner = complex(dot(forward, offset), side * cross(forward, offset))
        if corner.imag > anywhere.imag:
            anywhere = corner
        if corner.imag > between.imag and 0 < corner.real < length_m:
            between = corner
    return between if between.imag >= 0 else anywhere


@step
def blockage_db(
    bodies: Bodies, edges: int, length_m: float, heights_m: tuple[float, float], wavelength_m: float
) -> float:
    """Return the least of the losses over the roofs and round either side, between antennas at these heights."""
    least_db = math.inf
    for way in range(3):
        start_m, end_m = heights_m if way == 0 else (0.0, 0.0)
        profile = Profile(bodies.edge_along_m[way], bodies.edge_height_m[way], edges, length_m, start_m, end_m)
        least_db = clamp(profile_db(profile, wavelength_m), 0.0, least_db)
        if least_db <= GRAZING_DB:
            break
    return least_db
