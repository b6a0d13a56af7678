"""What a SUMO scenario's traffic was over a run: when the road was empty and why, and who was left out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from scenarios.schema import Scenario


class Census:
    """It asks SUMO only while the run goes on, so it can still speak when SUMO has failed."""

    def __init__(self, api: Any, scenario: Scenario) -> None:
        self._api, self._duration_s, self._warm_up_s = api, scenario.duration_s, scenario.traffic.warm_up_s
        self._begin_s: float = api.simulation.getTime()
        self._zero_s = self._begin_s + max(self._warm_up_s, scenario.step_s)  # the run's time 0, on SUMO's clock
        self._end_s: float = api.simulation.getEndTime()  # negative if the scenario has none
        self._discards = not api.simulation.getOption("max-depart-delay").startswith("-")
        self._waiting: set[str] = set()
        self._discarded = self._persons = self._looks = self._empty_looks = 0
        self._last_s = 0.0
        self._first_seen_s: float | None = None
        self._empty_at_first = self._more_expected = self._had_vehicles = False
        self._empty_since_s: float | None = None
        self.left_out: defaultdict[str, set[str]] = defaultdict(set)  # vehicle ids, by what they are

    def count_departures(self) -> None:
        """Note SUMO's last step. SUMO says nothing of the vehicles that it gives up on for want of room."""
        simulation = self._api.simulation
        self._persons += simulation.getDepartedPersonNumber()
        if self._discards:
            waiting = set(simulation.getPendingVehicles())
            self._discarded += len(self._waiting - waiting - set(simulation.getDepartedIDList()))
            self._waiting = waiting

    def look(self, on_road: bool) -> None:
        """Note whether any vehicle is on the road now."""
        time_s = round(self._api.simulation.getTime() - self._zero_s, 3)
        if not 0 <= time_s < self._duration_s:
            return
        self._looks, self._last_s = self._looks + 1, time_s
        if on_road:
            self._empty_since_s = None
            self._first_seen_s = time_s if self._first_seen_s is None else self._first_seen_s
            return
        if self._looks == 1:
            self._empty_at_first, self._had_vehicles = True, self._total("vehicles.inserted") > 0
        self._empty_looks += 1
        self._empty_since_s = time_s if self._empty_since_s is None else self._empty_since_s
        present = self._api.vehicle.getIDCount() + self._api.person.getIDCount()
        self._more_expected = self._api.simulation.getMinExpectedNumber() > present

    def _total(self, name: str) -> int:
        return int(self._api.simulation.getParameter("", f"stats.{name}"))

    def why_over(self) -> str | None:
        """Return the cause and the remedy, if no vehicle is left or still to come."""
        if self._api.simulation.getMinExpectedNumber():
            return None
        if self._total("vehicles.inserted"):
            moment = f"traffic.warm_up_s = {self._warm_up_s:g} after its begin time"
            return f"no vehicle is left at {moment}; shorten the warm-up, or {self._more_traffic(self._zero_s)}"
        if loaded := self._total("vehicles.loaded"):
            return f"SUMO let none of its {loaded:,} vehicles depart; check their routes, and the option scale"
        if self._begin_s > 0:
            return f"it defines no vehicles from its begin time of {self._begin_s:g} s on; lower <begin>, or add routes"
        return 'it defines no vehicles; add vehicles, trips or flows, in a file that <route-files value="…"/> names'

    def _more_traffic(self, sumo_s: float) -> str:
        raise_end = f", and raise its <end> of {self._end_s:g} s" if 0 <= self._end_s <= sumo_s else ""
        return f"let its routes and flows go on for longer{raise_end}"

    def _empty_road(self) -> Iterator[str]:
        since_s, first_s = self._empty_since_s, self._first_seen_s
        starts_late = self._empty_at_first and not self._had_vehicles
        runs_out = since_s is not None and not self._more_expected
        if first_s is None and runs_out and (self.left_out or not self._had_vehicles):
            yield "no vehicle was on the road during the run; add cars, buses, trams or bicycles that drive"
            return
        if starts_late:
            when = "during the run" if first_s is None else f"until {first_s:g} s into the run"
            yield f"no vehicle was on the road {when}; its traffic starts later, so raise <begin> or traffic.warm_up_s"
        if since_s is not None and runs_out:
            yield (
                f"its traffic runs out {since_s:g} s into the run, and the road is empty from then on; shorten "
                f"duration_s, or {self._more_traffic(self._zero_s + since_s)}"
            )
        elif self._empty_looks and not starts_late:
            yield (
                f"the road was empty for {max(self._empty_looks / self._looks, 0.01):.0%} of the run, in gaps of its "
                "traffic; add traffic, or choose a busier time with <begin> or traffic.warm_up_s"
            )

    def findings(self) -> Iterator[str]:
        """Yield what the user should know of the run so far."""
        yield from self._empty_road()
        if self._looks and 0 <= self._end_s < self._zero_s + self._last_s:
            yield (
                f"the run outlasts its end time of {self._end_s:g} s by {self._zero_s + self._last_s - self._end_s:g} "
                "s; vehicles drive on, but flows with no end of their own stop there. Raise <end>, or shorten the run"
            )
        if self._discarded:
            yield f"SUMO discarded {self._discarded:,} vehicles that found no room within its max-depart-delay"
        counts = {"persons": self._persons} | {what: len(ids) for what, ids in sorted(self.left_out.items())}
        if parts := [f"{count:,} {what}" for what, count in counts.items() if count]:
            yield f"left out of the radio's world: {', '.join(parts)}"
