"""What a run tells of a SUMO scenario's traffic."""

from contextlib import ExitStack

import pytest

from cosim.traffic.session import open_traffic
from scenarios.errors import InputError
from scenarios.maps.load import load_map
from scenarios.schema import Scenario
from tests.scenarios.maps.towns import car, sumo_scenario

FLOW = '<flow id="f" type="t" from="east" to="east" period="5" departSpeed="10" {}/>'


@pytest.fixture
def told(tmp_path, caplog):
    """Run a scenario on the road, where a car needs 100 s, and return the warnings."""

    def run(routes, options="", duration_s=30, warm_up_s=5, interface="libsumo"):
        traffic = {"warm_up_s": warm_up_s, "interface": interface.replace("pipes", "libsumo")}
        config = sumo_scenario(tmp_path, routes, options=options)
        scenario = Scenario(map={"file": config}, duration_s=duration_s, traffic=traffic)
        with ExitStack() as outer:
            if interface == "pipes":
                outer.enter_context(open_traffic(scenario, load_map(scenario.map)))
            caplog.clear()
            with open_traffic(scenario, load_map(scenario.map)) as traffic:
                for _ in range(duration_s + 2):
                    traffic.step()
            return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]

    return run


@pytest.mark.parametrize("interface", ["libsumo", "pipes", "traci"])
def test_lost_vehicles_are_told_in_one_line(told, capfd, interface):
    unsorted = car("a") + car("b", 9) + car("late", 2)
    unroutable = "".join(f'<trip id="t{k}" depart="{10 + k}" from="north" to="east"/>' for k in range(12))
    (warning,) = told(unsorted + unroutable, '<ignore-route-errors value="true"/>', interface=interface)
    assert "ignoring 'late'!" in warning
    assert "No route for vehicle 't0' found.\" and 11 like it" in warning
    assert capfd.readouterr() == ("", "")


def test_teleports_are_told_and_harmless_warnings_are_not(told):
    blocker = car("a", stop='<stop lane="east_0" endPos="60" duration="99"/>')
    (warning,) = told(blocker + car("b", 3, "east north"), '<time-to-teleport value="5"/>')
    assert "Teleporting vehicle 'b'; waited too long" in warning
    assert told('<vType id="close" tau="0.5"/><trip id="a" type="close" depart="0" from="east" to="east"/>') == []


def test_a_vehicle_at_time_0_is_enough(told):
    assert told(FLOW.format(""), warm_up_s=0) == []
    assert told(car("a", 4), duration_s=99) == []


@pytest.mark.parametrize(
    ("routes", "options", "words"),
    [
        (car("a"), "", "runs out 96 s into the run"),
        (car("a", 50) + car("b", 120), "", "no vehicle was on the road until 46 s into the run"),
        (car("a", 5000), "", "during the run; its traffic starts later"),
        (car("a") + car("b", 130), "", "empty for 20% of the run"),
        (FLOW.format(""), '<end value="100"/>', "outlasts its end time of 100 s by 54 s"),
        (FLOW.format(""), '<seed value="42"/>', "set seed = 42"),
        (FLOW.format(""), '<random value="true"/>', "random has no effect"),
    ],
    ids=range(7),
)
def test_advice_fits_the_cause(told, routes, options, words):
    (warning,) = told(routes, options, duration_s=150)
    assert words in warning


def test_a_flow_that_the_end_time_cuts_off_points_there(told):
    assert "raise its <end> of 10 s" in told(FLOW.format(""), '<end value="10"/>', duration_s=150)[0]


@pytest.mark.parametrize(
    ("routes", "options", "words"),
    [
        (" ", "", "it defines no vehicles; add"),
        (car("a"), '<begin value="60"/>', "no vehicles from its begin time of 60 s on"),
        (car("a"), '<scale value="0"/>', "none of its 1 vehicles depart"),
    ],
    ids=range(3),
)
@pytest.mark.parametrize("warm_up_s", [0, 5])
def test_a_scenario_without_traffic_is_refused_for_its_cause(told, routes, options, words, warm_up_s):
    with pytest.raises(InputError, match=words):
        told(routes, options, warm_up_s=warm_up_s)


def test_whoever_is_left_out_is_counted(told):
    walkers = '<personFlow id="p" begin="0" end="9" number="3"><walk edges="north"/></personFlow>'
    ship = '<vType id="s" vClass="ship"/><trip id="s" type="s" depart="0" from="north" to="north"/>'
    parker = car("parker", stop='<stop lane="east_0" endPos="100" duration="99" parking="true"/>')
    (warning,) = told(walkers + ship + parker + car("a", 3))
    assert warning.endswith("3 persons, 1 vehicles of class ship, 1 vehicles while parked")
    assert (
        "add cars, buses, trams or bicycles"
        in told(ship + '<person id="p" depart="0"><walk edges="east"/></person>')[0]
    )


def test_vehicles_that_find_no_room_are_counted(told):
    blocker = '<trip id="a" depart="0" from="east" to="east"><stop lane="east_0" endPos="7" duration="99"/></trip>'
    (warning,) = told(blocker + car("b", 5) + car("c", 9), '<max-depart-delay value="2"/>')
    assert "discarded 2 vehicles" in warning


def test_a_cached_map_warns_on_every_run(tmp_path, caplog):
    config, net = sumo_scenario(tmp_path), tmp_path / "road.net.xml"
    net.write_text(net.read_text().replace('<edge id="east"', '<edge type="highway.primary" id="east"'))
    scenario = Scenario(map={"file": config}, traffic={"warm_up_s": 5})
    for _ in range(2):
        with open_traffic(scenario, load_map(scenario.map)):
            pass
    assert caplog.text.count("does not say which edges are tunnels") == 2


def test_steady_traffic_keeps_its_jams_to_itself(caplog, capfd):
    scenario = Scenario(map={"generated": True, "size_m": 300}, traffic={"vehicles": 120, "warm_up_s": 600})
    with open_traffic(scenario, load_map(scenario.map)) as traffic:
        assert int(traffic.sumo.api.simulation.getParameter("", "stats.teleports.total")) > 0
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
