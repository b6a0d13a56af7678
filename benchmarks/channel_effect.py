"""How far the choice of channel moves connectivity and the agents' ranking on the four districts.

    python -m benchmarks.channel_effect

Every channel runs the same few instants of the same traffic, as many as Sionna RT can afford. The quick channels also
run ten times as many, which shows how much those few can be trusted. It needs COSIM_TEST_DATA.
"""

import argparse
from collections.abc import Iterable

import pandas as pd

import cosim
from benchmarks.channel_reference import DISTRICTS, map_spec
from radio.catalogue import CHANNELS

AGENTS = ["one-hop", "shortest-hop", "gine", "greedy", "anytime"]
STEP_S = 20  # far enough apart for the vehicles to be in other streets
TIE = 0.005  # of connectivity


def measure(channel: str, district: str, steps: int) -> dict[str, float]:
    """Run a shipped district on frozen links, with decisions that take no time, so that only the channel counts."""
    settings = {"radio.channel": channel, "step_s": STEP_S, "duration_s": steps * STEP_S, "decision.latency": 0}
    settings["radio.update_s"] = STEP_S
    scenario = cosim.load_scenario(district, settings | {"agents": AGENTS, "map.file": str(map_spec(district).file)})
    result = cosim.run(scenario)
    connectivity = {name: figures["connectivity"] for name, figures in result.summary["agents"].items()}
    return connectivity | {"links": result.steps.links.sum() / result.steps.cavs.sum()}


def ranking(connectivity: "pd.Series[float]") -> str:
    ordered = connectivity.sort_values(ascending=False, kind="stable")
    signs = [" > " if gap > TIE else " ≈ " for gap in -ordered.diff().iloc[1:]]
    return "".join(f"{name}{sign}" for name, sign in zip(ordered.index, [*signs, ""], strict=True))


def print_table(channels: Iterable[str], steps: int) -> None:
    heads = ["District", "Channel", "Links per CAV", *AGENTS, "Ranking"]
    print(f"\nConnectivity (%) over {steps} steps, {STEP_S} s apart\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for district in [name for name, (_, centre) in DISTRICTS.items() if centre]:
        for channel in channels:
            row = pd.Series(measure(channel, district, steps))
            figures = [f"{row['links']:.1f}", *(f"{100 * row[name]:.1f}" for name in AGENTS), ranking(row[AGENTS])]
            print(f"| {district} | `{channel}` | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("channels", nargs="*", default=list(CHANNELS))
    parser.add_argument("--steps", type=int, default=5)
    options = parser.parse_args()
    print_table(options.channels, options.steps)
    print_table([name for name in options.channels if name not in ("sionna", "hybrid")], 10 * options.steps)


if __name__ == "__main__":
    main()
