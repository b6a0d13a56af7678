"""Timed events: RSUs that fail, return or change their load, and how long each agent takes to recover."""

from collections import deque
from dataclasses import replace

import numpy as np

from agents.problem import Snapshot
from cosim.loop.clock import s_to_us
from cosim.loop.referee import Meter, Spell
from scenarios.schema import RsuEvent, RsuSpec

BASELINE_US = 10_000_000
RECOVERED_SHARE = 0.95


class RsuStates:
    """What the events so far have done to the RSUs."""

    def __init__(self, spec: RsuSpec) -> None:
        self._spec = spec
        self._down: set[str] = set()
        self._capacity_mbps: dict[str, float] = {}

    def apply(self, event: RsuEvent) -> None:
        if event.load is not None:
            own = dict(zip(self._spec.ids, self._spec.sites or (), strict=False)).get(event.rsu)
            max_mbps = (
                self._spec.max_capacity_mbps if not own or own.max_capacity_mbps is None else own.max_capacity_mbps
            )
            self._capacity_mbps[event.rsu] = max_mbps * (1 - event.load)
        elif event.action == "fail":
            self._down.add(event.rsu)
        else:
            self._down.discard(event.rsu)

    def affect(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot with the changed loads; an RSU that is down has no capacity and no links."""
        if not self._down and not self._capacity_mbps:
            return snapshot
        up = np.array([rsu not in self._down for rsu in snapshot.rsu_ids], bool)
        usual = zip(snapshot.rsu_ids, snapshot.rsu_capacity_mbps, strict=True)
        capacity_mbps = np.array([self._capacity_mbps.get(rsu, mbps) for rsu, mbps in usual])
        exists = np.concatenate((np.ones(snapshot.n_cavs, bool), up))[snapshot.link_to]
        links = {name: values[exists] for name, values in vars(snapshot).items() if name.startswith("link_")}
        return replace(snapshot, rsu_capacity_mbps=capacity_mbps * up, **links)


class Recovery(Meter):
    """Times how long after each event an agent again serves 95% of its usual share of the ceiling.

    That share is taken at the ends of steps, when its decisions have landed, so a slow agent gets no lower mark.
    """

    def __init__(self, events: list[RsuEvent], step_us: int) -> None:
        self._events, self._step_us = events, step_us
        self._coming = deque(enumerate(s_to_us(event.time_s) for event in events))
        self._step_ends: deque[tuple[int, int]] = deque(maxlen=max(1, BASELINE_US // step_us))  # served and bound
        self._open: dict[int, tuple[int, float]] = {}  # each event's time, and the share to get back to
        self._recovery_s: dict[int, float] = {}

    def add(self, spell: Spell) -> None:
        while self._coming and self._coming[0][1] <= spell.start_us:
            event, time_us = self._coming.popleft()
            served, bound = map(sum, zip((0, 0), *self._step_ends, strict=True))
            self._open[event] = time_us, RECOVERED_SHARE * (served / bound if bound else 1)
        for event, (time_us, share) in list(self._open.items()):
            if spell.n_served >= share * spell.network.bound:
                self._recovery_s[event] = (spell.start_us - time_us) / 1e6
                del self._open[event]
        if (spell.start_us + spell.duration_us) % self._step_us == 0:
            self._step_ends.append((spell.n_served, spell.network.bound))

    def figures(self) -> dict[str, object]:
        return {
            "events": [
                event.model_dump(exclude_none=True) | {"recovery_s": self._recovery_s.get(k)}
                for k, event in enumerate(self._events)
            ]
        }
