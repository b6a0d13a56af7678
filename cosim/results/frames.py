"""Pictures of a run for the map and the replay, thinned so that they take the same room however long it is."""

from dataclasses import dataclass

from agents.problem import Bools, Floats, Ints
from cosim.loop.simulation import Simulation

MAX_FRAMES = 600
MAX_VEHICLES = 100_000  # summed over one agent's frames


@dataclass(frozen=True, eq=False)
class Frame:
    """Where everything is during one step, and one agent's routes at its end."""

    time_s: float
    cav_ids: tuple[str, ...]
    cav_xy_m: Floats  # (n, 2)
    others_xy_m: Floats  # (v − n, 2) vehicles without a radio; agents with the same traffic share these arrays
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

    def __call__(self, simulation: Simulation) -> None:
        if simulation.index < 0 or simulation.index % self._every:
            return
        vehicles, snapshot = simulation.step.vehicles, simulation.snapshot
        others_xy_m = snapshot.cav_xy_m[:0] if vehicles is None else vehicles.xy_m[~vehicles.is_cav]
        for seat in simulation.active_seats:
            spell = seat.referee.spell
            assert spell is not None
            self.frames.setdefault(seat.name, []).append(
                Frame(
                    time_s=snapshot.time_s,
                    cav_ids=snapshot.cav_ids,
                    cav_xy_m=snapshot.cav_xy_m,
                    others_xy_m=others_xy_m,
                    rsu_ids=snapshot.rsu_ids,
                    rsu_xy_m=snapshot.rsu_xy_m,
                    rsu_capacity_mbps=spell.network.snapshot.rsu_capacity_mbps,
                    next_hop=spell.routes,
                    linked=spell.score.link >= 0,
                    served=spell.score.served,
                )
            )
        kept = simulation.index // self._every + 1
        if kept > MAX_FRAMES or kept * simulation.step.n_vehicles > MAX_VEHICLES:
            self._every *= 2
            self.frames = {name: frames[::2] for name, frames in self.frames.items()}
