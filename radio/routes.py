"""The path finder: specular routes between radios, in plan view.

Each radio launches a fan of rays. Where a reflected ray passes a lower radio, the image method gives the exact route
over that ray's walls, so the number of rays decides only whether a route is found, never its loss.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radio.casting import first_wall
from radio.grid import Grid, build_grid, sweep, swept_items
from radio.jit import kernel, step
from radio.plane import Points, clamp, cross, crossing, dot, length, mirror, unit
from radio.scene import Floats, Ints, Scene, Vehicles
from radio.sight import Radios
from radio.walls import CLEARANCE_M, Walls, is_blocked

CELL_M = 64.0
BATCH = 8192
SAME_IMAGE_M = 1e-3


class Routes(NamedTuple):
    """p routes of up to d reflections. Each turns on its walls as a mirror would; `is_clear` tests for obstacles."""

    source: Ints  # (p,)
    target: Ints  # (p,)
    order: Ints  # (p,) the number of reflections
    length_m: Floats  # (p,) on the ground
    via: Points  # (p, d + 2) the source, the reflections and the target
    wall: Ints  # (p, d + 2) the wall of each reflection, beside its point


class Fan(NamedTuple):
    """How each radio searches."""

    rays: int
    depth: int
    range_m: float  # along the route


class Ends(NamedTuple):
    """The n radios. Of each pair, the one of higher rank searches; it must be at least as high."""

    grid: Grid
    xy: Points
    height_m: Floats
    rank: Ints  # negative for a radio that takes no part


class Trail(NamedTuple):
    """The ray being followed, with an entry for each number of reflections."""

    image: Points  # of the source; the ray runs straight from here
    forward: Points
    wall: Ints
    reached_m: Floats  # how far it has been followed
    least_fall: Floats  # the range of downward slopes at which it has cleared or struck each wall as it should
    most_fall: Floats


class Found(NamedTuple):
    """The routes so far, chained by target so that none is listed twice."""

    routes: Routes
    image: Points  # (p,)
    earlier: Ints  # (p,)
    latest: Ints  # (n,)


def rank_radios(scene: Scene, vehicles: Vehicles, radios: Radios) -> Ints:
    """Rank by height and then by id, so that which end searches depends on nobody else. Tunnels have no reflections."""
    keys = np.append(vehicles.keys[vehicles.is_cav], np.zeros(len(scene.rsu_ids), np.uint64))
    return np.where(radios.in_tunnel, -1, np.lexsort((keys, radios.height_m)).argsort())


def direct_routes(xy: Points, first: Ints, second: Ints) -> Routes:
    """Return the straight route of each pair."""
    via = np.stack([xy[first], xy[second]], axis=1)
    return Routes(
        first, second, np.zeros_like(first), np.abs(via[:, 1] - via[:, 0]), via, np.zeros(via.shape, np.int64)
    )


def reflected_routes(walls: Walls, xy: Points, height_m: Floats, rank: Ints, fan: Fan) -> Iterator[Routes]:
    """Yield in batches the routes with at least one reflection, each pair's from one end only."""
    ends = Ends(build_grid(xy, CELL_M), xy, height_m, rank)
    levels = fan.depth + 1
    image, forward = np.empty((2, levels), np.complex128)
    trail = Trail(image, forward, np.empty(levels, np.int64), *np.empty((3, levels)))
    source, room = 0, BATCH
    while source < len(xy) and fan.depth and len(walls.start):
        found = _room_for(room, fan.depth, len(xy))
        source, count = _search(walls, ends, fan, trail, found, source)
        room *= 1 if count else 2
        yield Routes._make(field[:count] for field in found.routes)


def _room_for(room: int, depth: int, radios: int) -> Found:
    via, wall = np.empty((room, depth + 2), np.complex128), np.empty((room, depth + 2), np.int64)
    source, target, order, earlier = np.empty((4, room), np.int64)
    routes = Routes(source, target, order, np.empty(room), via, wall)
    return Found(routes, np.empty(room, np.complex128), earlier, np.full(radios, -1))


@kernel
def _search(walls: Walls, ends: Ends, fan: Fan, trail: Trail, found: Found, first_source: int) -> tuple[int, int]:
    """Search from source after source while there is room. Return the first one not finished, and the routes before."""
    count, turn = 0, complex(math.cos(2 * math.pi / fan.rays), math.sin(2 * math.pi / fan.rays))
    for source in range(first_source, len(ends.xy)):
        count_before, forward = count, unit(1 + 1e-3j)
        for _ in range(fan.rays if ends.rank[source] > 0 else 0):
            trail.image[0], trail.forward[0] = ends.xy[source], forward
            trail.reached_m[0], trail.least_fall[0], trail.most_fall[0] = 0.0, 0.0, math.inf
            count = _follow(walls, ends, fan, trail, found, source, count)
            if count == len(found.image):
                return source, count_before
            forward *= turn
    return len(ends.xy), count


