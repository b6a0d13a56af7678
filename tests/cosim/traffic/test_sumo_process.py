import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from cosim.traffic import sumo
from cosim.traffic.session import TrafficError, open_traffic
from scenarios.errors import InputError
from scenarios.maps.load import load_map
from scenarios.schema import Scenario
from tests.scenarios.maps.towns import car, sumo_scenario

ROOT = Path(__file__).parents[3]
DRIVE = """
import sys
from cosim.traffic.session import open_traffic
from scenarios.errors import InputError
from scenarios.maps.load import load_map
from scenarios.schema import Scenario

scenario = Scenario(map={"file": sys.argv[1]}, traffic={"warm_up_s": 5, "interface": sys.argv[2]}, rsus={"count": 1})
with open_traffic(scenario, load_map(scenario.map), gui="gui" in sys.argv) as traffic:
    print(traffic.step().ids, flush=True)
    sys.stdin.read()
"""
NESTED = """
import multiprocessing, sys
from tests.cosim.traffic.test_sumo_process import opened

def drive():
    with opened(sys.argv[1], "libsumo"), opened(sys.argv[1], sys.argv[2]) as inner:
        print(inner.step().ids, flush=True)

print("started", flush=True)
drive()
worker = multiprocessing.get_context("fork").Process(target=drive, daemon=True)
worker.start()
worker.join()
"""
# Each of these waits for ever to open a named pipe.
STUCK = {
    "netconvert": "run_program('netconvert', '-s', fifo, folder=fifo.parent, subject='')",
    "traci": "start_sumo(['-c', str(fifo)], False, False, None).__enter__()",
    "pipes": "sumo._LIBSUMO.acquire(); start_sumo(['-c', str(fifo)], True, False, None).__enter__()",
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return sumo_scenario(tmp_path_factory.mktemp("road"))


def opened(config, interface="traci", gui=False):
    scenario = Scenario(map={"file": config}, traffic={"warm_up_s": 5, "interface": interface}, rsus={"count": 1})
    return open_traffic(scenario, load_map(scenario.map), gui)


def sumos(parent=None):
    return [child for child in psutil.Process(parent).children() if child.name().startswith("sumo")]


def assert_gone(process):
    deadline = time.monotonic() + 5
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
                pytest.fail("it outlived its parent")
            time.sleep(0.01)


def on_a_display(*line):
    return [shutil.which("xvfb-run") or pytest.skip("xvfb-run is not installed"), "-a", *line]


def test_sumo_stops_listening_once_we_are_connected(config):
    with opened(config):
        assert [found.status for found in sumos()[0].net_connections()] == [psutil.CONN_ESTABLISHED]


@pytest.mark.parametrize("name", ["Doe, Jane", "my%20cache"])
def test_a_path_that_sumo_would_misread_is_refused(config, tmp_path, monkeypatch, name):
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / name))
    with pytest.raises(InputError, match="COSIM_CACHE"), opened(config):
        pass


def test_a_killed_sumo_is_reported(config):
    with opened(config) as traffic, pytest.raises(TrafficError, match="status -9"):
        sumos()[0].kill()
        [traffic.step() for _ in range(3)]
    assert not sumos()


def test_ctrl_c_ends_even_a_frozen_sumo(config):
    with pytest.raises(KeyboardInterrupt), opened(config):
        sumos()[0].suspend()
        raise KeyboardInterrupt
    assert not sumos()


