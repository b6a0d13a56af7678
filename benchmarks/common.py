"""What the benchmarks share: the outside data, timed processes and Markdown tables."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cosim

DISTRICTS = ("porta_pia", "trastevere", "ostiense", "marconi")
COSIM = str(Path(sys.executable).with_name("cosim"))


def data_folder():
    if "COSIM_TEST_DATA" not in os.environ:
        sys.exit("Set COSIM_TEST_DATA to the folder of test maps and snapshots; see docs/performance.md.")
    return Path(os.environ["COSIM_TEST_DATA"]).resolve()


def district_map(name):
    return data_folder() / "maps" / "rome" / f"{name}.osm.gz"


def district(name, overrides, file=None):
    """A shipped district on the test map, or another scenario file moved there."""
    shipped = cosim.load_scenario(name).map
    place = {"map.file": district_map(name), "map.centre": shipped.centre.model_dump(), "map.size_m": shipped.size_m}
    return cosim.load_scenario(file or name, place | overrides)


def timed_process(*command, env=None):
    """Run a command to its end; return its wall seconds and its peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | (env or {})
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
