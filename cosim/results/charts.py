"""The two charts of a run: connectivity over time, and the distribution of latencies."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.results.style import INK, colours, figure, literal
from cosim.results.table import Summary, caption, describe_event, events_of

MOST_WIGGLES = 40  # longer runs are drawn as a moving average


def plot_connectivity(summary: Summary, steps: pd.DataFrame) -> Figure:
    """Each agent's served share of the CAVs under the ceiling, above a strip that marks its deadline misses."""
    names = list(summary["agents"])
    step_s = summary["scenario"]["step_s"]
    n_steps = max(1, steps["time_s"].nunique())
    window = max(1, n_steps // MOST_WIGGLES)
    own_traffic = summary["scenario"]["feedback"] is not None
    strip_in = 0.25 + 0.14 * len(names)
    with figure(7.0, 3.4 + strip_in) as plot:
        lines, strip = plot.subplots(2, sharex=True, height_ratios=(2.8, strip_in))
        for row, (name, colour) in enumerate(colours(names).items()):
            own = steps[steps["agent"] == name]
            width = 1.0 + 1.6 * (len(names) - 1 - row) / max(2, len(names) - 1)  # equal curves show as bands
            lines.plot(*_share(own, "served", window, step_s), color=colour, lw=width, label=_label(summary, name))
            if own_traffic:
                lines.plot(*_share(own, "bound", window, step_s), color=colour, linestyle="--", linewidth=0.7)
            _mark_misses(strip, own, row, colour, step_s)
        ceiling = ([], []) if own_traffic else _share(steps.drop_duplicates("time_s"), "bound", window, step_s)
        lines.plot(*ceiling, color=INK, linestyle=(0, (3, 4)), linewidth=0.7, label="proven ceiling")
        mark_events(lines, summary)
        averaged = f"\n{window * step_s:g} s moving average" * (window > 1)
        lines.set(ylabel=f"CAVs served (%){averaged}", ylim=(0, 102), xlim=(0, n_steps * step_s))
        lines.set_title(literal(caption(summary)))
        lines.legend(loc="upper left", bbox_to_anchor=(1, 1), title="agent, connectivity", alignment="left")
        strip.set_yticks(range(len(names)), map(literal, names), fontsize=7)
        strip.set(xlabel="Time (s)", ylim=(len(names) - 0.4, -0.6))
        strip.set_title("Deadline misses", fontsize=8, pad=2)
        strip.tick_params(axis="y", length=0)
    return plot


def plot_latency(summary: Summary, steps: pd.DataFrame) -> Figure:
    """Each agent's cumulative distribution of decision latency, against the deadline."""
    deadline_ms = summary["scenario"]["decision"]["deadline_ms"]
    with figure() as plot:
        axes = plot.subplots()
        for name, colour in colours(summary["agents"]).items():
            latency_ms = np.sort(steps.loc[steps["agent"] == name, "latency_ms"].dropna().clip(lower=1e-3))
            if len(latency_ms):
                missed = summary["agents"][name]["deadline_miss_rate"]
                label = literal(name) + ("" if missed is None else f", {missed:.1%}")
                shares = np.linspace(0, 100, len(latency_ms) + 1)
                axes.step([latency_ms[0], *latency_ms], shares, where="post", color=colour, label=label)
        axes.axvline(deadline_ms, color=INK, linestyle="--", linewidth=0.9, label=f"deadline, {deadline_ms:g} ms")
        axes.set(xscale="log", xlabel="Decision latency (ms)", ylabel="Decisions at most this slow (%)", ylim=(0, 102))
        axes.set_xlim(left=min(axes.get_xlim()[0], deadline_ms / 30), right=max(axes.get_xlim()[1], deadline_ms * 3))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(literal(caption(summary)))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="agent, deadline misses", alignment="left")
    return plot


def mark_events(axes: Axes, summary: Summary) -> None:
    by_time: dict[float, list[str]] = {}
    for event in events_of(summary):
        by_time.setdefault(event["time_s"], []).append(describe_event(event))
    for time_s, texts in by_time.items():
        axes.axvline(time_s, color=INK, linestyle=":", linewidth=0.8)
        label = literal(", ".join(texts))
        place = axes.get_xaxis_transform()
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        axes.annotate(
            label, (time_s, 0.99), (-2, 0), place, "offset points", rotation=90, ha="right", va="top", size=7, bbox=box
        )


def _share(rows: pd.DataFrame, column: str, window: int, step_s: float) -> tuple[pd.Series, pd.Series]:
    """Return the middle of each step, and the column's share of the CAVs round it in per cent."""
    sums = rows[[column, "cavs"]].rolling(window, center=True, min_periods=1).sum()
    return rows["time_s"] + step_s / 2, 100 * sums[column] / sums["cavs"].where(sums["cavs"] > 0)


def _label(summary: Summary, name: str) -> str:
    connectivity = summary["agents"][name]["connectivity"]
    return literal(name) + ("" if connectivity is None else f", {connectivity:.1%}")


def _mark_misses(strip: Axes, rows: pd.DataFrame, row: int, colour: str, step_s: float) -> None:
    edges = np.flatnonzero(np.diff(rows["deadline_missed"], prepend=0, append=0)).reshape(-1, 2)
    spans = [(start * step_s, (end - start) * step_s) for start, end in edges]
    strip.broken_barh(spans, (row - 0.35, 0.7), color=colour, linewidth=0.3)
