"""The channels `sionna` and `hybrid`."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import shapely
from pydantic import Field

from radio.channel import Paths, antennas, in_tunnel
from radio.fading import Fading
from radio.gemv2 import Gemv2
from radio.links import NLOSB
from radio.materials import WallMaterial, ground_material
from radio.pairs import pair_numbers, pairs_within
from radio.raytracing.backend import require_sionna
from radio.raytracing.mesh import NO_MESH, building_mesh, ground_mesh, vehicle_mesh
from radio.scene import Floats, Ints, Scene, Vehicles
from radio.sight import Sight
from radio.waves import wavelength_m

GROUND_M = 60_000.0
# The rays crowd within the elevation at which the highest antenna is seen from so far away, or this sine if greater.
FAN_DISTANCE_M = 250.0
NARROWEST_FAN = 0.02


@dataclass(kw_only=True)
class Sionna:
    """Sionna RT: 3-D ray tracing of buildings, ground and vehicles; needs the extra [sionna]."""

    depth: Annotated[int, Field(ge=0, le=10)] = 3
    rays: Annotated[int, Field(ge=1000, le=1_000_000)] = 35_000
    diffraction: bool = True
    vehicle_bodies: bool = True
    walls: WallMaterial = "concrete"
    ground: Literal["very_dry_ground", "medium_dry_ground", "wet_ground", "asphalt_concrete", "concrete"] | None = None

    _blocked_only: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_sionna()

    def prepare(self, scene: Scene, max_loss_db: float = math.inf) -> None:
        from radio.raytracing.stage import sionna_scene
        from radio.raytracing.tracer import Fan, Tracer

        self._scene, self._max_loss_db, self._origin_m = scene, max_loss_db, _centre_m(scene)
        ground = self.ground or ground_material(scene.carrier_ghz)
        parts = {
            "walls": (building_mesh(scene.buildings), self.walls),
            "ground": (ground_mesh(self._origin_m, GROUND_M), ground),
            "vehicles": (NO_MESH, "metal"),
        }
        self._stage = sionna_scene(parts, self._origin_m, scene.carrier_ghz)
        fan = Fan(self.rays, max(scene.rsu_xyz_m[:, 2].max(initial=0).item() / FAN_DISTANCE_M, NARROWEST_FAN))
        self._tracer = Tracer(self._stage, fan, self.depth, self.diffraction, scene.seed)
        self._sight, self._fading = Sight(scene, over_roofs=not self._blocked_only), Fading(scene)
        self._gemv2 = Gemv2()
        self._gemv2.prepare(scene, max_loss_db)

    def propagate(self, vehicles: Vehicles) -> Paths:
        xyz_m, is_below = antennas(self._scene, vehicles), in_tunnel(self._scene, vehicles)
        first, second = self._pairs_in_range(vehicles, xyz_m)
        link_class = self._sight.classify(vehicles, first, second)
        is_traced = ~(is_below[first] | is_below[second]) & ((link_class == NLOSB) | (not self._blocked_only))
        first, second, link_class = first[is_traced], second[is_traced], link_class[is_traced]
        # The meshes have no tunnels, so GEMV² serves below ground.
        rest = self._gemv2.propagate(vehicles)
        is_rest = is_below[rest.first] | self._blocked_only
        is_rest &= ~np.isin(pair_numbers(rest.first, rest.second), pair_numbers(first, second))
        return Paths(
            first=np.concatenate([first, rest.first[is_rest]]),
            second=np.concatenate([second, rest.second[is_rest]]),
            loss_db=np.concatenate([self._traced_db(vehicles, xyz_m, first, second), rest.loss_db[is_rest]]),
            link_class=np.concatenate([link_class, rest.link_class[is_rest]]),
        )

    def _pairs_in_range(self, vehicles: Vehicles, xyz_m: Floats) -> tuple[Ints, Ints]:
        """Return the pairs that could have a link in a street with lossless walls and ground."""
        paths = max(4 * self.depth, 1)  # a street has 2·depth + 1 routes, and all but two have a twin by the ground

        def range_m(loss_db: Floats) -> Floats:
            return 10 ** (loss_db / 20) * math.sqrt(paths) * wavelength_m(self._scene.carrier_ghz) / (4 * math.pi)

        farthest_m = min(range_m(np.array(self._max_loss_db)).item(), GROUND_M)
        first, second = pairs_within(xyz_m, int(vehicles.is_cav.sum()), farthest_m)
        ceiling_db = self._fading.ceiling_db(vehicles, first, second, self._max_loss_db)
        is_near = np.linalg.norm(xyz_m[first] - xyz_m[second], axis=1) <= range_m(ceiling_db)
        return first[is_near], second[is_near]

    def _traced_db(self, vehicles: Vehicles, xyz_m: Floats, first: Ints, second: Ints) -> Floats:
        from radio.raytracing.stage import place

        if self.vehicle_bodies and self._scene.vehicle_blockage:
            place(self._stage, "vehicles", vehicle_mesh(vehicles), self._origin_m)
        gain = self._tracer.gains(xyz_m - self._origin_m, first, second)
        with np.errstate(divide="ignore"):
            return -10 * np.log10(np.minimum(gain, 1))


class Hybrid(Sionna):
    """GEMV² where no building is in the way, and Sionna RT where one is; needs the extra [sionna]."""

    _blocked_only = True


def _centre_m(scene: Scene) -> Floats:
    """Return a point on the ground in the middle of the buildings and RSUs."""
    xy_m = np.vstack([shapely.get_coordinates(scene.buildings.outlines), scene.rsu_xyz_m[:, :2]])
    return np.append(np.round(xy_m.sum(axis=0) / max(len(xy_m), 1)), 0.0)
