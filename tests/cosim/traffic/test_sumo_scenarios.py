import math
import os
import re

import numpy as np
import pytest

from cosim.traffic.session import TrafficError, open_traffic
from scenarios.errors import InputError
from scenarios.maps.bundle import pack_map, unpack_map
from scenarios.maps.load import load_map
from scenarios.schema import Scenario
from scenarios.sumo_programs import run_program
from tests.scenarios.maps.towns import HOUSE, car, sumo_scenario

both_interfaces = pytest.mark.parametrize("interface", ["libsumo", "traci"])


def opened(config, step_s=1, **traffic):
    scenario = Scenario(map={"file": config}, step_s=step_s, traffic={"warm_up_s": 5} | traffic)
    return open_traffic(scenario, load_map(scenario.map))


def steps(config, count, **keys):
    with opened(config, **keys) as traffic:
        return [traffic.step() for _ in range(count)]


def test_vehicles_have_centres_headings_and_their_own_sizes(tmp_path):
    first, now = steps(sumo_scenario(tmp_path, car("up", edges="north") + car("across")), 2)
    assert (first.time_s, now.time_s, now.ids) == (-1, 0, ("across", "up"))
    # SUMO's first step inserts them, and they drive for the other four.
    assert now.xy_m[0] == pytest.approx([2 + 40, 0])
    assert now.xy_m[1, 0] == pytest.approx(1000)
    assert now.heading_rad == pytest.approx([0, math.pi / 2])
    assert (now.speed_mps.tolist(), now.size_m.tolist()) == ([10, 10], [[4, 2, 1.6]] * 2)


@pytest.mark.parametrize(("own_step_s", "step_s"), [(0.1, 1), (1, 0.25), (0.3, 1), (2, 1)])
def test_a_scenario_keeps_its_step_and_begin_time_and_outlives_its_end(tmp_path, own_step_s, step_s):
    options = f'<begin value="21600"/><end value="21602"/><step-length value="{own_step_s}"/>'
    config = sumo_scenario(tmp_path, car("a", 21600), options=options, net="road.net.xml.gz")
    x_m = [vehicles.xy_m[0, 0] for vehicles in steps(config, 8, step_s=step_s)]
    assert x_m[1] == pytest.approx(2 + 10 * (5 - own_step_s))
    assert np.diff(x_m) == pytest.approx(10 * step_s)


def test_order_is_that_of_arrival_even_within_a_step(tmp_path):
    config = sumo_scenario(tmp_path, car("z", 0) + car("m", 11) + car("a", 15))
    assert [vehicles.ids for vehicles in steps(config, 3, step_s=10)] == [(), ("z",), ("z", "m", "a")]


@both_interfaces
def test_parked_vehicles_and_pedestrians_are_not_on_the_road(tmp_path, interface):
    walker = '<person id="p" depart="0"><walk edges="north"/></person>'
    parker = car("parker", stop='<stop lane="east_0" endPos="100" duration="20" parking="true"/>')
    bus = '<vType id="bus" vClass="bus"/><vehicle id="bus" type="bus" depart="0" line="1"><route edges="north"/>'
    bus += '<stop lane="north_0" endPos="40" duration="100"/></vehicle>'
    seen = steps(sumo_scenario(tmp_path, walker + parker + bus), 40, interface=interface)
    assert [seen[k].ids for k in (0, 18, 39)] == [("bus", "parker"), ("bus",), ("bus", "parker")]
    assert (seen[18].speed_mps.tolist(), seen[18].size_m[:, 0].tolist()) == ([0], [12])


def test_trains_and_ships_are_left_out_but_trams_and_bicycles_are_not(tmp_path):
    routes = "".join(
        f'<vType id="{kind}" vClass="{kind}" length="5"/><vehicle id="{kind}" type="{kind}" depart="0" '
        f'departPos="{50 + 200 * k}"><route edges="east"/></vehicle>'
        for k, kind in enumerate(["subway", "ship", "tram", "bicycle"])
    )
    with opened(sumo_scenario(tmp_path, routes)) as traffic:
        assert traffic.step().ids == ("bicycle", "tram")
        assert traffic.sumo.api.vehicle.getIDCount() == 4


def test_keys_that_a_scenario_overrules_are_pointed_out(tmp_path, caplog):
    assert steps(sumo_scenario(tmp_path), 1, vehicles=50)[0].ids == ("a",)
    assert "traffic.vehicles has no effect" in caplog.text


