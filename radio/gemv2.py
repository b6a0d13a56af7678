"""GEMV² (Boban, Barros and Tonguz, 2014): a loss formula for each class of link."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radio.bodies import index_bodies
from radio.channel import Paths
from radio.fading import RANGE_M, Fading
from radio.foliage import Foliage
from radio.gemv2_rays import Rays
from radio.jit import kernel
from radio.links import LOS, NLOSB
from radio.plane import length
from radio.scene import Floats, Footprints, Ints, Scene, Vehicles
from radio.sight import Radios, Sight, locate_radios, pairs_in_range
from radio.waves import DB_PER_NEPER, free_space_db, slant_m, two_ray_db, wavelength_m

BUILDING_EXPONENT = 2.9
FOLIAGE_EXPONENT = 2.7
TWO_RAY_GAIN_DB = DB_PER_NEPER * math.log(2)  # the most that the ground ray can add


class Spans(NamedTuple):
    """Pairs of radios, with their losses over open ground."""

    first: Ints
    second: Ints
    ceiling_db: Floats  # the greatest loss that could still give a link
    ground_m: Floats
    free_space_db: Floats
    two_ray_db: Floats


@dataclass(kw_only=True)
class Gemv2:
    """GEMV²: two rays in the open, knife edges behind vehicles, and a log-distance floor behind buildings."""

    foliage: bool = True
    rays: bool = False

    def prepare(self, scene: Scene, max_loss_db: float = math.inf) -> None:
        # Rays can add up to more than free space, so with them no pair is ruled out beforehand.
        self._scene, self._max_loss_db = scene, math.inf if self.rays else max_loss_db
        self._sight, self._fading = Sight(scene), Fading(scene)
        woods = scene.foliage if self.foliage else Footprints()
        self._foliage = Foliage(woods) if len(woods) else None
        self._rays = Rays(scene, self._sight.walls, woods) if self.rays else None
        self._wave_m = wavelength_m(scene.carrier_ghz)

    def propagate(self, vehicles: Vehicles) -> Paths:
        radios, bodies = locate_radios(self._scene, vehicles), index_bodies(self._scene, vehicles)
        spans = self._spans(vehicles, radios)
        link_class, blockage_db = self._sight.look(radios, bodies, spans.first, spans.second)
        loss_db = np.where(link_class == LOS, spans.two_ray_db, spans.free_space_db + blockage_db)
        loss_db = np.where(link_class == NLOSB, self._floor_db(spans.free_space_db, BUILDING_EXPONENT), loss_db)
        if self._rays:
            is_near = (spans.ground_m <= RANGE_M[NLOSB]) & ~radios.in_tunnel[spans.first]
            hidden = (is_near & (link_class == NLOSB)).nonzero()[0]
            rays_db = self._rays.loss_db(vehicles, radios, bodies, spans.first[hidden], spans.second[hidden])
            loss_db[hidden] = np.minimum(loss_db[hidden], rays_db)
        if self._foliage:
            self._add_foliage(self._foliage, radios, spans, link_class, loss_db)
        kept = ((spans.ground_m <= RANGE_M[link_class]) & (loss_db <= spans.ceiling_db)).nonzero()[0]
        return Paths(
            first=spans.first[kept], second=spans.second[kept], loss_db=loss_db[kept], link_class=link_class[kept]
        )

    def _spans(self, vehicles: Vehicles, radios: Radios) -> Spans:
        """Return the pairs in range that could have a link, whatever stands between them."""
        first, second = pairs_in_range(radios, RANGE_M[LOS])
        ceiling_db = self._fading.ceiling_db(vehicles, first, second, self._max_loss_db)
        spans = Spans(first, second, ceiling_db, *np.empty((3, len(first))))
        count = _keep_affordable(radios, self._wave_m, spans)
        return Spans._make(field[:count] for field in spans)

    def _floor_db(self, free_db: Floats, exponent: float) -> Floats:
        """Turn free-space losses into log-distance losses that agree with them at 1 m."""
        at_1_m_db = free_space_db(1.0, self._wave_m)
        return at_1_m_db + (free_db - at_1_m_db) * (exponent / 2)

    def _add_foliage(self, foliage: Foliage, radios: Radios, spans: Spans, link_class: Ints, loss_db: Floats) -> None:
        clear = ((link_class != NLOSB) & ~radios.in_tunnel[spans.first]).nonzero()[0]
        depth_m = foliage.depth_m(radios.xy[spans.first[clear]], radios.xy[spans.second[clear]])
        wooded, depth_m = clear[depth_m > 1e-6], depth_m[depth_m > 1e-6]
        free_db, db_per_m = spans.free_space_db[wooded], 0.79 * self._scene.carrier_ghz**0.61
        loss_db[wooded] = np.minimum(free_db + db_per_m * depth_m, self._floor_db(free_db, FOLIAGE_EXPONENT))
        link_class[wooded] = NLOSB


@kernel
def _keep_affordable(radios: Radios, wave_m: float, spans: Spans) -> int:
    """Move to the front, and fill in, the pairs under their ceiling in the open: obstacles only add to free space."""
    count = 0
    for k in range(len(spans.first)):
        i, j, ceiling_db = spans.first[k], spans.second[k], spans.ceiling_db[k]
        ground_m = length(radios.xy[j] - radios.xy[i])
        free_db = free_space_db(slant_m(ground_m, radios.height_m[i] - radios.height_m[j]), wave_m)
        if free_db - TWO_RAY_GAIN_DB > ceiling_db:
            continue
        open_db = two_ray_db(ground_m, radios.height_m[i], radios.height_m[j], wave_m)
        spans.first[count], spans.second[count], spans.ceiling_db[count] = i, j, ceiling_db
        spans.ground_m[count], spans.free_space_db[count], spans.two_ray_db[count] = ground_m, free_db, open_db
        count += (free_db <= ceiling_db) | (open_db <= ceiling_db)
    return count
