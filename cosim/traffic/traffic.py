"""A run's traffic: warmed up, stepped on the run's clock, and open to commands."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress

import numpy as np

from cosim.traffic import window
from cosim.traffic.fleet import Fleet
from cosim.traffic.roster import Roster
from cosim.traffic.sumo import Sumo, TrafficError
from radio.scene import Bools, Floats, Vehicles
from scenarios.maps.city import CityMap
from scenarios.rsus import place_rsus
from scenarios.schema import Scenario


def _us(seconds: float) -> int:
    return round(seconds * 1e6)


class Traffic:
    """The vehicles of one run. `step` gives them at −step_s, then at 0, step_s and so on."""

    def __init__(self, sumo: Sumo, fleet: Fleet, scenario: Scenario, city: CityMap, gui: bool) -> None:
        self.sumo, self.fleet, self._gui = sumo, fleet, gui
        self._tunnel_edges = city.tunnel_edges
        self._roster = Roster(scenario.seed, scenario.traffic.cav_share, fleet.size_m)
        self._step_us = scenario.step_us
        self._time_us = -2 * self._step_us
        with self._watched():
            if gui:
                window.draw_world(sumo.api, city, place_rsus(scenario.rsus, city, scenario.traffic.warm_up_s))
            fleet.start(sumo.api)
            self._sumo_step_us = _us(sumo.api.simulation.getDeltaT())
            self._sumo_us = -max(_us(scenario.traffic.warm_up_s), self._step_us)  # SUMO's time on the run's clock
            self._advance_to(-self._step_us)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except self.sumo.failures as error:
            raise TrafficError(f"SUMO stopped: {self.sumo.explain(error)}") from None

    def _advance_to(self, time_us: int) -> None:
        while self._sumo_us < time_us:
            self.fleet.top_up()
            self.sumo.api.simulationStep()
            self._sumo_us += self._sumo_step_us

    def step(self) -> Vehicles:
        """Advance by one step, and return the vehicles on the road."""
        self._time_us += self._step_us
        if self._gui:
            time.sleep(window.FRAME_S)
        with self._watched():
            self._advance_to(self._time_us)
            self._roster.update(self.sumo.api.vehicle.getIDList(), self.sumo.api.vehicle.getDeparture)
            return self._vehicles()

    def _vehicles(self) -> Vehicles:
        roster = self._roster
        ids, (xy_m, bearing_deg, speed_mps) = roster.ids, self.sumo.motion(roster.ids)
        heading_rad = np.radians(90 - bearing_deg)
        heading_rad[heading_rad <= -np.pi] += 2 * np.pi
        # Where SUMO's own step overshoots the run's clock, vehicles go back by what they drove since.
        behind_m = roster.size_m[:, 0] / 2 + speed_mps * ((self._sumo_us - self._time_us) / 1e6)
        xy_m[:, 0] -= behind_m * np.cos(heading_rad)
        xy_m[:, 1] -= behind_m * np.sin(heading_rad)
        arrays = {
            "keys": roster.keys,
            "xy_m": xy_m,
            "heading_rad": heading_rad,
            "speed_mps": speed_mps,
            "size_m": roster.size_m,
            "is_cav": roster.is_cav,
            "in_tunnel": self._in_tunnel(ids),
        }
        if absent := self.fleet.off_road(ids, speed_mps):
            on_road = np.isin(np.arange(len(ids)), absent, invert=True)
            ids, arrays = tuple(compress(ids, on_road)), {name: array[on_road] for name, array in arrays.items()}
        for array in arrays.values():
            array.setflags(write=False)
        return Vehicles(time_s=self._time_us / 1e6, ids=ids, **arrays)

    def _in_tunnel(self, ids: tuple[str, ...]) -> Bools:
        below = set(chain.from_iterable(map(self.sumo.api.edge.getLastStepVehicleIDs, self._tunnel_edges)))
        return np.fromiter(map(below.__contains__, ids), bool, len(ids)) if below else np.zeros(len(ids), bool)

    def limit_speed(self, vehicle_id: str, speed_mps: float | None) -> None:
        """Make a vehicle brake to a speed and keep below it, or release it. One that has left is ignored."""
        if vehicle_id in self._roster.members:
            with self._watched():
                self.sumo.api.vehicle.setSpeed(vehicle_id, -1 if speed_mps is None else speed_mps)

    def paint(self, vehicle_id: str, rgb: tuple[int, int, int]) -> None:
        """Colour a vehicle in sumo-gui, from 0 to 255. One that has left is ignored."""
        if vehicle_id in self._roster.members:
            with self._watched():
                self.sumo.api.vehicle.setColor(vehicle_id, (*rgb, 255))

    def allowed_speed_mps(self, ids: Sequence[str]) -> Floats:
        """Return the speed at which each of the latest step's vehicles would drive on its lane, if alone and free."""
        with self._watched():
            return np.fromiter(map(self.sumo.api.vehicle.getAllowedSpeed, ids), float, len(ids))
