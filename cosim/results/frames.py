"""Pictures of a run for the map and the replay, thinned so that they take the same room however long it is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radio.scene import Bools, Floats, Footprints, Ints, Keys
from scenarios.maps.city import CityMap
from scenarios.maps.frame import Box

if TYPE_CHECKING:  # reading a stored result does not load the simulator
    from cosim.loop.simulation import Simulation

MAX_FRAMES = 1200
MAX_VEHICLES = 200_000  # summed over the frames of one traffic
MAX_VEHICLES_IN_ALL = 500_000  # and over all agents, where each has its own traffic


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The part of a map that is drawn, which is all that a stored result keeps of it."""

    bounds_m: Box
    buildings: Footprints
    foliage: Footprints
    roads: NDArray[np.object_]


Scenery = CityMap | Backdrop


@dataclass(frozen=True, eq=False)
class Frame:
    """Where everything is during one step, and one agent's routes at its end."""

    time_s: float
    cav_ids: tuple[str, ...]
    cav_xy_m: Floats  # (n, 2)
    others_xy_m: Floats  # (v − n, 2) vehicles without a radio; agents with the same traffic share these arrays
    others_keys: Keys  # (v − n,) they tell one of those vehicles from another, from frame to frame
    rsu_ids: tuple[str, ...]
    rsu_xy_m: Floats  # (r, 2)
    rsu_capacity_mbps: Floats  # (r,) 0 while an RSU is down
    next_hop: Ints  # (n,) node numbers
    linked: Bools  # (n,) whether the link to the next hop exists
    served: Bools  # (n,)


class FrameRecorder:
    """Keeps every step at first, and half as many each time that there are too many."""

    def __init__(self) -> None:
        self.frames: dict[str, list[Frame]] = {}
        self._every = 1
        self._most_vehicles = 0

    def __call__(self, simulation: "Simulation") -> None:
        if simulation.index < 0 or simulation.index % self._every:
            return
        vehicles, snapshot = simulation.step.vehicles, simulation.snapshot
        others_xy_m = snapshot.cav_xy_m[:0] if vehicles is None else vehicles.xy_m[~vehicles.is_cav]
        others_keys = np.empty(0, np.uint64) if vehicles is None else vehicles.keys[~vehicles.is_cav]
        for seat in simulation.active_seats:
            spell = seat.referee.spell
            assert spell is not None
            self.frames.setdefault(seat.name, []).append(
                Frame(
                    time_s=simulation.index * simulation.scenario.step_us / 1e6,
                    cav_ids=snapshot.cav_ids,
                    cav_xy_m=snapshot.cav_xy_m,
                    others_xy_m=others_xy_m,
                    others_keys=others_keys,
                    rsu_ids=snapshot.rsu_ids,
                    rsu_xy_m=snapshot.rsu_xy_m,
                    rsu_capacity_mbps=spell.network.snapshot.rsu_capacity_mbps,
                    next_hop=spell.routes,
                    linked=spell.score.link >= 0,
                    served=spell.score.served,
                )
            )
        self._thin(simulation)

    def _thin(self, simulation: "Simulation") -> None:
        self._most_vehicles = max(self._most_vehicles, simulation.step.n_vehicles)
        n_traffics = len(simulation.scenario.agents) if simulation.scenario.feedback else 1
        room = min(MAX_VEHICLES, MAX_VEHICLES_IN_ALL // n_traffics)
        kept = simulation.index // self._every + 1
        if kept > MAX_FRAMES or kept * self._most_vehicles > room:
            self._every *= 2
            self.frames = {name: frames[::2] for name, frames in self.frames.items()}
