"""The referee: holds one agent's routes in force, and scores them for as long as they and the links stay the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agents.bound import upper_bound
from agents.problem import NO_HOP, Floats, Ints, Snapshot, sealed
from agents.scoring import Score, score
from cosim.loop.carry import Carry
from cosim.loop.steps import Step


@dataclass(frozen=True, eq=False)
class Network:
    """The network from a step or an event until the next."""

    step: Step
    snapshot: Snapshot  # the step's, as the events so far have left it

    @cached_property
    def bound(self) -> int:
        """A proven ceiling on the CAVs that any routing serves."""
        return upper_bound(self.snapshot)


@dataclass(frozen=True, eq=False)
class Spell:
    """A stretch of time in which neither links nor routes change."""

    start_us: int
    duration_us: int
    network: Network
    link_capacity_mbps: Floats  # (m,) as the medium allows under these routes
    routes: Ints
    score: Score
    n_served: int


Medium = Callable[[Network, Ints], Snapshot]
"""Gives the snapshot with the link capacities that hold under some routes."""


def ideal_medium(network: Network, routes: Ints) -> Snapshot:
    return network.snapshot


class Meter:
    """Sums up spells into figures for the summary."""

    def add(self, spell: Spell) -> None:
        raise NotImplementedError

    def carry(self, carry: Carry) -> None:
        """Renumber what is kept per CAV, at a new step."""

    def figures(self) -> dict[str, object]:
        raise NotImplementedError


class Referee:
    """Scores one agent. Each change first settles the spell that it ends; only spells from time 0 reach the meters."""

    def __init__(self, network: Network, now_us: int, medium: Medium, switch_us: int, meters: list[Meter]) -> None:
        self.network = network
        self.meters = meters
        self.routes: Ints = np.full(network.snapshot.n_cavs, NO_HOP)
        self.route_changes = 0
        self.spell: Spell | None = None  # the last one settled
        self._medium = medium
        self._switch_us = switch_us
        self._settled_us = now_us
        self._last_hop = self.routes  # outlasts a time without a route
        self._silent_until_us: Ints = np.full(network.snapshot.n_cavs, now_us)

    def see(self, now_us: int, network: Network, carry: Carry | None) -> None:
        """Move on to a changed network; `carry` is given if its CAVs are not the same."""
        self.settle(now_us)
        self.network = network
        if carry:
            self.routes = carry.routes(self.routes)
            self._last_hop = carry.hops(self._last_hop)
            if self._switch_us:
                self._silent_until_us = carry.values(self._silent_until_us, now_us)
            for meter in self.meters:
                meter.carry(carry)

    def apply(self, now_us: int, routes: Ints, decided_on: Snapshot) -> None:
        """Put in force routes that were chosen for this or an earlier snapshot."""
        self.settle(now_us)
        if decided_on.cav_ids is not self.network.snapshot.cav_ids:
            routes = Carry(decided_on, self.network.snapshot).routes(routes)
        routed = routes != NO_HOP
        changed = routed & (self._last_hop != NO_HOP) & (routes != self._last_hop)
        self.route_changes += int(np.count_nonzero(changed))
        if self._switch_us:
            self._silent_until_us[changed] = now_us + self._switch_us
        self.routes, self._last_hop = routes, np.where(routed, routes, self._last_hop)

    def routes_for(self, snapshot: Snapshot) -> Ints:
        """Return the routes in force, numbered as in this or an earlier snapshot."""
        if snapshot.cav_ids is self.network.snapshot.cav_ids:
            return self.routes
        return Carry(self.network.snapshot, snapshot).routes(self.routes)

    def settle(self, now_us: int) -> None:
        """Score the time since the last call."""
        while self._settled_us < now_us:
            routes, end_us = self.routes, now_us
            if self._switch_us:
                silent = self._silent_until_us > self._settled_us
                routes = np.where(silent, NO_HOP, routes)
                end_us = int(self._silent_until_us[silent].min(initial=now_us))
            self.spell = self._score(sealed(routes, np.int64), end_us)
            self._settled_us = end_us
            if self.spell.start_us >= 0:
                for meter in self.meters:
                    meter.add(self.spell)

    def _score(self, routes: Ints, end_us: int) -> Spell:
        rated = self._medium(self.network, routes)
        result = score(rated, routes)
        n_served = int(np.count_nonzero(result.served))
        duration_us = end_us - self._settled_us
        return Spell(self._settled_us, duration_us, self.network, rated.link_capacity_mbps, routes, result, n_served)
