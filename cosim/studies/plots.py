"""A study's plots: a metric against a varied key, and connectivity over time."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.results.style import colours, figure, literal
from cosim.studies.metrics import KEY_LABELS, describe
from cosim.studies.results import StudyResult, Where

MOST_PANELS = 12  # in one figure; `where` picks others
MOST_TICKS = 12
# Agents often coincide. Broken lines and hollow markers let those underneath show.
_MARKERS = "os^DvPX*"
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 2, 1, 2)))

_Draw = Callable[[Axes, pd.DataFrame, int, str], None]  # one agent's rows, its number and its colour


def plot_metric(result: StudyResult, metric: str, key: str, where: Where) -> Figure:
    """Each agent's mean with its interval, in a panel for each scenario."""
    by = [key, *_panel_keys(result, key, where)]
    table = result.means(by, where)
    table = table[(table["metric"] == metric) & table[key].notna()]
    values = list(result.select(where)[key].dropna().unique())
    is_number = all(isinstance(value, int | float | np.number) and not isinstance(value, bool) for value in values)
    places = {value: value if is_number else number for number, value in enumerate(values)}
    label, unit, scale = describe(metric)
    n_agents = len(result.agents)

    def draw(axes: Axes, rows: pd.DataFrame, number: int, colour: str) -> None:
        rows = rows.assign(x=rows[key].map(places).astype(float)).sort_values("x")
        aside = 0 if is_number else (number - (n_agents - 1) / 2) * min(0.12, 0.7 / n_agents)
        axes.errorbar(
            rows["x"] + aside,
            scale * rows["mean"],
            scale * (rows["high"] - rows["mean"]),
            color=colour,
            linestyle=_DASHES[number % len(_DASHES)] if is_number else "none",
            marker=_MARKERS[number % len(_MARKERS)],
            markersize=max(4, 7.5 - number),
            markerfacecolor="none",
            elinewidth=0.9,
            capsize=2,
            label=literal(rows["agent"].iloc[0]),
        )

    plot = _panels(result, table, by, key, draw, where)
    for axes in plot.axes:
        _mark_values(axes, places, is_number)
        _scale_figures(axes, table["mean"], metric)
    plot.supxlabel(literal(KEY_LABELS.get(key, key)), fontsize=9)
    plot.supylabel(label + f" ({unit})" * bool(unit), fontsize=9)
    return plot


def plot_over_time(result: StudyResult, where: Where) -> Figure:
    def draw(axes: Axes, rows: pd.DataFrame, number: int, colour: str) -> None:
        dashes, label = _DASHES[number % len(_DASHES)], literal(rows["agent"].iloc[0])
        axes.plot(rows["time_s"], 100 * rows["mean"], color=colour, linestyle=dashes, label=label)
        axes.fill_between(rows["time_s"], 100 * rows["low"], 100 * rows["high"], color=colour, alpha=0.18, linewidth=0)
        axes.set(ylim=(0, 102), xlim=(0, result.timeline.columns[0] + result.timeline.columns[-1]))

    by = _panel_keys(result, "time_s", where)
    plot = _panels(result, result.over_time(by, where), by, "time_s", draw, where)
    plot.supxlabel("Time (s)", fontsize=9)
    plot.supylabel("CAVs served (%)", fontsize=9)
    return plot


def _varying(rows: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    return [key for key in keys if rows[key].nunique() > 1]


def _panel_keys(result: StudyResult, x: str, where: Where) -> list[str]:
    """Scenarios and groups have panels of their own. Where there is only one of each, another key gets them."""
    rows = result.select(where)
    varying = [key for key in _varying(rows, ["scenario", *result.keys]) if key != x]
    return [key for key in varying if key in ("scenario", "group")] or [
        key for key in varying if rows[key].nunique() <= MOST_PANELS
    ][:1]


def _panels(result: StudyResult, table: pd.DataFrame, by: list[str], x: str, draw: _Draw, where: Where) -> Figure:
    every = list(_split(table, [key for key in by if key != x]))
    panels = every[:MOST_PANELS]
    n_columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    n_rows = math.ceil(len(panels) / n_columns)
    averaged = [key for key in _varying(result.select(where), result.keys) if key not in by]
    notes = [f"{key} = {value}" for key, value in (where or {}).items()]
    notes += [f"averaged over {', '.join(averaged)}"] * bool(averaged)
    notes += [f"the first {len(panels)} of {len(every)} panels"] * (len(every) > len(panels))
    notes += ["maps © OpenStreetMap contributors"] * ("osm" in result.map_sources)
    with figure(7.0, 1.4 + 2.1 * n_rows) as plot:
        for place, (title, rows) in enumerate(panels, 1):
            first = plot.axes[0] if plot.axes else None
            axes = plot.add_subplot(n_rows, n_columns, place, sharex=first, sharey=first)
            axes.set_title(literal(textwrap.fill(title, 75 // n_columns, max_lines=3)), fontsize=9)
            axes.tick_params(labelleft=(place - 1) % n_columns == 0)
            for number, (agent, colour) in enumerate(colours(result.agents).items()):
                if len(own := rows[rows["agent"] == agent]):
                    draw(axes, own, number, colour)
        heading = "\n".join(textwrap.fill(line, 100) for line in (result.caption, "; ".join(notes)) if line)
        plot.suptitle(literal(heading), x=0.01, ha="left", fontsize=9)
        _add_legend(plot)
    return plot


def _split(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    if not keys or table.empty:
        yield "", table
        return
    for values, rows in table.groupby(keys, sort=False, dropna=False):
        named = zip(keys, values, strict=True)
        yield ", ".join(f"{key} = " * (key not in ("scenario", "group")) + str(value) for key, value in named), rows


def _add_legend(plot: Figure) -> None:
    entries = {name: mark for axes in plot.axes for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if entries:
        plot.legend(entries.values(), entries, loc="outside right center")


def _mark_values(axes: Axes, places: dict[object, float], is_number: bool) -> None:
    ticks = list(places.values())
    if not is_number:
        names = [literal(textwrap.fill(str(value), 18, max_lines=3)) for value in places]
        axes.set_xticks(ticks, names, rotation=90 * (len(ticks) > 6))
        axes.set_xlim(-0.5, len(ticks) - 0.5)
        return
    if len(ticks) > 2 and 0 < 10 * min(ticks) <= max(ticks) and np.median(ticks) < 0.4 * (min(ticks) + max(ticks)):
        axes.set_xscale("log")
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    if len(ticks) <= MOST_TICKS:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])


def _scale_figures(axes: Axes, means: pd.Series, metric: str) -> None:
    """Latencies span decades. An interval may reach past what is possible, and the axis does not follow it there."""
    if metric.startswith("latency_ms") and 0 < 20 * means.min() <= means.max():
        axes.set(yscale="log", ylim=(means.min() / 2, means.max() * 2))
        axes.yaxis.set_major_formatter("{x:g}")
        return
    low, high = axes.get_ylim()
    high = min(high, 102) if describe(metric).unit == "%" else high
    axes.set_ylim(max(low, -0.02 * high), high)
