"""How results move with a setting: `python -m benchmarks.effects step|medium`. Latencies are fixed, so it repeats."""

from pathlib import Path

import pandas as pd

import cosim
from benchmarks.common import DISTRICTS, district, print_table, run_parts

REPEATABLE = {"agent.anytime.effort": 20}


def mean_table(overrides, seeds, file=None):
    """Each agent's figures, averaged over the four districts and the seeds."""
    scenarios = [district(name, overrides | REPEATABLE | {"seed": seed}, file) for name in DISTRICTS for seed in seeds]
    return pd.concat(cosim.run(scenario).table() for scenario in scenarios).groupby("agent", sort=False).mean()


def step():
    latencies_ms = (1, 30, 300)
    agents = {f"after-{ms}": {"use": "anytime", "latency": ms, "effort": 20} for ms in latencies_ms}
    rows = []
    for step_s in (1, 0.5, 0.2, 0.1):
        table = mean_table({"step_s": step_s, "duration_s": 120, "agents": list(agents), "agent": agents}, (1, 2))
        ceiling = (table["connectivity"] / table["share_of_bound"]).iloc[0]
        shares = (f"{share:.1%}" for share in (ceiling, *table["connectivity"]))
        rows.append([step_s, *shares, f"{table['route_changes_per_cav_min'].iloc[0]:.1f}"])
    print_table(["`step_s`", "Ceiling", *(f"{ms} ms" for ms in latencies_ms), "Route changes per CAV-minute"], rows)


def medium():
    example = Path(__file__).parents[1] / "examples" / "sidelink.toml"
    media = {"ideal": {"radio.medium": "ideal"}}
    media |= {f"shared, K = {count}": {"radio.subchannels": count} for count in (1, 2, 5, 10, 20, 50)}
    rows = []
    for name, overrides in media.items():
        served = mean_table(overrides | {"duration_s": 60, "decision.latency": 1}, (1, 2), example)["connectivity"]
        gain = served.drop("one-hop").max() - served["one-hop"]
        rows.append([name, *(f"{share:.1%}" for share in served), f"{100 * gain:+.1f}"])
    print_table(["Medium", *(f"`{agent}`" for agent in served.index), "Best relaying gain, points"], rows)


if __name__ == "__main__":
    run_parts(step, medium)