@step
def _follow(walls: Walls, ends: Ends, fan: Fan, trail: Trail, found: Found, source: int, count: int) -> int:
    """Follow one ray, depth first. At a wall lower than the source it both reflects and goes on over the top."""
    order, height_m = 0, ends.height_m[source]
    while order >= 0:
        start_m, least_fall, most_fall = trail.reached_m[order], trail.least_fall[order], trail.most_fall[order]
        if least_fall >= most_fall:
            order -= 1
            continue
        # A ray that has fallen by twice its source's height has bounced off the ground and risen above every target.
        stop_m = clamp(2 * height_m / least_fall, 0.0, fan.range_m) if least_fall > 0 else fan.range_m
        wall, stop_m = first_wall(walls, trail.image[order], trail.forward[order], start_m + CLEARANCE_M, stop_m)
        if order:
            count = _meet_targets(walls, ends, fan, trail, found, source, order, stop_m, count)
        grazing_fall = (height_m - walls.height_m[wall]) / stop_m if wall >= 0 else -1.0
        trail.reached_m[order], trail.most_fall[order] = stop_m, clamp(grazing_fall, -1.0, most_fall)
        if wall >= 0 and order < fan.depth and cross(walls.run[wall], trail.forward[order]) > 0:
            order += 1
            trail.image[order] = mirror(trail.image[order - 1], walls.start[wall], walls.run[wall])
            trail.forward[order] = mirror(trail.forward[order - 1], 0j, walls.run[wall])
            trail.wall[order], trail.reached_m[order] = wall, stop_m
            trail.least_fall[order], trail.most_fall[order] = clamp(grazing_fall, least_fall, math.inf), most_fall
    return count


@step
def _meet_targets(
    walls: Walls, ends: Ends, fan: Fan, trail: Trail, found: Found, source: int, order: int, stop_m: float, count: int
) -> int:
    """Add a route for each target that lies beside this stretch of the ray, closer than the next ray."""
    image, forward, start_m = trail.image[order], trail.forward[order], trail.reached_m[order]
    spread = TUBE * 2 * math.pi / fan.rays
    width_m = spread * stop_m
    path = sweep(ends.grid, image + forward * start_m, image + forward * stop_m, width_m)
    for row in range(path.first_row, path.stop_row):
        start, stop = swept_items(ends.grid, path, row)
        for k in range(start, stop):
            target = ends.grid.items[k]
            along_m, aside_m = dot(forward, ends.xy[target] - image), cross(forward, ends.xy[target] - image)
            is_beside = (abs(aside_m) <= spread * along_m) & (start_m - width_m <= along_m <= stop_m + width_m)
            if is_beside and 0 <= ends.rank[target] < ends.rank[source] and count < len(found.image):
                count += _add_route(walls, trail, found, source, target, ends.xy[target], order, count)
    return count


TUBE = 1.0


@step
def _add_route(
    walls: Walls, trail: Trail, found: Found, source: int, target: int, end: complex, order: int, slot: int
) -> bool:
    """Work back from the target through the trail's images, unless the route is known or misses one of its walls."""
    routes, image = found.routes, trail.image[order]
    known = found.latest[target]
    while known >= 0 and routes.source[known] == source:
        if length(found.image[known] - image) < SAME_IMAGE_M:
            return False
        known = found.earlier[known]
    routes.via[slot, 0], routes.via[slot, order + 1], routes.length_m[slot] = trail.image[0], end, length(end - image)
    for level in range(order, 0, -1):
        wall, back = trail.wall[level], trail.image[level] - end
        share = crossing(walls.start[wall], walls.run[wall], end, back)
        if not 0 < share < 1:
            return False
        end += share * back
        routes.via[slot, level], routes.wall[slot, level] = end, wall
    routes.source[slot], routes.target[slot], routes.order[slot] = source, target, order
    found.image[slot], found.earlier[slot], found.latest[target] = image, found.latest[target], slot
    return True


@step
def is_clear(walls: Walls, routes: Routes, k: int, start_height_m: float, end_height_m: float) -> bool:
    """Tell whether a route between these heights strikes its own walls below their tops and meets no other.

    A negative end height lifts the route with a bounce off the ground.
    """
    height_m, rise = start_height_m, (end_height_m - start_height_m) / (routes.length_m[k] + 1e-12)
    for leg in range(routes.order[k] + 1):
        a, b = routes.via[k, leg], routes.via[k, leg + 1]
        if leg and abs(height_m) > walls.height_m[routes.wall[k, leg]]:
            return False
        next_height_m, trim = height_m + rise * length(b - a), unit(b - a) * (CLEARANCE_M if routes.order[k] else 0.0)
        if is_blocked(walls, a + trim, b - trim, height_m, next_height_m):
            return False
        height_m = next_height_m
    return True
