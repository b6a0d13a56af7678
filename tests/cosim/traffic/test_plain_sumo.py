"""A scenario gives the vehicles, times and speeds of plain `sumo` with the same seed."""

import gzip
from contextlib import ExitStack
from itertools import islice
from xml.etree import ElementTree

import pytest

from cosim.traffic.session import open_traffic
from scenarios.maps.load import load_map
from scenarios.schema import Scenario
from scenarios.sumo_programs import run_program

WARM_UP_S, STEPS, SEED = 10, 60, 7
TRIP = 'from="A0B0" to="C1C2"'
ROUTE = '<route id="r" edges="A0B0 B0C0 C0C1 C1C2"/>'
BUSY = f'<flow id="f" period="4" {TRIP}/>'
CLOSURE = '<interval begin="0" end="99"><closingReroute id="B0C0"/></interval>'
REROUTED = f'{ROUTE}<flow id="f" period="4" route="r"/>'
CASES = {  # the routes, the options, and additional elements
    "number up to the end": (f'<flow id="f" begin="0" number="50" {TRIP}/>', {"end": 200}, ""),
    "number without any end": ('<flow id="f" number="9000" from="A0B0" to="A0B0"/>', {}, ""),
    "number with its own end": (f'<flow id="f" begin="5" end="40" number="9" {TRIP}/>', {"end": 200}, ""),
    "period": (BUSY, {"end": 200}, ""),
    "per hour": (f'<flow id="f" vehsPerHour="900" {TRIP}/>', {}, ""),
    "probability": (f'<flow id="f" probability="0.3" {TRIP}/>', {"end": 200}, ""),
    "poisson": (f'<flow id="f" period="exp(0.3)" {TRIP} departLane="random" departSpeed="random"/>', {}, ""),
    "begin": (f'<flow id="f" number="50" {TRIP}/>', {"begin": "6:00:00", "end": "6:03:00"}, ""),
    "begin amid a flow": (f'<flow id="f" begin="0" number="90" {TRIP}/>', {"begin": 100, "end": 300}, ""),
    "short steps": (BUSY, {"step-length": 0.2, "step-method.ballistic": True, "lateral-resolution": 0.8}, ""),
    "scaled up": (BUSY, {"scale": 1.7, "max-depart-delay": 2}, ""),
    "scaled down": (BUSY, {"scale": 0.5, "random-depart-offset": 5}, ""),
    "trips": ("".join(f'<trip id="t{k}" depart="{5 * k}" {TRIP} via="B0B1"/>' for k in range(9)), {}, ""),
    "distributions": (
        '<vTypeDistribution id="d"><vType id="a" maxSpeed="6"/><vType id="b" vClass="truck"/></vTypeDistribution>'
        '<routeDistribution id="r"><route edges="A0B0 B0C0"/><route edges="A1B1 B1B2"/></routeDistribution>'
        '<flow id="f" period="3" type="d" route="r"/>',
        {},
        "",
    ),
    "stops": (
        f'<flow id="f" period="15" {TRIP}><stop busStop="s" duration="9"/></flow>',
        {},
        '<busStop id="s" lane="B0C0_0" startPos="20" endPos="60"/>',
    ),
    "rerouter": (REROUTED, {}, f'<rerouter id="x" edges="A0B0" probability="0.5">{CLOSURE}</rerouter>'),
    "included rerouter": (REROUTED, {}, '<rerouter id="x" edges="A0B0"><include href="closure.xml"/></rerouter>'),
    "speed sign with a file": (BUSY, {}, '<variableSpeedSign id="v" lanes="A0B0_0" file="speeds.xml"/>'),
    "calibrator": (
        "",
        {},
        f'{ROUTE}<calibrator id="c" edge="A0B0" pos="9" output="c.out">'
        '<flow begin="0" end="99" vehsPerHour="900" speed="9" route="r"/></calibrator>'
        '<vehicle id="v" depart="0" route="r"/>',
    ),
    "devices and outputs": (
        BUSY,
        {"device.rerouting.probability": 0.5, "device.rerouting.period": 5, "tripinfo-output": "t.out"},
        "",
    ),
    "saved state": (BUSY, {"load-state": "state.xml.gz", "begin": 30}, ""),
    "replay": ("", {"device.fcd-replay.files": "recorded.xml.gz"}, ""),
    "an end within the run": (f'<flow id="f" number="9" {TRIP}/>', {"end": 30}, ""),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A grid of streets with traffic lights, and the files that the cases name."""
    folder = tmp_path_factory.mktemp("grid")
    grid = ("--grid", "--grid.number=3", "--grid.length=150", "--tls.set=B0,B1", "-o", "grid.net.xml")
    run_program("netgenerate", *grid, folder=folder, subject="grid")
    (folder / "closure.xml").write_text(f"<additional>{CLOSURE}</additional>")
    (folder / "speeds.xml").write_text('<vss><step time="20" speed="3"/></vss>')
    (folder / "first.rou.xml").write_text(f"<routes>{BUSY}</routes>")
    outputs = ("--save-state.times=30", "--save-state.files=state.xml.gz", "--fcd-output=recorded.xml.gz")
    run_program("sumo", "-n", "grid.net.xml", "-r", "first.rou.xml", "--end=90", *outputs, folder=folder, subject="")
    return folder


def plain_speeds(config):
    """Return the vehicles' speeds at the end of each second, from the end of the warm-up on."""
    options = (f"--seed={SEED}", "--fcd-output=fcd.xml.gz", "--precision=6")
    # An end time changes only flows by number. Without one, SUMO drives for a day.
    end = ["--end=99"] * ("<end" not in config.read_text() and "number" not in config.stem)
    run_program("sumo", "-c", config, *options, *end, folder=config.parent, subject="plain")
    with gzip.open(config.with_name("fcd.xml.gz")) as file:
        elements = (element for _, element in ElementTree.iterparse(file) if element.tag == "timestep")
        moments = list(islice(elements, 400))
    per_s = round(1 / (float(moments[1].get("time")) - float(moments[0].get("time"))))
    seconds = moments[WARM_UP_S * per_s - 1 :: per_s][:STEPS]
    return [{vehicle.get("id"): float(vehicle.get("speed")) for vehicle in moment} for moment in seconds]


@pytest.mark.parametrize(
    ("case", "interface"),
    [(case, "libsumo") for case in CASES]
    + [(case, way) for case in ("poisson", "an end within the run") for way in ("traci", "pipes")],
)
def test_the_same_vehicles_at_the_same_times(folder, case, interface):
    routes, options, additional = CASES[case]
    (folder / "case.rou.xml").write_text(f"<routes>{routes}</routes>")
    (folder / "case.add.xml").write_text(f"<additional>{additional}</additional>")
    options = {"net-file": "grid.net.xml", "route-files": "case.rou.xml", "additional-files": "case.add.xml"} | options
    config = folder / f"{case}.sumocfg"
    elements = "".join(f'<{name} value="{value}"/>' for name, value in options.items())
    config.write_text(f"<configuration>{elements}</configuration>")
    traffic = {"warm_up_s": WARM_UP_S, "interface": interface.replace("pipes", "libsumo")}
    scenario = Scenario(map={"file": config, "buildings": False}, seed=SEED, traffic=traffic)
    with ExitStack() as stack:
        for _ in range(1 + (interface == "pipes")):
            traffic = stack.enter_context(open_traffic(scenario, load_map(scenario.map)))
        ours = [traffic.step() for _ in range(STEPS + 1)][1:]
    expected = plain_speeds(config)
    assert any(expected) and ours[-1].ids
    for vehicles, speeds_mps in zip(ours, expected, strict=False):  # plain SUMO stops at its end time
        assert dict(zip(vehicles.ids, vehicles.speed_mps, strict=True)) == pytest.approx(speeds_mps, abs=1e-5)