@both_interfaces
def test_a_scenario_is_never_written_into(tmp_path, monkeypatch, capfd, interface):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "loop.xml").write_text(
        f'<additional><inductionLoop id="l" lane="east_0" pos="9" file="{tmp_path}/loop.out"/>{HOUSE}</additional>'
    )
    (tmp_path / "edges.txt").write_text("edge:east")
    (tmp_path / "trips.out").write_text("an earlier result")
    outputs = '<tripinfo value="trips.out"/><log value="log.out"/><verbose value="true"/>'
    outputs += f'<device.rerouting.output value="{tmp_path}/weights.out"/><device.ssm.probability value="1"/>'
    additional = '<edgeData id="e" file="edges.out" edgesFile="edges.txt"/><include href="parts/loop.xml"/>'
    config = sumo_scenario(tmp_path, additional=additional, options=outputs)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    cache = load_map(Scenario(map={"file": config}).map).sumo_file.parent
    cached = set(cache.iterdir())
    assert steps(config, 3, interface=interface)[-1].ids == ("a",)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert set(cache.iterdir()) == cached
    assert capfd.readouterr().out == ""


def test_polygons_in_metres_and_in_degrees(tmp_path):
    lawn = '<poly id="l" type="leisure.park" shape="0,0 9,0 9,9"/>'
    city = load_map(Scenario(map={"file": sumo_scenario(tmp_path, additional=HOUSE + lawn)}).map)
    assert (city.buildings.outlines[0].bounds, city.buildings.height_m.tolist()) == ((20, 30, 40, 40), [9])
    with pytest.raises(InputError, match="no projection"):
        city.to_xy_m(0, 9)

    # UTM zone 32 has its false origin of 500 km east at latitude 0 and longitude 9.
    house = '<poly id="g" type="building.yes" geo="1" shape="9,0 9.0001,0 9.0001,0.0001 9,0.0001"/>'
    config = sumo_scenario(tmp_path, additional=house)
    net = tmp_path / "road.net.xml"
    utm = net.read_text().replace('projParameter="!"', 'projParameter="+proj=utm +zone=32 +ellps=WGS84"')
    net.write_text(utm.replace('netOffset="0.00,0.00"', 'netOffset="-499900,50"'))
    city = load_map(Scenario(map={"file": config}).map)
    assert city.buildings.outlines[0].bounds == pytest.approx((100, 50, 111.13, 61.05), abs=0.01)


@both_interfaces
def test_a_projection_by_its_code_runs_whatever_proj_lib_says(tmp_path, monkeypatch, interface):
    monkeypatch.setenv("PROJ_LIB", "/no/such/folder")
    config, net = sumo_scenario(tmp_path), tmp_path / "road.net.xml"
    net.write_text(net.read_text().replace('projParameter="!"', 'projParameter="EPSG:25832"'))
    assert steps(config, 1, interface=interface)[0].ids == ("a",)
    assert os.environ["PROJ_LIB"] == "/no/such/folder"


def test_an_edge_with_a_tunnel_parameter_is_below_ground(tmp_path):
    config, net = sumo_scenario(tmp_path, car("a") + car("b", edges="north")), tmp_path / "road.net.xml"
    before, tag, north = net.read_text().partition('<edge id="north"')
    net.write_text(before + tag + north.replace("</edge>", '<param key="tunnel" value="yes"/></edge>'))
    assert steps(config, 1)[0].in_tunnel.tolist() == [False, True]


@both_interfaces
def test_roads_and_vehicles_have_the_heights_of_the_net(tmp_path, interface):
    config, net = sumo_scenario(tmp_path, car("a") + car("b", edges="north")), tmp_path / "road.net.xml"
    assert load_map(Scenario(map={"file": config}).map).road_xyz_m.shape == (0, 3)
    net.write_text(re.sub(r'(<lane id="east_0".*shape=")(\S+) (\S+?)"', r'\1\2,100 \3,120"', net.read_text()))
    x_m, y_m, z_m = unpack_map(pack_map(load_map(Scenario(map={"file": config}).map))).road_xyz_m.T
    ramp = z_m > 0
    assert np.diff(x_m[ramp]) == pytest.approx(5, abs=0.1)
    assert z_m[ramp] == pytest.approx(100 + x_m[ramp] / 50, abs=0.1)
    assert y_m[~ramp].max() > 100
    with opened(config, interface=interface) as traffic:
        ids = traffic.step().ids
        bumper_x_m = traffic.sumo.motion(ids).bumper_xy_m[0, 0]
        assert traffic.sumo.height_m(ids) == pytest.approx([100 + bumper_x_m / 50, 0], abs=0.1)


