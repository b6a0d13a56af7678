"""The whole step against bare libsumo, and the Gymnasium environment against the plain loop."""

import time
from statistics import median

import cosim
from benchmarks.common import DISTRICTS, district, print_table
from benchmarks.traffic import bare_step_ms
from scenarios.maps.load import load_map

STEPS = 600
SEEDS = (1, 2, 3)
REPEATS = 3
BUSY = {"traffic.vehicles": 300, "traffic.cav_share": 1 / 3, "agents": ["greedy"], "duration_s": STEPS}


def gym_step_ms(scenario):
    agent = cosim.make_agent("greedy")
    with cosim.RelayEnv(scenario) as env:
        env.reset(seed=scenario.seed)
        env.step(env.action_for(agent.decide(env.snapshot).next_hop))
        start = time.perf_counter()
        for _ in range(STEPS):
            env.step(env.action_for(agent.decide(env.snapshot).next_hop))
        return 1e3 * (time.perf_counter() - start) / STEPS


def measure(name, seed):
    scenario = district(name, BUSY | {"seed": seed})
    city = load_map(scenario.map)
    # The three take turns and each counts its quickest, since a shared machine only ever adds time.
    turns = [
        (bare_step_ms(scenario, city, STEPS, time.perf_counter), cosim.run(scenario, city), gym_step_ms(scenario))
        for _ in range(REPEATS)
    ]
    bares, results, gyms = zip(*turns, strict=True)
    bare, result = min(bares), min(results, key=lambda result: result.summary["wall_s"]["loop"])
    ms = {part: 1e3 * wall_s / STEPS for part, wall_s in result.summary["wall_s"].items()}
    ratios = {"ratio": ms["loop"] / bare, "gym": ms["loop"] / min(gyms)}
    return ms | ratios | {"bare": bare, "cavs": result.steps["cavs"].mean()}


def row(name):
    runs = [measure(name, seed) for seed in SEEDS]
    mid = {key: median(run[key] for run in runs) for key in runs[0]}
    parts = " + ".join(f"{mid[part]:.2f}" for part in ("traffic", "radio", "agents", "referee"))
    speed = [f"**{mid['ratio']:.2f}×**", f"{1e3 / mid['loop']:.0f}×", f"{mid['gym']:.0%}"]
    return [name, f"{mid['cavs']:.0f}", f"{mid['bare']:.2f}", f"{mid['loop']:.2f}", parts, *speed]


if __name__ == "__main__":
    headings = ["District", "CAVs", "Bare libsumo, ms", "Whole step, ms", "Traffic + radio + agent + referee, ms"]
    headings += ["Step ÷ bare (target 3×)", "Against real time", "Gymnasium's pace (target 80%)"]
    print_table(headings, map(row, DISTRICTS))
