"""One agent's record, a row per step, and the headline figures that follow from it."""

import numpy as np

from cosim.loop.referee import Meter, Spell

ROW = np.dtype(
    [
        ("vehicles", np.int64),
        ("cavs", np.int64),
        ("links", np.int64),
        ("served", np.float64),
        ("reached", np.float64),
        ("latency_ms", np.float64),
        ("deadline_missed", np.int64),
        ("bound", np.float64),
    ]
)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class Ledger(Meter):
    """Averages spells over each step, and notes what became of each step's snapshot."""

    def __init__(self, n_steps: int, step_us: int) -> None:
        self.n_closed = 0
        self.served_us = self.present_us = 0  # CAV-microseconds in the whole run so far
        self._rows = np.zeros(n_steps, ROW)
        self._latency_us = np.full(n_steps, -1)
        self._in_time = np.zeros(n_steps, bool)
        self._step_us = step_us
        self._served = self._reached = self._bound = 0  # CAV-microseconds in the open step

    def add(self, spell: Spell) -> None:
        self._served += spell.n_served * spell.duration_us
        self._reached += int(np.count_nonzero(spell.score.reached)) * spell.duration_us
        self._bound += spell.network.bound * spell.duration_us
        self.served_us += spell.n_served * spell.duration_us
        self.present_us += len(spell.routes) * spell.duration_us

    def decided(self, step: int, latency_us: int, in_time: bool) -> None:
        self._latency_us[step], self._in_time[step] = latency_us, in_time

    def close_step(self, vehicles: int, cavs: int, links: int) -> None:
        served, reached, bound = (total / self._step_us for total in (self._served, self._reached, self._bound))
        self._rows[self.n_closed] = (vehicles, cavs, links, served, reached, 0, 0, bound)
        self._served = self._reached = self._bound = 0
        self.n_closed += 1

    def rows(self) -> np.ndarray:
        """Return the closed steps, as an array of ROW."""
        rows = self._rows[: self.n_closed]
        latency_us = self._latency_us[: self.n_closed]
        rows["latency_ms"] = np.where(latency_us < 0, np.nan, latency_us / 1e3)
        rows["deadline_missed"] = (rows["cavs"] > 0) & ~self._in_time[: self.n_closed]
        return rows

    def figures(self) -> dict[str, object]:
        rows = self.rows()
        latency_ms = rows["latency_ms"][~np.isnan(rows["latency_ms"])]
        return {
            "connectivity": ratio(rows["served"].sum(), rows["cavs"].sum()),
            "reachability": ratio(rows["reached"].sum(), rows["cavs"].sum()),
            "share_of_bound": ratio(rows["served"].sum(), rows["bound"].sum()),
            "deadline_miss_rate": ratio(rows["deadline_missed"].sum(), int(np.count_nonzero(rows["cavs"]))),
            "latency_ms": {
                name: round(float(np.percentile(latency_ms, rank)), 3) if len(latency_ms) else None
                for name, rank in (("p50", 50), ("p95", 95), ("p99", 99), ("max", 100))
            },
        }
