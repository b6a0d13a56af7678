"""How the figures of a run are named and scaled in a study's plots."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from scenarios.errors import InputError
from scenarios.problems import suggest
from scenarios.schema import Scenario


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
    "fairness": Metric("Fairness (Jain's index)"),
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
_UNSERVED = {
    "no_link": "no link",
    "no_path": "no path to an RSU",
    "no_route": "no route",
    "broken_route": "broken route",
    "switching": "switching hops",
    "hop_limit": "over the hop limit",
    "full_link": "full link",
    "full_rsu": "full RSU",
}
_SHARES |= {f"unserved.{cause}": f"Unserved: {words}" for cause, words in _UNSERVED.items()}
_ALWAYS = (
    *("connectivity", "reachability", "share_of_bound", "deadline_miss_rate", "route_changes_per_cav_min"),
    *("fairness", "cavs", *(f"unserved.{cause}" for cause in _UNSERVED)),
    *(f"latency_ms.{part}" for part in ("p50", "p95", "p99", "max")),
)
_OUTAGES = ("outages_per_cav_min", *(f"outage_s.{part}" for part in ("mean", "p50", "p95", "max")))
# By the scenario's table that a run needs for them.
_OPTIONAL = {
    "delivery": ("delivery_miss_rate", "late_delivery_rate", "mean_delay_ms", "hops.mean", "hops.max", *_OUTAGES),
    "feedback": (
        *("mean_speed_kmh", "mean_cav_speed_kmh", "time_lost_s", "time_lost_share", "fallback_s", "fallback_share"),
        *_OUTAGES,
    ),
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


def metrics_of(scenario: Scenario) -> Iterator[str]:
    """Yield the columns that a run of this scenario has in runs.csv."""
    yield from _ALWAYS
    for table, metrics in _OPTIONAL.items():
        yield from metrics if getattr(scenario, table) else ()
    yield from (f"recovery_s.{number}" for number in range(1, len(scenario.timeline) + 1))


def check_metrics(metrics: Sequence[str], scenarios: Iterable[Scenario]) -> None:
    """Find a metric that no run will have before the runs, rather than after them."""
    known = dict.fromkeys(name for scenario in scenarios for name in metrics_of(scenario)) if metrics else {}
    for metric in (metric for metric in metrics if metric not in known):
        stem = metric.partition(".")[0]
        if parts := [name for name in known if name.startswith(f"{stem}.")]:
            fix = f"use one of: {', '.join(parts[:10])}"
        elif tables := [
            table for table in _OPTIONAL if any(f"{name}.".startswith(f"{stem}.") for name in _OPTIONAL[table])
        ]:
            fix = f"it needs {' or '.join(f'[{table}]' for table in tables)} in the scenario or under [set]"
        else:
            fix = "it needs [[events]] within the run" if stem == "recovery_s" else suggest(metric, known)
        raise InputError(f"--plot {metric}: no run of this study has that figure; {fix}")