@pytest.mark.parametrize("kind", ["tram", "bicycle"])
def test_tunnels_hold_trams_and_bicycles_even_in_their_junctions(tmp_path, kind):
    routes = f'<vType id="k" vClass="{kind}" length="2" maxSpeed="2"/>'
    routes += '<trip id="under" type="k" depart="0" departPos="-12" from="in" to="out"/>'
    config = sumo_scenario(tmp_path, routes + car("a"))
    (tmp_path / "n.xml").write_text(
        '<nodes><node id="p" x="0" y="90"/><node id="q" x="90" y="90"/><node id="r" x="90" y="190"/></nodes>'
    )
    edge = f'<edge id="{{}}" from="{{}}" to="{{}}" allow="{kind}"><param key="tunnel" value="yes"/></edge>'
    (tmp_path / "e.xml").write_text(f"<edges>{edge.format('in', 'p', 'q')}{edge.format('out', 'q', 'r')}</edges>")
    options = ("-s", "road.net.xml", "-n", "n.xml", "-e", "e.xml", "-o", "road.net.xml")
    run_program("netconvert", *options, folder=tmp_path, subject="tunnel")
    roads = set()
    with opened(config) as traffic:
        for _ in range(12):
            assert traffic.step().in_tunnel.tolist() == [False, True]
            roads.add(traffic.sumo.api.vehicle.getRoadID("under"))
    assert roads == {"in", ":q_0", "out"}


def test_an_edited_route_file_is_noticed(tmp_path):
    assert steps(sumo_scenario(tmp_path), 1)[0].ids == ("a",)
    routes = tmp_path / "cars.rou.xml"
    routes.write_text(routes.read_text().replace('id="a"', 'id="b"'))
    assert steps(tmp_path / "road.sumocfg", 1)[0].ids == ("b",)


@both_interfaces
def test_sumos_own_error_is_shown_once(tmp_path, capfd, interface):
    with pytest.raises(InputError, match=r"road\.sumocfg.*'nowhere'.*not known"):
        steps(sumo_scenario(tmp_path, car("a", edges="nowhere")), 1, interface=interface)
    assert capfd.readouterr() == ("", "")


@both_interfaces
def test_an_error_late_in_the_routes_stops_the_run_with_sumos_words(tmp_path, interface):
    config = sumo_scenario(tmp_path, car("a") + car("b", 8, edges="north east"))
    with pytest.raises(TrafficError, match="'b' has no valid route"):
        steps(config, 10, interface=interface)


def test_faults_in_a_scenario(tmp_path):
    with pytest.raises(InputError, match="shorten the warm-up"):
        steps(sumo_scenario(tmp_path), 1, warm_up_s=120)
    with pytest.raises(InputError, match="no-such-option"):
        steps(sumo_scenario(tmp_path, options='<no-such-option value="1"/>'), 1)
    with pytest.raises(InputError, match="mesosim"):
        steps(sumo_scenario(tmp_path, options='<mesosim value="true"/>'), 1)
    with (tmp_path / "cars.rou.xml").open("wb") as sparse:
        sparse.truncate(2_000_000_001)
    with pytest.raises(InputError, match=r"cars\.rou\.xml: it is larger than the limit"):
        steps(tmp_path / "road.sumocfg", 1)
    (tmp_path / "cars.rou.xml").unlink()
    with pytest.raises(InputError, match=r"cars\.rou\.xml, which does not exist"):
        steps(tmp_path / "road.sumocfg", 1)


@both_interfaces
def test_a_limited_vehicle_brakes_and_later_resumes(tmp_path, interface):
    with opened(sumo_scenario(tmp_path), interface=interface) as traffic:
        traffic.step()
        traffic.limit_speed("a", 2)
        traffic.limit_speed("left long ago", 2)
        assert [traffic.step().speed_mps[0] for _ in range(3)] == pytest.approx([5.5, 2, 2])  # at 4.5 m/s²
        assert traffic.allowed_speed_mps(["a"]).tolist() == [10]
        traffic.limit_speed("a", None)
        assert [traffic.step().speed_mps[0] for _ in range(4)] == pytest.approx([4.6, 7.2, 9.8, 10])
        traffic.limit_speed("a", 50)
        assert traffic.step().speed_mps[0] == 10
        traffic.paint("a", (1, 2, 3))
        assert traffic.sumo.api.vehicle.getColor("a") == (1, 2, 3, 255)


def test_erlangen_runs_as_it_is(test_data):
    vehicles = steps(test_data / "sumo" / "erlangen" / "erlangen.sumo.cfg", 2, warm_up_s=59)[-1]
    assert vehicles.ids == tuple(f"flow0.{k}" for k in range(20))  # one every 3 s
