"""Beam tracing in plan view: the parts of walls that each radio lights, directly and after reflections."""

import math
from typing import NamedTuple

import numpy as np

from radio.jit import kernel, step
from radio.plane import Points, clamp, cross, dot, length, mirror
from radio.scene import Bools, Floats, Ints
from radio.visibility import FINEST_M, Pending, Window, begin_sweep, empty_stack, next_part
from radio.walls import Walls

BEAMS_A_RADIO = 1024  # room for the first try
FIRST_WINDOW = 100 * complex(math.cos(1), math.sin(1))  # a corner of the square that a radio looks out through


class Fan(NamedTuple):
    levels: int  # the most walls that a beam strikes
    spacing_m: float  # the widest gap between its rays
    range_m: float
    highest_m: float  # of all the antennas that a beam may be on its way to


class Beams(NamedTuple):
    """b beams, each ending on part of a wall, where it reflects or passes over the top. A radio's do not overlap."""

    radio: Ints  # (b,)
    parent: Ints  # (b,) the beam that it is a reflection of, or -1
    level: Ints  # (b,) the number of reflections, the one at its end included
    wall: Ints  # (b,)
    earlier: Ints  # (b,) the previous beam that reflects off the same wall, or -1
    low: Floats  # (b,) the part of the wall, as shares of its run
    high: Floats  # (b,)
    least_rise: Floats  # (b,) the range of slopes at which it clears or strikes each wall so far as it should
    most_rise: Floats  # (b,)
    image: Points  # (b,) where it seems to come from
    reflects: Bools  # (b,)


class Origin(NamedTuple):
    """What the beams through one window have in common."""

    radio: int
    height_m: float
    parent: int
    level: int
    least_rise: float
    most_rise: float


def cast_beams(walls: Walls, xy: Points, height_m: Floats, radios: Ints, fan: Fan) -> Beams:
    """Return the beams of the chosen radios."""
    room = BEAMS_A_RADIO * len(radios) + 2
    while True:
        kinds = [np.int64] * 5 + [np.float64] * 4 + [np.complex128, np.bool_]
        beams = Beams._make(np.empty(room, kind) for kind in kinds)
        count = _cast(walls, xy, height_m, radios, fan, empty_stack(), beams, np.full(len(walls.start), -1))
        if count < room - 1:
            return Beams._make(field[:count] for field in beams)
        room *= 4


@kernel
def _cast(
    walls: Walls, xy: Points, height_m: Floats, radios: Ints, fan: Fan, stack: Pending, beams: Beams, latest: Ints
) -> int:
    """Fill in beams, breadth first, while there is room, and count them. `latest` is the newest on each wall."""
    count = 0
    for radio in radios:
        side, corner, beam = 0, FIRST_WINDOW, count
        while side < 4 or beam < count:
            if side < 4:
                window = Window(xy[radio], xy[radio] + corner, corner * (1j - 1), False, fan.range_m, fan.spacing_m)
                origin = Origin(radio, height_m[radio], -1, 0, -math.inf, math.inf)
                side, corner = side + 1, corner * 1j
            else:
                beam += 1
                if beams.level[beam - 1] == fan.levels:
                    continue
                window, origin = _beyond(walls, fan, beams, beam - 1, height_m[radio])
            count = _light(walls, fan, window, origin, stack, beams, latest, count)
    return count


@step
def _beyond(walls: Walls, fan: Fan, beams: Beams, k: int, height_m: float) -> tuple[Window, Origin]:
    """Return the window through which a beam goes on."""
    start, run, reflects = walls.start[beams.wall[k]], walls.run[beams.wall[k]], beams.reflects[k]
    eye = mirror(beams.image[k], start, run) if reflects else beams.image[k]
    reach_m = _reach_m(fan, height_m, beams.least_rise[k], beams.most_rise[k])
    window = Window(eye, start + beams.low[k] * run, (beams.high[k] - beams.low[k]) * run, True, reach_m, fan.spacing_m)
    parent = k if reflects else beams.parent[k]
    return window, Origin(beams.radio[k], height_m, parent, beams.level[k], beams.least_rise[k], beams.most_rise[k])


@step
def _reach_m(fan: Fan, height_m: float, least_rise: float, most_rise: float) -> float:
    """Return how far a beam can run before it is above every antenna, rising directly or after a ground bounce."""
    if least_rise > 0:
        return clamp((fan.highest_m - height_m) / least_rise, 0.0, fan.range_m)
    return clamp(2 * height_m / -most_rise, 0.0, fan.range_m) if most_rise < 0 else fan.range_m


@step
def _light(
    walls: Walls, fan: Fan, window: Window, origin: Origin, stack: Pending, beams: Beams, latest: Ints, count: int
) -> int:
    """Add the beams for each part of a wall that is seen through a window."""
    progress, begins = begin_sweep(walls, window, stack), 0.0
    while progress.pending >= 0 and count < len(beams.radio) - 1:
        wall = progress.ray.wall
        progress, ends = next_part(walls, window, stack, progress)
        if wall >= 0:
            a, b = _project(walls, wall, window, begins), _project(walls, wall, window, ends)
            part = (a, b) if a < b else (b, a)
            if (part[1] - part[0]) * length(walls.run[wall]) > FINEST_M:
                count = _add_beams(walls, fan, window.eye, origin, wall, part, beams, latest, count)
        begins = ends
    return count


@step
def _project(walls: Walls, wall: int, window: Window, share: float) -> float:
    """Turn a share of a window into the share of the wall that is seen there."""
    sight = window.start + share * window.run - window.eye
    return clamp(cross(window.eye - walls.start[wall], sight) / cross(walls.run[wall], sight), 0.0, 1.0)


@step
def _add_beams(
    walls: Walls,
    fan: Fan,
    eye: complex,
    origin: Origin,
    wall: int,
    part: tuple[float, float],
    beams: Beams,
    latest: Ints,
    count: int,
) -> int:
    """Add the beam that reflects off part of a wall and the one that passes over it, as far as heights allow each."""
    start, run, top_m = walls.start[wall] - eye, walls.run[wall], walls.height_m[wall]
    near_m = length(start + run * clamp(-dot(start, run) / dot(run, run), part[0], part[1]))
    far_m = clamp(length(start + run * part[0]), length(start + run * part[1]), math.inf)
    # On its way to a higher antenna, a beam may come from the radio's image below the ground.
    strike_m = top_m + origin.height_m if origin.height_m < fan.highest_m else top_m - origin.height_m
    clear_m = top_m - origin.height_m
    for reflects in (True, False):
        least_rise, most_rise = origin.least_rise, origin.most_rise
        if reflects:
            most_rise = clamp(strike_m / (near_m if strike_m > 0 else far_m), -math.inf, most_rise)
        else:
            least_rise = clamp(clear_m / (far_m if clear_m > 0 else near_m), least_rise, math.inf)
        if least_rise < most_rise and (cross(run, start) > 0 if reflects else top_m < fan.highest_m):
            beams.radio[count], beams.parent[count], beams.level[count] = (
                origin.radio,
                origin.parent,
                origin.level + reflects,
            )
            beams.wall[count], beams.low[count], beams.high[count] = wall, part[0], part[1]
            beams.least_rise[count], beams.most_rise[count] = least_rise, most_rise
            beams.image[count], beams.reflects[count], beams.earlier[count] = eye, reflects, -1
            if reflects:
                beams.earlier[count], latest[walls.grid.items[wall]] = latest[walls.grid.items[wall]], count
            count += 1
    return count
