"""What stands on the straight line between two radios: a building, vehicles or nothing."""

from typing import NamedTuple

import numpy as np

from radio.bodies import Bodies, Leg, add_blockers, blockage_db, carriers, index_bodies
from radio.channel import antennas, in_tunnel
from radio.jit import kernel
from radio.links import LOS, NLOSB, NLOSV
from radio.pairs import pairs_within
from radio.plane import Points, length, points
from radio.scene import Bools, Floats, Ints, Scene, Vehicles
from radio.walls import Walls, index_walls, is_blocked
from radio.waves import wavelength_m


class Radios(NamedTuple):
    """The n radios of one instant."""

    xy: Points  # (n,)
    height_m: Floats  # (n,)
    vehicle: Ints  # (n,) the one that carries it, or -1 for an RSU
    in_tunnel: Bools  # (n,)


def locate_radios(scene: Scene, vehicles: Vehicles) -> Radios:
    xyz_m = antennas(scene, vehicles)
    return Radios(points(xyz_m), xyz_m[:, 2].copy(), carriers(scene, vehicles), in_tunnel(scene, vehicles))


def pairs_in_range(radios: Radios, range_m: float) -> tuple[Ints, Ints]:
    return pairs_within(radios.xy.view(np.float64).reshape(-1, 2), int(np.count_nonzero(radios.vehicle >= 0)), range_m)


class Sight:
    """Classes links from geometry. As in GEMV², buildings block at any height unless `over_roofs` is set."""

    def __init__(self, scene: Scene, over_roofs: bool = False) -> None:
        self.walls = index_walls(scene.buildings)
        self._scene = scene
        self._over_roofs = over_roofs

    def classify(self, vehicles: Vehicles, first: Ints, second: Ints) -> Ints:
        """Return the class of each pair of radios."""
        radios, bodies = locate_radios(self._scene, vehicles), index_bodies(self._scene, vehicles)
        return self.look(radios, bodies, np.array(first, np.int64), np.array(second, np.int64))[0]

    def look(self, radios: Radios, bodies: Bodies, first: Ints, second: Ints) -> tuple[Ints, Floats]:
        """Return each pair's class, and the loss in dB that vehicles add to an NLOSv pair."""
        link_class, extra_db = np.empty(len(first), np.int64), np.zeros(len(first))
        wave_m = wavelength_m(self._scene.carrier_ghz)
        _look(self.walls, self._over_roofs, radios, bodies, wave_m, first, second, link_class, extra_db)
        return link_class, extra_db


@kernel
def _look(
    walls: Walls,
    over_roofs: bool,
    radios: Radios,
    bodies: Bodies,
    wave_m: float,
    first: Ints,
    second: Ints,
    link_class: Ints,
    extra_db: Floats,
) -> None:
    for k in range(len(first)):
        i, j = first[k], second[k]
        a, b, heights_m = radios.xy[i], radios.xy[j], (radios.height_m[i], radios.height_m[j])
        if is_blocked(walls, a, b, heights_m[0] * over_roofs, heights_m[1] * over_roofs):
            link_class[k] = NLOSB
            continue
        edges = add_blockers(
            bodies, Leg(a, b, radios.vehicle[i], radios.vehicle[j], radios.in_tunnel[i], 0.0, False), 0
        )
        link_class[k] = NLOSV if edges else LOS
        if edges:
            extra_db[k] = blockage_db(bodies, edges, length(b - a), heights_m, wave_m)
