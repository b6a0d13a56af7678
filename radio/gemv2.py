"""GEMV² (Boban, Barros and Tonguz, 2014): a loss formula for each class of link."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radio.bodies import Bodies, Poses, blockage_db, index_bodies, make_bodies, place_bodies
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
from radio.scene import Footprints, Motion, Scene
from radio.sight import find_blockers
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
        _pass_vehicles(self._model, self._woods, draws, tracks, *make_bodies(self._scene, motion), paths)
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
    pair, is_v2i, first_m = pair_key(draws, i, j), j >= draws.cavs, length(tracks.xy[0, j] - tracks.xy[0, i])
    wall, may_link = -1, False
    for t in range(len(draws.ticks)):
        radios, draw = radios_at(tracks, t), draw_at(draws, pair, t)
        a, b, a_m, b_m = radios.xy[i], radios.xy[j], radios.height_m[i], radios.height_m[j]
        free_db, has_rays = free_space_db(apart_m(radios, i, j), model.wavelength_m), length(b - a) <= model.rays_m
        paths.loss_db[k, t], paths.link_class[k, t] = math.inf, NLOSB
        if free_db - TWO_RAY_GAIN_DB + least_term_db(draw, is_v2i, LOS, first_m) > model.max_loss_db and not has_rays:
            continue
        if wall < 0 or not blocks(walls, wall, a, b, a_m, b_m):
            wall = blocking_wall(walls, a, b, a_m, b_m)
        floor_db = _floor_db(model, free_db, BUILDING_EXPONENT)
        if wall < 0:
            paths.loss_db[k, t], paths.link_class[k, t], may_link = free_db, _UNDECIDED, True
        elif floor_db + least_term_db(draw, is_v2i, NLOSB, first_m) <= model.max_loss_db or has_rays:
            paths.loss_db[k, t], may_link = floor_db, True
    return may_link


@kernel
def _pass_vehicles(
    model: Model, woods: Woods, draws: Draws, tracks: Tracks, bodies: Bodies, poses: Poses, paths: PathTable
) -> None:
    """Rate the pairs that no building parts, whose losses so far are those of free space."""
    for t in range(len(draws.ticks)):
        place_bodies(bodies, poses, t)
        radios = radios_at(tracks, t)
        for k in range(len(paths.first)):
            if paths.link_class[k, t] == _UNDECIDED:
                i, j = paths.first[k], paths.second[k]
                draw, first_m = draw_at(draws, pair_key(draws, i, j), t), length(tracks.xy[0, j] - tracks.xy[0, i])
                spare_db = model.max_loss_db - least_term_db(draw, j >= draws.cavs, NLOSV, first_m)
                rating = _rate(model, woods, bodies, radios, (i, j), paths.loss_db[k, t], spare_db)
                paths.loss_db[k, t], paths.link_class[k, t] = rating


@step
def _rate(
    model: Model, woods: Woods, bodies: Bodies, radios: Radios, ends: tuple[int, int], free_db: float, spare_db: float
) -> tuple[float, int]:
    """Return the loss and the class. Behind vehicles, a loss that must exceed `spare_db` is infinite."""
    i, j = ends
    heights_m = above_ground_m(radios, i, j)
    foliage_m = 0.0 if radios.in_tunnel[i] else depth_m(woods, radios.xy[i], radios.xy[j], heights_m)
    if foliage_m > 1e-6:
        return min(free_db + model.foliage_db_per_m * foliage_m, _floor_db(model, free_db, FOLIAGE_EXPONENT)), NLOSB
    edges = find_blockers(bodies, radios, i, j)
    if edges and free_db > spare_db:
        return math.inf, NLOSV
    if edges:
        ground_m = length(radios.xy[j] - radios.xy[i])
        return free_db + blockage_db(bodies, edges, ground_m, heights_m, model.wavelength_m), NLOSV
    # On a slope, the ground that reflects is the plane through the feet of both antennas.
    along_m2 = apart_m(radios, i, j) ** 2 - (heights_m[0] - heights_m[1]) ** 2
    return two_ray_db(math.sqrt(clamp(along_m2, 0.0, math.inf)), *heights_m, model.wavelength_m), LOS


@step
def _floor_db(model: Model, free_db: float, exponent: float) -> float:
    """Turn a free-space loss into a log-distance loss that agrees with it at 1 m."""
    return model.at_1_m_db + (free_db - model.at_1_m_db) * (exponent / 2)
