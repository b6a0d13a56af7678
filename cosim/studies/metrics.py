"""How the figures of a run are named and scaled in a study's plots."""

from collections.abc import Iterable
from typing import NamedTuple

from scenarios.errors import InputError
from scenarios.problems import suggest


class Metric(NamedTuple):
    label: str
    unit: str = ""
    scale: float = 1  # from the tables' figure to the unit


_SHARES = {
    "connectivity": "Connectivity",
    "reachability": "Reachability",
    "share_of_bound": "Share of the proven ceiling",
    "deadline_miss_rate": "Deadline misses",
    "delivery_miss_rate": "Delivery misses",
    "late_delivery_rate": "Late deliveries",
    "time_lost_share": "Time lost",
    "fallback_share": "Time in fallback",
}
_OTHERS = {
    "cavs": Metric("CAVs on the road"),
    "latency_ms": Metric("Decision latency", "ms"),
    "route_changes_per_cav_min": Metric("Route changes", "per CAV·min"),
    "mean_delay_ms": Metric("Mean delay", "ms"),
    "hops": Metric("Hops"),
    "outages_per_cav_min": Metric("Outages", "per CAV·min"),
    "outage_s": Metric("Outage", "s"),
    "recovery_s": Metric("Recovery from event", "s"),
    "mean_speed_kmh": Metric("Mean speed", "km/h"),
    "mean_cav_speed_kmh": Metric("Mean speed of CAVs", "km/h"),
    "time_lost_s": Metric("Time lost in all", "s"),
    "fallback_s": Metric("Time in fallback in all", "s"),
}
KEY_LABELS = {
    "scenario": "Scenario",
    "group": "Group",
    "rsus.count": "RSUs",
    "rsus.load": "RSU load",
    "traffic.vehicles": "Vehicles",
    "traffic.cav_share": "Share of vehicles that are CAVs",
    "decision.deadline_ms": "Deadline (ms)",
    "radio.channel": "Channel",
}


def describe(metric: str) -> Metric:
    """Describe a column of runs.csv, such as `connectivity` or `latency_ms.p99`."""
    if metric in _SHARES:
        return Metric(_SHARES[metric], "%", 100)
    stem, _, part = metric.partition(".")
    known = _OTHERS.get(stem, Metric(stem))
    return known._replace(label=f"{known.label} {part}".strip())


def check_metrics(metrics: Iterable[str]) -> None:
    """Find a misspelt metric before the runs, rather than after them."""
    known = [*_SHARES, *_OTHERS]
    for metric in metrics:
        if metric.partition(".")[0] not in known:
            raise InputError(f"--plot {metric}: not a figure of a run; {suggest(metric, known)}")
