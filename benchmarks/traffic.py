"""Traffic and maps, in the parts `hour`, `speed`, `maps` and `imports`; name some, or get all."""

import os
import tempfile
import time

import numpy as np
import psutil

import cosim
from benchmarks.common import DISTRICTS, data_folder, district, print_table, run_parts
from cosim.traffic.session import open_traffic
from scenarios.maps.load import load_map

HOUR_S = 3600
STEPS = 600
STANDING_MPS = 0.1
OTHER_MAPS = ("maps/raw/esquilino.osm.pbf", "maps/raw/helsinki.osm.pbf", "maps/raw/berlin.osm.gz")
SUMO_SCENARIO = "sumo/erlangen/erlangen.sumo.cfg"


def scenario_on(name, overrides):
    if name in DISTRICTS:
        return district(name, overrides)
    return cosim.load_scenario("demo" if name == "generated" else data_folder() / name, overrides)


def label(name):
    return name.rpartition("/")[2].partition(".")[0]


def hour_row(name, target):
    scenario = scenario_on(name, {"traffic.vehicles": target})
    counts, speeds_mps, standing, left, stuck = [], [], [], 0, 0
    with open_traffic(scenario, load_map(scenario.map)) as traffic:
        before = traffic.step()
        for _ in range(HOUR_S):
            now = traffic.step()
            gone = ~np.isin(before.keys, now.keys)
            left += gone.sum()
            stuck += (before.speed_mps[gone] < STANDING_MPS).sum()
            counts.append(len(now))
            speeds_mps.append(now.speed_mps.mean())
            standing.append((now.speed_mps < STANDING_MPS).mean())
            before = now
    kmh = 3.6 * np.reshape(speeds_mps, (6, -1)).mean(axis=1)
    return (
        *(label(name), target, f"{min(counts)} to {max(counts)}", f"{kmh[0]:.0f}, {kmh[-1]:.0f}"),
        *(f"{np.mean(standing):.0%}", f"{sum(counts) / left:.0f}", f"{stuck / left:.1%}"),
    )


def hour():
    runs = [(name, target) for name in DISTRICTS for target in (150, 300, 600)]
    runs += [(name, 300) for name in (*OTHER_MAPS, "generated")]
    headings = ("Map", "Target", "Count (to be within 10%)", "km/h in the first and last 10 min", "Standing")
    print_table((*headings, "Mean trip, s", "Left from a standstill"), [hour_row(*run) for run in runs])


def bare_step_s(traffic, clock):
    """SUMO's step and a position read per vehicle, on our traffic. Starting new trips is off the clock."""
    api = traffic.sumo.api
    traffic.fleet.top_up()
    start = clock()
    api.simulationStep()
    for vehicle in api.vehicle.getIDList():
        api.vehicle.getPosition(vehicle)
    return clock() - start


def bare_step_ms(scenario, city, steps=STEPS, clock=time.thread_time):
    with open_traffic(scenario, city) as traffic:
        return 1e3 * sum(bare_step_s(traffic, clock) for _ in range(steps)) / steps


def speed_row(name, turn=20):
    """The two take turns on one simulation, so that both meet the same traffic and the same noise."""
    scenario, clock = scenario_on(name, {"traffic.vehicles": 300}), time.thread_time
    city, start, bare_s, our_s = load_map(scenario.map), clock(), 0, 0
    with open_traffic(scenario, city) as traffic:
        open_s = clock() - start
        for _ in range(STEPS // turn):
            bare_s += sum(bare_step_s(traffic, clock) for _ in range(turn))
            traffic.step()  # catches up with those who came and went
            start = clock()
            for _ in range(turn):
                traffic.step()
            our_s += clock() - start
    return name, f"{1e3 * bare_s / STEPS:.2f}", f"{1e3 * our_s / STEPS:.2f}", f"{our_s / bare_s:.2f}", f"{open_s:.2f}"


def speed():
    headings = (
        "300 vehicles in",
        "Bare libsumo step, ms",
        "Our step, ms",
        "Ratio (target 1.3)",
        "Start and warm-up, s",
    )
    print_table(headings, map(speed_row, DISTRICTS))
    scenario = scenario_on(DISTRICTS[0], {"traffic.vehicles": 150})
    resident_mb = []
    with open_traffic(scenario, load_map(scenario.map)) as traffic:
        for steps in (1000, 9000):
            for _ in range(steps):
                traffic.step()
            resident_mb.append(f"{psutil.Process().memory_info().rss / 1e6:.1f}")
    print_table(("Memory after 1,000 steps, MB", "After 10,000 (to be flat)"), [resident_mb])


def maps():
    names = (*DISTRICTS, *OTHER_MAPS, SUMO_SCENARIO)
    print_table(("Map", "Report"), [(label(name), load_map(scenario_on(name, {}).map).report) for name in names])


def import_row(size_m):
    spec = scenario_on("generated", {"map.size_m": size_m}).map
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        city = load_map(spec)
        seconds.append(f"{time.perf_counter() - start:.2f}")
    return f"{size_m / 1000:g} km", f"{len(city.buildings):,}", *seconds


def imports():
    with tempfile.TemporaryDirectory() as os.environ["COSIM_CACHE"]:
        import_row(200)  # loads the libraries
        rows = [import_row(size_m) for size_m in (1000, 5000)]
    del os.environ["COSIM_CACHE"]
    print_table(("Generated square", "Buildings", "Generate and import, s", "From the cache, s"), rows)


if __name__ == "__main__":
    run_parts(hour, speed, maps, imports)
