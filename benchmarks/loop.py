"""The whole step against bare libsumo, and the Gymnasium environment against the plain loop."""

import time
from statistics import median

import cosim
from benchmarks.common import DISTRICTS, district, print_table
from benchmarks.traffic import bare_step_ms
from scenarios.maps.load import load_map

STEPS = 600
SEEDS = (1, 2, 3)
REPEATS = 2
UPDATE_S = {"moving": 0.1, "frozen": 1}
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


def turn(scenario, city):
    bare = bare_step_ms(scenario, city, STEPS, time.perf_counter)
    ms = {part: 1e3 * wall_s / STEPS for part, wall_s in cosim.run(scenario, city).summary["wall_s"].items()}
    return ms | {"bare": bare, "ratio": ms["loop"] / bare, "gym": ms["loop"] / gym_step_ms(scenario)}


def row(name, links):
    scenarios = [district(name, BUSY | {"seed": seed, "radio.update_s": UPDATE_S[links]}) for seed in SEEDS]
    city = load_map(scenarios[0].map)
    turns = [turn(scenario, city) for _ in range(REPEATS) for scenario in scenarios]
    mid = {key: median(one[key] for one in turns) for key in turns[0]}
    parts = " + ".join(f"{mid[part]:.2f}" for part in ("traffic", "radio", "agents", "referee"))
    speed = [f"**{mid['ratio']:.2f}×**", f"{1e3 / mid['loop']:.0f}×", f"{mid['gym']:.0%}"]
    return [links, name, f"{mid['bare']:.2f}", f"{mid['loop']:.2f}", parts, *speed]


if __name__ == "__main__":
    headings = ["Links", "District", "Bare libsumo, ms", "Whole step, ms", "Traffic + radio + agent + referee, ms"]
    headings += ["Step ÷ bare (target 5× moving, 2× frozen)", "Against real time", "Gymnasium's pace"]
    print_table(headings, [row(name, links) for links in UPDATE_S for name in DISTRICTS])
