"""GEMV² (Boban, Barros and Tonguz, 2014): a loss formula for each class of link."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radio.bodies import (
    GRAZING_DB,
    Bodies,
    Leg,
    Poses,
    add_blockers,
    add_sides,
    index_bodies,
    is_in_the_way,
    make_bodies,
    over_roofs_db,
    place_bodies,
    round_sides_db,
)
from radio.channel import LOS, NLOSB, NLOSV, MovingChannel, PathTable
from radio.fading import (
    MOST_SIGMAS,
    RANGE_M,
    Draws,
    Fading,
    draw_at,
    headroom_db,
    least_term_db,
    lowest_draw,
    pair_key,
)
from radio.foliage import Woods, depth_m, index_woods
from radio.gemv2_rays import LONGEST_M, Rays
from radio.jit import kernel, step
from radio.pairs import FARTHEST_M, pairs_within
from radio.plane import clamp, length
from radio.radios import Radios, Tracks, above_ground_m, apart_m, radios_at, track_radios
from radio.scene import Footprints, Ints, Motion, Scene
from radio.sight import sight_line
from radio.walls import Walls, blocking_wall, blocks, index_walls
from radio.waves import DB_PER_NEPER, NEAREST_M, free_space_db, two_ray_db, wavelength_m

BUILDING_EXPONENT = 2.9
FOLIAGE_EXPONENT = 2.7
# The most that the ground ray can add. That is more than the wider random term of another class can, so a pair that
# is too weak in line of sight with this gain is too weak in every class.
TWO_RAY_GAIN_DB = DB_PER_NEPER * math.log(2)
_UNDECIDED = -1  # the class of a pair with no building in the way, until the vehicles have been looked at


class Model(NamedTuple):
    wavelength_m: float
    at_1_m_db: float
    foliage_db_per_m: float
    max_loss_db: float  # of a link, the random term included
    rays_m: float  # up to this distance, rays may yet make a link of a pair behind a building


@dataclass(kw_only=True)
class Gemv2(MovingChannel):
    """GEMV²: two rays in the open, knife edges behind vehicles, and a log-distance floor behind buildings."""

    foliage: bool = True
    rays: bool = False
    ranges: bool = False

    def prepare(self, scene: Scene, max_loss_db: float = math.inf) -> None:
        woods, wave_m = scene.foliage if self.foliage else Footprints(), wavelength_m(scene.carrier_ghz)
        self._scene, self._fading = scene, Fading(scene)
        self._walls, self._woods = index_walls(scene.buildings), index_woods(woods)
        self._rays = Rays(scene, self._walls, woods) if self.rays else None
        self._model = Model(
            wavelength_m=wave_m,
            at_1_m_db=free_space_db(1.0, wave_m),
            foliage_db_per_m=0.79 * scene.carrier_ghz**0.61,
            max_loss_db=max_loss_db - headroom_db(scene),
            rays_m=LONGEST_M if self.rays else -math.inf,
        )
        self._reach_m = min(self._farthest_link_m(), RANGE_M[LOS] if self.ranges else FARTHEST_M)

    def follow(self, motion: Motion) -> PathTable:
        tracks = track_radios(self._scene, motion)
        draws = self._fading.draws(tracks, motion.time_s)
        first, second = pairs_within(tracks.xy[0], tracks.cavs, self._reach_m + 2 * tracks.moved_m.max(initial=0))
        shape = len(first), len(motion)
        paths = PathTable(first, second, np.empty(shape), np.empty(shape, np.int64))
        count = _pass_buildings(self._model, self._walls, draws, tracks, paths)
        paths = PathTable(first[:count], second[:count], paths.loss_db[:count], paths.link_class[:count])
        if self._rays:
            self._add_rays(self._rays, motion, tracks, paths)
        _pass_vehicles(
            self._model, self._woods, draws, tracks, *make_bodies(self._scene, motion), paths, np.full(count, -1)
        )
        if self.ranges:
            ground_m = np.abs(tracks.xy[:, paths.first] - tracks.xy[:, paths.second]).T
            paths.loss_db[ground_m > RANGE_M[paths.link_class]] = math.inf
        return paths

    def _farthest_link_m(self) -> float:
        """Return the greatest distance at which a pair in the open has a link with the best of draws."""

        def reach_m(ground_m: float) -> float:
            term_db = least_term_db(-MOST_SIGMAS * self._scene.fading, False, LOS, ground_m)
            spare_db = self._model.max_loss_db - term_db + TWO_RAY_GAIN_DB - self._model.at_1_m_db
            return math.exp(spare_db / DB_PER_NEPER)

        return max(min(reach_m(0), float(RANGE_M[LOS])), reach_m(math.inf), self._model.rays_m)

    def _add_rays(self, rays: Rays, motion: Motion, tracks: Tracks, paths: PathTable) -> None:
        for t in range(len(motion)):
            vehicles, radios = motion.at(t), radios_at(tracks, t)
            is_near = np.abs(radios.xy[paths.first] - radios.xy[paths.second]) <= LONGEST_M
            hidden = (is_near & ~radios.in_tunnel[paths.first] & (paths.link_class[:, t] == NLOSB)).nonzero()[0]
            bodies = index_bodies(self._scene, vehicles)
            rays_db = rays.loss_db(vehicles, radios, bodies, paths.first[hidden], paths.second[hidden])
            paths.loss_db[hidden, t] = np.minimum(paths.loss_db[hidden, t], rays_db)


@kernel
def _pass_buildings(model: Model, walls: Walls, draws: Draws, tracks: Tracks, paths: PathTable) -> int:
    """Move the pairs that may have a link at some instant to the front, rate those behind buildings, and count them."""
    count = 0
    for k in range(len(paths.first)):
        i, j = paths.first[k], paths.second[k]
        ground_m = length(tracks.xy[0, j] - tracks.xy[0, i])
        nearest_m = clamp(ground_m - tracks.moved_m[i] - tracks.moved_m[j], NEAREST_M, math.inf)
        term_db = least_term_db(lowest_draw(draws, pair_key(draws, i, j)), j >= draws.cavs, LOS, ground_m)
        least_db = free_space_db(nearest_m, model.wavelength_m) - TWO_RAY_GAIN_DB + term_db
        if least_db <= model.max_loss_db or nearest_m <= model.rays_m:
            paths.first[count], paths.second[count] = i, j
            count += _follow_pair(model, walls, draws, tracks, paths, count)
    return count


@step
def _follow_pair(model: Model, walls: Walls, draws: Draws, tracks: Tracks, paths: PathTable, k: int) -> bool:
    """Tell whether a pair may have a link. The wall that hid it at one instant mostly does so at the next."""
    i, j = paths.first[k], paths.second[k]
    wall, may_link = -1, False
    for t in range(len(draws.ticks)):
        radios, most_db = radios_at(tracks, t), _most_db(model, draws, tracks, i, j, t)
        a, b, a_m, b_m = radios.xy[i], radios.xy[j], radios.height_m[i], radios.height_m[j]
        free_db, has_rays = free_space_db(apart_m(radios, i, j), model.wavelength_m), length(b - a) <= model.rays_m
        paths.loss_db[k, t], paths.link_class[k, t] = math.inf, NLOSB
        if wall < 0 or not blocks(walls, wall, a, b, a_m, b_m):
            if not has_rays and not _may_link_in_the_open(model, radios, i, j, free_db, most_db):
                continue
            wall = blocking_wall(walls, a, b, a_m, b_m)
        floor_db = _floor_db(model, free_db, BUILDING_EXPONENT)
        if wall < 0:
            paths.loss_db[k, t], paths.link_class[k, t], may_link = free_db, _UNDECIDED, True
        elif floor_db <= most_db[NLOSB] or has_rays:
            paths.loss_db[k, t], may_link = floor_db, True
    return may_link


@step
def _most_db(model: Model, draws: Draws, tracks: Tracks, i: int, j: int, t: int) -> tuple[float, float, float]:
    """Return, by class, the greatest loss that may give a link with the pair's draw at this instant."""
    draw, is_v2i = draw_at(draws, pair_key(draws, i, j), t), j >= draws.cavs
    first_m = length(tracks.xy[0, j] - tracks.xy[0, i])
    return (
        model.max_loss_db - least_term_db(draw, is_v2i, LOS, first_m),
        model.max_loss_db - least_term_db(draw, is_v2i, NLOSV, first_m),
        model.max_loss_db - least_term_db(draw, is_v2i, NLOSB, first_m),
    )


