"""Delivery to the RSU: end-to-end delays against a budget, hop counts and outages."""

from collections import Counter

import numpy as np

from agents.problem import Floats, Ints
from cosim.loop.carry import Carry
from cosim.loop.clock import ms_to_us
from cosim.loop.ledger import ratio
from cosim.loop.referee import Meter, Spell
from scenarios.schema import DeliverySpec


class Outages(Meter):
    """Follows how long each CAV has been unserved, and collects the stretches longer than `shortest_us`."""

    def __init__(self, n_cavs: int, shortest_us: int) -> None:
        self.unserved_us: Ints = np.zeros(n_cavs, np.int64)
        self._shortest_us = shortest_us
        self._ended_ms: Counter[int] = Counter()  # how many outages of each length
        self._present_us = 0

    def add(self, spell: Spell) -> None:
        self._ended_ms.update(self._lengths_ms(self.unserved_us[spell.score.served]))
        self.unserved_us = np.where(spell.score.served, 0, self.unserved_us + spell.duration_us)
        self._present_us += len(spell.routes) * spell.duration_us

    def carry(self, carry: Carry) -> None:
        self._ended_ms.update(self._lengths_ms(self.unserved_us[~carry.stays]))
        self.unserved_us = carry.values(self.unserved_us, 0)

    def _lengths_ms(self, unserved_us: Ints) -> list[int]:
        return [round(length / 1e3) for length in unserved_us[unserved_us > self._shortest_us].tolist()]

    def figures(self) -> dict[str, object]:
        lengths_s = np.array([*self._ended_ms.elements(), *self._lengths_ms(self.unserved_us)]) / 1e3
        return {
            "outages_per_cav_min": ratio(len(lengths_s), self._present_us / 60e6),
            "outage_s": {"mean": ratio(lengths_s.sum(), len(lengths_s))}
            | {
                name: float(np.percentile(lengths_s, rank)) if len(lengths_s) else None
                for name, rank in (("p50", 50), ("p95", 95), ("max", 100))
            },
        }


def outage_meter(n_cavs: int, spec: DeliverySpec | None) -> Outages:
    """An outage is a stretch without service that outlasts the delivery budget."""
    return Outages(n_cavs, ms_to_us((spec or DeliverySpec()).budget_ms))


class Delivery(Meter):
    """A CAV's traffic is delivered while it is served and its delay is within the budget."""

    def __init__(self, spec: DeliverySpec) -> None:
        self._spec = spec
        self._present = self._served = self._delivered = self._hops = 0  # weighted by microseconds
        self._delay_ms = 0.0
        self._most_hops = 0

    def add(self, spell: Spell) -> None:
        delay_ms = delays_ms(spell, self._spec)[spell.score.served]
        hops = spell.score.hops[spell.score.served]
        self._present += len(spell.routes) * spell.duration_us
        self._served += spell.n_served * spell.duration_us
        self._delivered += int(np.count_nonzero(delay_ms <= self._spec.budget_ms)) * spell.duration_us
        self._delay_ms += float(delay_ms.sum()) * spell.duration_us
        self._hops += int(hops.sum()) * spell.duration_us
        self._most_hops = int(hops.max(initial=self._most_hops))

    def figures(self) -> dict[str, object]:
        return {
            "delivery_miss_rate": ratio(self._present - self._delivered, self._present),
            "late_delivery_rate": ratio(self._served - self._delivered, self._served),
            "mean_delay_ms": ratio(self._delay_ms, self._served),
            "hops": {"mean": ratio(self._hops, self._served), "max": self._most_hops},
        }


def delays_ms(spell: Spell, spec: DeliverySpec) -> Floats:
    """Return each served CAV's delay: per hop, `hop_ms` plus the time to send one packet at the link's rate."""
    delay_ms = np.zeros(spell.network.snapshot.n_cavs + spell.network.snapshot.n_rsus)
    hops = np.where(spell.score.served, spell.score.hops, 0)
    for depth in range(1, hops.max(initial=0) + 1):
        cavs = np.flatnonzero(hops == depth)
        rate_bits_per_ms = np.maximum(spell.link_capacity_mbps[spell.score.link[cavs]] * 1e3, 1e-9)
        delay_ms[cavs] = delay_ms[spell.routes[cavs]] + spec.hop_ms + 8 * spec.packet_bytes / rate_bits_per_ms
    return delay_ms[: len(hops)]