def test_sumo_ends_with_a_terminated_run(config):
    line = [sys.executable, "-c", DRIVE, config, "traci"]
    with subprocess.Popen(line, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        (child,) = sumos(run.pid)
        run.send_signal(signal.SIGTERM)
    assert_gone(child)


def test_a_second_simulation_gives_the_same_traffic_and_opens_no_socket():
    scenario = Scenario(map={"generated": True, "size_m": 400}, traffic={"vehicles": 30, "warm_up_s": 10})
    city, before = load_map(scenario.map), psutil.Process().children()
    with open_traffic(scenario, city) as first, open_traffic(scenario, city) as second:
        (child,) = set(psutil.Process().children()) - set(before)
        assert child.net_connections("all") == []
        for _ in range(40):
            here, there = first.step(), second.step()
            assert (here.ids, here.xy_m.tolist()) == (there.ids, there.xy_m.tolist())
        assert second.sumo.height_m(there.ids).tolist() == [0] * len(there.ids)
    assert not child.is_running()


def test_a_second_simulation_reports_its_faults(config, tmp_path, capfd):
    with opened(config, "libsumo"):
        with pytest.raises(InputError, match=r"'nowhere'.*not known"):
            opened(sumo_scenario(tmp_path, car("a", edges="nowhere")), "libsumo").__enter__()
        with pytest.raises(TrafficError, match="status -9"), opened(config, "libsumo") as traffic:
            max(psutil.Process().children(), key=psutil.Process.create_time).kill()
            [traffic.step() for _ in range(2)]
    assert capfd.readouterr() == ("", "")


def test_a_second_simulation_needs_no_main_guard_and_runs_in_a_daemon(config, tmp_path):
    (tmp_path / "script.py").write_text(NESTED)
    line = [sys.executable, tmp_path / "script.py", config, "libsumo"]
    output = subprocess.check_output(line, env=os.environ | {"PYTHONPATH": str(ROOT)}, text=True)
    assert output.split() == ["started", "('a',)", "('a',)"]


@pytest.mark.parametrize("interface", ["libsumo", "traci"])
def test_a_child_outlives_the_thread_that_opened_it(config, interface):
    with opened(config, "libsumo"), ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            traffic = pool.submit(stack.enter_context, opened(config, interface)).result()
        time.sleep(0.1)
        assert [traffic.step().ids for _ in range(2)] == [("a",)] * 2


@pytest.mark.parametrize("delay_s", [0, 1])
@pytest.mark.parametrize("kind", STUCK)
def test_no_child_survives_a_kill_during_its_start(tmp_path, kind, delay_s):
    os.mkfifo(tmp_path / "fifo")
    script = "import pathlib, sys; from cosim.traffic import sumo; from cosim.traffic.sumo import start_sumo; "
    script += f"from scenarios.sumo_programs import run_program; fifo = pathlib.Path(sys.argv[1]); {STUCK[kind]}"
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "fifo"], cwd=ROOT) as run:
        while not (children := psutil.Process(run.pid).children()):
            assert run.poll() is None
            time.sleep(0.002)
        time.sleep(delay_s)
        assert children[0].status() != psutil.STATUS_ZOMBIE
        run.kill()
    assert_gone(children[0])


@pytest.mark.parametrize("window", [False, True])
def test_a_stale_sumo_home_is_ignored_and_stdout_stays_clean(config, monkeypatch, window):
    monkeypatch.setenv("SUMO_HOME", "/no/such/folder")
    line = [sys.executable, "-c", DRIVE, config, "libsumo"]
    if window:
        line = on_a_display(*line, "gui")
    assert subprocess.run(line, cwd=ROOT, input=b"", stdout=subprocess.PIPE, check=True).stdout == b"('a',)\n"


def test_a_window_does_not_keep_sumos_warnings_to_itself(tmp_path):
    config = sumo_scenario(tmp_path, car("a") + car("b", 2, "north") + car("late", 1), options='<end value="2"/>')
    line = on_a_display(sys.executable, "-c", DRIVE, config, "libsumo", "gui")
    output = subprocess.check_output(line, cwd=ROOT, input="", stderr=subprocess.STDOUT, text=True)
    assert "ignoring 'late'!\"." in output


def test_a_run_in_a_window_gives_the_same_steps(tmp_path):
    line = [sys.executable, "run_scenario.py", "demo", "--agents=greedy", "--duration=5", "--latency=1"]
    line += ["--set=map.size_m=400", "--set=traffic.vehicles=30", "--set=traffic.warm_up_s=10"]
    subprocess.run(on_a_display(*line, "--gui", "--out", tmp_path / "shown"), cwd=ROOT, check=True)
    subprocess.run([*line, "--out", tmp_path / "plain"], cwd=ROOT, check=True)
    assert (tmp_path / "shown" / "steps.csv").read_text() == (tmp_path / "plain" / "steps.csv").read_text()


def test_a_window_needs_a_working_display(config, monkeypatch):
    monkeypatch.setenv("DISPLAY", "not a display")
    with pytest.raises(TrafficError, match=r"sumo-gui could not start.*display"), opened(config, gui=True):
        pass


@pytest.mark.parametrize("interface", ["libsumo", "traci"])
def test_missing_system_libraries_are_named(config, monkeypatch, interface):
    loader = "echo 'sumo: error while loading shared libraries: libGL.so.1' >&2; exit 127"
    monkeypatch.setattr(sumo, "command", lambda *_: ["sh", "-c", loader])
    monkeypatch.setitem(sys.modules, "libsumo", None)
    with pytest.raises(TrafficError, match="apt-get install libgl1"), opened(config, interface):
        pass