@step
def _may_link_in_the_open(
    model: Model, radios: Radios, i: int, j: int, free_db: float, most_db: tuple[float, float, float]
) -> bool:
    """Obstacles only add to free space, and only the ground ray takes from it."""
    if free_db - TWO_RAY_GAIN_DB > most_db[LOS]:
        return False
    return free_db <= max(most_db[NLOSV], most_db[NLOSB]) or _two_ray_db(model, radios, i, j) <= most_db[LOS]


@kernel
def _pass_vehicles(
    model: Model, woods: Woods, draws: Draws, tracks: Tracks, bodies: Bodies, poses: Poses, paths: PathTable, last: Ints
) -> None:
    """Rate the pairs that no building parts, whose losses so far are free space's. `last` has a blocker of each."""
    for t in range(len(draws.ticks)):
        place_bodies(bodies, poses, t)
        radios = radios_at(tracks, t)
        for k in range(len(paths.first)):
            if paths.link_class[k, t] != _UNDECIDED:
                continue
            i, j, free_db = paths.first[k], paths.second[k], paths.loss_db[k, t]
            leg, heights_m = sight_line(radios, i, j), above_ground_m(radios, i, j)
            foliage_m = 0.0 if leg.in_tunnel else depth_m(woods, leg.start, leg.end, heights_m)
            spare_db = _most_db(model, draws, tracks, i, j, t)[NLOSV] - free_db
            if foliage_m > 1e-6:
                loss_db = min(free_db + model.foliage_db_per_m * foliage_m, _floor_db(model, free_db, FOLIAGE_EXPONENT))
                paths.loss_db[k, t], paths.link_class[k, t] = loss_db, NLOSB
            elif spare_db < 0 and last[k] >= 0 and is_in_the_way(bodies, last[k], leg):
                paths.loss_db[k, t], paths.link_class[k, t] = math.inf, NLOSV
            else:
                edges = add_blockers(bodies, leg, 0)
                if edges:
                    last[k], paths.link_class[k, t] = bodies.blocker[0], NLOSV
                    paths.loss_db[k, t] = free_db + _blockage_db(model, bodies, leg, edges, heights_m, spare_db)
                else:
                    paths.loss_db[k, t], paths.link_class[k, t] = _two_ray_db(model, radios, i, j), LOS


