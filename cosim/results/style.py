"""One look for every plot: colours that stay with an agent, and print-ready type and lines."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from scenarios.files import atomic

# Okabe and Ito's colours, and Paul Tol's muted ones: both sets were designed for colour-blind readers.
_SHIPPED = {
    "one-hop": "#999999",
    "shortest-hop": "#882255",
    "greedy": "#E69F00",
    "milp": "#D55E00",
    "gine": "#009E73",
    "gine-repair": "#56B4E9",
    "gp-milp": "#CC79A7",
    "anytime": "#0072B2",
}
_OTHERS = ("#332288", "#117733", "#999933", "#AA4499", "#44AA99", "#CC6677", "#663333", "#DDCC77")
INK = "#222222"

_RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "figure.constrained_layout.use": True,
}


def colours(agents: Iterable[str]) -> dict[str, str]:
    """Return each agent's colour. Users' agents get theirs from their name, moving on only to avoid a clash."""
    names = list(agents)
    chosen = {name: _SHIPPED[name] for name in names if name in _SHIPPED}
    for name in sorted(set(names) - set(chosen)):
        first = zlib.crc32(name.encode()) % len(_OTHERS)
        ring = _OTHERS[first:] + _OTHERS[:first]
        chosen[name] = next((colour for colour in ring if colour not in chosen.values()), ring[0])
    return {name: chosen[name] for name in names}


def literal(text: str) -> str:
    """Keep Matplotlib from reading users' text as a formula, or from hiding a label that starts with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


@contextmanager
def figure(width_in: float = 7.0, height_in: float = 3.6) -> Iterator[Figure]:
    """Yield an empty figure, to be drawn within the block, leaving Matplotlib's global settings alone."""
    with mpl.rc_context(_RC):
        yield Figure(figsize=(width_in, height_in))


def save(plot: Figure, path: Path) -> None:
    """Write a figure in the format of the path's suffix."""
    with atomic(path) as partial, mpl.rc_context({"pdf.fonttype": 42}):
        plot.savefig(partial, dpi=200)
