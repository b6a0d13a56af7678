import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from cosim.traffic import sumo
from cosim.traffic.session import TrafficError, open_traffic
from scenarios.errors import InputError
from scenarios.maps.load import load_map
from scenarios.schema import Scenario
from tests.scenarios.maps.towns import sumo_scenario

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


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return sumo_scenario(tmp_path_factory.mktemp("road"))


def opened(config, interface="traci", gui=False):
    scenario = Scenario(map={"file": config}, traffic={"warm_up_s": 5, "interface": interface}, rsus={"count": 1})
    return open_traffic(scenario, load_map(scenario.map), gui)


def sumos(parent=None):
    return [child for child in psutil.Process(parent).children() if child.name().startswith("sumo")]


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
    _, alive = psutil.wait_procs([child], timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.parametrize("window", [False, True])
def test_a_stale_sumo_home_is_ignored_and_stdout_stays_clean(config, monkeypatch, window):
    monkeypatch.setenv("SUMO_HOME", "/no/such/folder")
    line = [sys.executable, "-c", DRIVE, config, "libsumo"]
    if window:
        line = on_a_display(*line, "gui")
    assert subprocess.run(line, cwd=ROOT, input=b"", stdout=subprocess.PIPE, check=True).stdout == b"('a',)\n"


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