@step
def _blockage_db(
    model: Model, bodies: Bodies, leg: Leg, edges: int, heights_m: tuple[float, float], spare_db: float
) -> float:
    """Return the least of the losses over the roofs and round either side. Above `spare_db` it may be infinite."""
    if spare_db < 0:
        return math.inf
    ground_m = length(leg.end - leg.start)
    over_db = over_roofs_db(bodies, edges, ground_m, heights_m, model.wavelength_m, spare_db)
    if min(over_db, spare_db) <= GRAZING_DB:
        return over_db
    add_sides(bodies, leg, 0, edges)
    return min(over_db, round_sides_db(bodies, edges, ground_m, model.wavelength_m, min(over_db, spare_db)))


@step
def _two_ray_db(model: Model, radios: Radios, i: int, j: int) -> float:
    """On a slope, the ground that reflects is the plane through the feet of both antennas."""
    heights_m = above_ground_m(radios, i, j)
    along_m2 = apart_m(radios, i, j) ** 2 - (heights_m[0] - heights_m[1]) ** 2
    return two_ray_db(math.sqrt(clamp(along_m2, 0.0, math.inf)), heights_m[0], heights_m[1], model.wavelength_m)


@step
def _floor_db(model: Model, free_db: float, exponent: float) -> float:
    """Turn a free-space loss into a log-distance loss that agrees with it at 1 m."""
    return model.at_1_m_db + (free_db - model.at_1_m_db) * (exponent / 2)
