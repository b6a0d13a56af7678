"""What users wait for: each command from start to end, in a process of its own, and its memory."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.common import COSIM, data_folder, district_map, print_table, timed_process


def first_step_s(*command):
    """Return the time until a run reports that it stands at time 0."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    elapsed_s = next(time.perf_counter() - start for line in process.stderr if line.startswith("0/"))
    process.communicate()
    return elapsed_s


def rows(scratch):
    outs = (scratch / f"out{number}" for number in count())

    def run(*arguments):
        return COSIM, "run", *arguments, "--out", next(outs)

    def row(what, target, *command):
        wall_s, peak_mb = timed_process(*command)
        return what, f"{wall_s:.1f}", f"{peak_mb:.0f}", target

    porta_pia = ("porta_pia", "--map", district_map("porta_pia"))
    busy = (*porta_pia, "--set", "traffic.vehicles=300", "--set", "traffic.cav_share=0.333", "--agents", "greedy")
    yield row("`cosim run demo`, first time: map and all kernels built", "60 s", *run("demo"))
    yield row("`cosim run demo`, again", "", *run("demo"))
    yield "`cosim --help`", f"{median(timed_process(COSIM, '--help')[0] for _ in range(5)):.2f}", "", "0.5 s"
    yield row("`cosim list`", "", COSIM, "list")
    yield row("`cosim run porta_pia`, all five agents, map imported", "", *run(*porta_pia))
    again_s = median(first_step_s(*run(*porta_pia, "--duration", 1)) for _ in range(3))
    yield "The same again, up to its first step", f"{again_s:.1f}", "", "3 s"
    timed_process(*run(*busy, "--duration", 1))
    yield row("300 vehicles, 100 CAVs, `greedy`, 300 s", "600 MB", *run(*busy))
    yield row("The same for 3,000 s", "flat", *run(*busy, "--duration", 3000))
    saving = run(*busy, "--save", "snapshots,links")
    yield row("The same for 300 s with `--save snapshots,links`", "", *saving)
    yield row("Replaying those snapshots", "", *run(saving[-1] / "snapshots.jsonl.gz"))
    yield row("`cosim report` on that run", "", COSIM, "report", saving[-1])
    for name in ("sparse", "large"):
        path = data_folder() / "snapshots" / f"{name}.jsonl.gz"
        yield row(f"`cosim solve` with `anytime`, {name} snapshots", "", COSIM, "solve", path, "--agent", "anytime")
    for path in ("maps/raw/helsinki.osm.pbf", "sumo/erlangen/erlangen.sumo.cfg"):
        yield row(f"`cosim run {Path(path).name}`, map imported", "", *run(data_folder() / path))
    script = "import cosim; cosim.run(cosim.load_scenario('demo', {'agents': 'one-hop,anytime'})).table()"
    yield row("Python: the demo's table for `one-hop` and `anytime`", "", sys.executable, "-c", script)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {name: f"{folder}/{name}" for name in ("COSIM_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        print_table(["Command", "Seconds", "Peak MB", "Target"], list(rows(Path(folder))))
