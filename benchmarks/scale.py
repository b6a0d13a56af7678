"""A generated city at constant density, at a tenth of the size and in full: `gemv2` and `anytime`, 120 s."""

import json
import math
import os
import tempfile
from pathlib import Path

import cosim
from benchmarks.common import COSIM, print_table, timed_process
from benchmarks.traffic import bare_step_ms
from scenarios.maps.load import load_map

STEPS = 120


def measure(share, scratch):
    settings = {"map.size_m": round(5000 * math.sqrt(share)), "traffic.vehicles": round(5000 * share)}
    settings |= {"traffic.cav_share": 0.4, "rsus.count": round(50 * share)}
    command = [
        COSIM,
        "run",
        "demo",
        "--agents",
        "anytime",
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]
    first, again = scratch / f"first{share}", scratch / f"again{share}"
    _, first_mb = timed_process(*command, "--duration", 1, "--out", first)
    whole_s, peak_mb = timed_process(*command, "--duration", STEPS, "--out", again)
    first_s, wall_s = (json.loads((out / "summary.json").read_text())["wall_s"] for out in (first, again))
    scenario = cosim.load_scenario("demo", settings)
    return {
        "Vehicles": settings["traffic.vehicles"],
        "First set-up, with the map, s": first_s["setup"],
        "Later set-up, with the traffic's warm-up, s": wall_s["setup"],
        "Step, ms": 1e3 * wall_s["loop"] / STEPS,
        **{f"… of which {part}": 1e3 * wall_s[part] / STEPS for part in ("traffic", "radio", "agents", "referee")},
        "Bare libsumo step, for comparison, ms": bare_step_ms(scenario, load_map(scenario.map), STEPS),
        "Times real time (target 10)": STEPS / wall_s["loop"],
        "Whole command, s": whole_s,
        "Peak MB (target 2,000)": peak_mb,
        "Peak MB while building the map": first_mb,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COSIM_CACHE"] = folder
        timed_process(COSIM, "run", "demo", "--agents", "anytime", "--duration", 1, "--out", f"{folder}/compile")
        small, large = (measure(share, Path(folder)) for share in (0.1, 1))
    rows = [[key, f"{small[key]:,.1f}", f"{large[key]:,.1f}", f"{large[key] / small[key]:.1f}"] for key in small]
    print_table(
        ["", "1.6 × 1.6 km, 5 RSUs", "5 × 5 km, 50 RSUs", "Ratio"], [[c.removesuffix(".0") for c in r] for r in rows]
    )
