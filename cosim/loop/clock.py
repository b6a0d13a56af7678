"""Simulated time, in integer microseconds, and the wall time that the parts of a run take."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from time import perf_counter

import simpy
from simpy.events import EventPriority


class Phase(IntEnum):
    """The order of what happens at one instant. SimPy's own events, of priority 0 and 1, come before all of it."""

    LAND = 2
    EVENT = 3
    STEP = 4
    PUBLISH = 5
    PICK_UP = 6


class _Moment(simpy.Event):
    """A timeout with a priority."""

    def __init__(self, env: simpy.Environment, delay_us: int, phase: Phase) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, EventPriority(phase), delay_us)


class Clock(simpy.Environment):
    @property
    def now_us(self) -> int:
        return int(self.now)

    def at(self, time_us: int, phase: Phase) -> simpy.Event:
        """Return the event that fires in that phase of that instant, or of this one if it has passed."""
        return _Moment(self, max(0, time_us - self.now_us), phase)


def ms_to_us(duration_ms: float) -> int:
    return round(duration_ms * 1e3)


def s_to_us(duration_s: float) -> int:
    return round(duration_s * 1e6)


class Stopwatch:
    """Sums wall time by part."""

    def __init__(self) -> None:
        self.wall_s: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.wall_s[part] += perf_counter() - start

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Book the block as set-up alone, whichever parts work in it."""
        before, start = self.wall_s.copy(), perf_counter()
        try:
            yield
        finally:
            before["setup"] += perf_counter() - start
            self.wall_s = before
