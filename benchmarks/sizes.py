"""Each agent and each quick channel in the loop, on generated cities of one density: a district, and 25 times that."""

import cosim
from agents.catalogue import AGENTS
from benchmarks.common import print_table

STEPS = 5
SIDES_KM = (1, 5)


def run(side_km, overrides):
    area = side_km**2
    settings = {"map.size_m": 1000 * side_km, "traffic.vehicles": 200 * area, "rsus.count": 2 * area}
    settings |= {"traffic.cav_share": 0.4, "traffic.warm_up_s": 30, "duration_s": STEPS}
    return cosim.run(cosim.load_scenario("demo", settings | overrides))


def agents(side_km):
    """With no latency in the loop, no agent skips a snapshot; its wall time is taken all the same."""
    for name in AGENTS:
        result = run(side_km, {"agents": [name], "decision.latency": 0})
        share = result.summary["agents"][name]["share_of_bound"]
        yield f"`{name}`", f"{step_ms(result, 'agents')} ({share:.1%} of the ceiling)"


def channels(side_km):
    for name in ("gemv2", "3gpp", "canyon"):
        yield f"`{name}`", step_ms(run(side_km, {"agents": ["greedy"], "radio.channel": name}), "radio")


def step_ms(result, part):
    return f"{1e3 * result.summary['wall_s'][part] / STEPS:,.2f}"


if __name__ == "__main__":
    small, large = (dict([*agents(side_km), *channels(side_km)]) for side_km in SIDES_KM)
    headings = ("ms a step", "About 80 CAVs, 2 RSUs", "About 2,000 CAVs, 50 RSUs")
    print_table(headings, [(name, small[name], large[name]) for name in small])
