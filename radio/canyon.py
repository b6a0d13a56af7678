"""The `canyon` channel: routes found in plan view, lifted into three dimensions and summed in power."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from radio.bodies import Bodies, Leg, add_blockers, blockage_db, index_bodies
from radio.channel import Paths
from radio.jit import kernel, step
from radio.materials import WallMaterial, ground_material, ground_reflection, permittivity, wall_reflection
from radio.pairs import pairs_within
from radio.plane import cross, dot, length, unit
from radio.routes import Fan, Routes, direct_routes, is_clear, rank_radios, reflected_routes
from radio.scene import Floats, Ints, Scene, Vehicles
from radio.sight import Radios, Sight, locate_radios
from radio.walls import Walls
from radio.waves import DB_PER_NEPER, slant_m, wavelength_m


class Medium(NamedTuple):
    wavelength_m: float
    walls: complex  # permittivities
    ground: complex


@dataclass(kw_only=True)
class Canyon:
    """A fast 2.5-D ray tracer: wall reflections, the ground ray, building heights and knife edges at vehicles."""

    depth: Annotated[int, Field(ge=0, le=10)] = 3
    rays: Annotated[int, Field(ge=36, le=100_000)] = 720
    range_m: Annotated[float, Field(gt=0, le=100_000)] = 1000.0
    walls: WallMaterial = "concrete"

    def prepare(self, scene: Scene, max_loss_db: float = math.inf) -> None:
        self._scene, self._sight = scene, Sight(scene, over_roofs=True)
        materials = (permittivity(name, scene.carrier_ghz) for name in (self.walls, ground_material(scene.carrier_ghz)))
        self._medium = Medium(wavelength_m(scene.carrier_ghz), *materials)

    def propagate(self, vehicles: Vehicles) -> Paths:
        radios, bodies = locate_radios(self._scene, vehicles), index_bodies(self._scene, vehicles, self.depth + 1)
        count, cavs = len(radios.xy), int(np.count_nonzero(vehicles.is_cav))
        direct = direct_routes(radios.xy, *pairs_within(radios.xy.view(np.float64).reshape(-1, 2), cavs, self.range_m))
        fan, rank = Fan(self.rays, self.depth, float(self.range_m)), rank_radios(self._scene, vehicles, radios)
        reflected = reflected_routes(self._sight.walls, radios.xy, radios.height_m, rank, fan)
        parts = [self._gains(routes, radios, bodies) for batches in ([direct], reflected) for routes in batches]
        pair, of_route = np.unique(np.concatenate([pair for pair, _ in parts]), return_inverse=True)
        gain = np.bincount(of_route, np.concatenate([gain for _, gain in parts]))
        first, second = np.divmod(pair, count)
        link_class = self._sight.look(radios, bodies, first, second)[0]
        return Paths(first=first, second=second, loss_db=-10 * np.log10(np.minimum(gain, 1)), link_class=link_class)

    def _gains(self, routes: Routes, radios: Radios, bodies: Bodies) -> tuple[Ints, Floats]:
        """Return the pair, as one number, and the power gain of each route that carries any."""
        gain = np.empty(len(routes.order))
        _route_gains(self._sight.walls, routes, radios, bodies, self._medium, gain)
        kept = ((gain > 0) & (routes.length_m <= self.range_m)).nonzero()[0]
        source, target = routes.source[kept], routes.target[kept]
        return np.minimum(source, target) * len(radios.xy) + np.maximum(source, target), gain[kept]


@kernel
def _route_gains(walls: Walls, routes: Routes, radios: Radios, bodies: Bodies, medium: Medium, gain: Floats) -> None:
    for k in range(len(gain)):
        start_m, end_m = radios.height_m[routes.source[k]], radios.height_m[routes.target[k]]
        gain[k] = 0.0
        for bounces in range(2):
            image_m = -end_m if bounces else end_m
            if is_clear(walls, routes, k, start_m, image_m):
                gain[k] += _lifted_gain(walls, routes, k, medium, start_m - image_m, bounces > 0)
            elif not routes.order[k]:
                break
        if gain[k] > 0 and len(bodies.centre):
            gain[k] *= math.exp(-2 / DB_PER_NEPER * _blockage_db(routes, k, radios, bodies, medium.wavelength_m))


@step
def _lifted_gain(walls: Walls, routes: Routes, k: int, medium: Medium, fall_m: float, bounces: bool) -> float:
    """Return the power gain of a route that falls by so much, for vertical antennas."""
    distance_m = slant_m(routes.length_m[k], fall_m)
    field = complex(medium.wavelength_m / (4 * math.pi * distance_m), 0.0)
    if bounces:
        field *= ground_reflection(medium.ground, fall_m / distance_m)
    for turn in range(1, routes.order[k] + 1):
        sine = abs(cross(unit(walls.run[routes.wall[k, turn]]), unit(routes.via[k, turn] - routes.via[k, turn - 1])))
        field *= wall_reflection(medium.walls, sine * routes.length_m[k] / distance_m)
    return dot(field, field)


@step
def _blockage_db(routes: Routes, k: int, radios: Radios, bodies: Bodies, wavelength_m: float) -> float:
    """Return the knife-edge loss at the vehicles that a route crosses, with its legs unfolded into one line."""
    source, target, order = routes.source[k], routes.target[k], routes.order[k]
    edges, before_m = 0, 0.0
    for leg in range(order + 1):
        a, b = routes.via[k, leg], routes.via[k, leg + 1]
        own = radios.vehicle[source] if leg == 0 else -1, radios.vehicle[target] if leg == order else -1
        edges = add_blockers(bodies, Leg(a, b, own[0], own[1], radios.in_tunnel[source], before_m, leg % 2 == 1), edges)
        before_m += length(b - a)
    heights_m = radios.height_m[source], radios.height_m[target]
    return blockage_db(bodies, edges, before_m, heights_m, wavelength_m) if edges else 0.0
