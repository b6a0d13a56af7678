"""Links between the steps, on cases worked by hand and driven by SUMO. SUMO's step is 1 s, as is the run's."""

import numpy as np
import pandas as pd
import pytest
import shapely

import cosim
from cosim.traffic.session import open_traffic
from scenarios.maps.load import load_map
from scenarios.sumo_programs import run_program
from tests.cosim.staging import FirstLink, tiny

TYPES = """<vType id="car" length="4" width="2" height="1.5" maxSpeed="10" speedDev="0" sigma="0"/>
<vType id="bus" length="12" width="2.5" height="3" maxSpeed="10" speedDev="0" sigma="0"/>"""


def scenario(folder, roads, vehicles, building=None, own_step_s=1, **overrides):
    """Time 0 is SUMO's first step, in which vehicles stand at their `departPos`. A road is a line of x,y[,z] points."""
    ends = {f"{name}{k}": shape.split()[k].split(",") for name, shape in roads.items() for k in (0, -1)}
    nodes = "".join(f'<node id="{n}" x="{at[0]}" y="{at[1]}" z="{(*at, 0)[2]}"/>' for n, at in ends.items())
    edges = "".join(
        f'<edge id="{name}" from="{name}0" to="{name}-1" speed="20" spreadType="center" shape="{shape}"/>'
        for name, shape in roads.items()
    )
    (folder / "n.nod.xml").write_text(f"<nodes>{nodes}</nodes>")
    (folder / "n.edg.xml").write_text(f"<edges>{edges}</edges>")
    options = ("-n", "n.nod.xml", "-e", "n.edg.xml", "-o", "n.net.xml", "--offset.disable-normalization")
    run_program("netconvert", *options, folder=folder, subject="the test's net")
    (folder / "r.rou.xml").write_text(f"<routes>{TYPES}{vehicles}</routes>")
    shape = building and " ".join(f"{x},{y}" for x, y in shapely.box(*building).exterior.coords)
    polygon = f'<poly id="house" type="building" fill="1" shape="{shape}"/>' if building else ""
    (folder / "p.poly.xml").write_text(f"<additional>{polygon}</additional>")
    (folder / "s.sumocfg").write_text(
        '<configuration><net-file value="n.net.xml"/><route-files value="r.rou.xml"/>'
        f'<additional-files value="p.poly.xml"/><step-length value="{own_step_s}"/></configuration>'
    )
    settings = {"agents": ["greedy"], "duration_s": 1, "decision.latency": 0, "map.buildings": bool(building)}
    settings |= {"traffic.warm_up_s": 1, "traffic.cav_share": 1, "radio.fading": False}
    return cosim.load_scenario(folder / "s.sumocfg", settings | overrides)


def vehicle(name, road, at_m, kind="car", depart_s=0, more=""):
    start = f'depart="{depart_s}" departPos="{at_m}" departSpeed="10"'
    return f'<vehicle id="{name}" type="{kind}" {start} {more}><route edges="{road}"/></vehicle>'


def standing(name, road, at_m):
    stop = f'<stop lane="{road}_0" endPos="{at_m}" duration="99"/>'
    return f'<vehicle id="{name}" type="car" depart="0" departPos="{at_m}"><route edges="{road}"/>{stop}</vehicle>'


def rsu(x_m, y_m, **more):
    return {"rsus.sites": [{"x_m": x_m, "y_m": y_m, **more}]}


@pytest.mark.parametrize(("update_s", "served"), [(1, 1), (0.1, 0.35), (0.01, 0.345), (0.3, 0.45)])
def test_a_car_that_turns_a_corner_loses_its_link_within_the_step(tmp_path, update_s, served):
    # The centre goes from 3 m before the corner to 7 m after it. The RSU looks along the street, past a wall that hides
    # all more than 1 m into the side street, which the car is from 0.349 s on the parabola that it takes.
    keys = rsu(20, 0) | {"radio.update_s": update_s, "radio.min_snr_db": -5}
    turn = scenario(tmp_path, {"a": "0,0 100,0 100,100"}, vehicle("car", "a", 99), (10, 1, 98, 90), **keys)
    assert cosim.run(turn).steps["served"].tolist() == [pytest.approx(served)]


def test_a_bus_that_passes_between_two_cars_breaks_their_link_for_its_length(tmp_path):
    # The bus's 12 m cross the line from the car to its relay from 0.25 to 1.45 s.
    roads = {"a": "0,0 58,0", "b": "62,0 200,0", "c": "60,-100 60,100"}
    vehicles = standing("far", "a", 32) + standing("near", "b", 30) + vehicle("bus", "c", 97.5, "bus")
    keys = rsu(150, 0) | {"duration_s": 3, "radio.min_snr_db": 2}
    result = cosim.run(scenario(tmp_path, roads, vehicles, **keys), agents={"it": (it := ViaNear())})
    assert it.links == [True, False, True]
    far = result.vehicles.set_index(["agent", "id"]).loc["it", "far"]
    assert (far["served_s"], far["longest_outage_s"], far["mean_hops"]) == pytest.approx((1.8, 1.2, 2))


class ViaNear:
    def __init__(self):
        self.links = []

    def decide(self, snapshot):
        if snapshot.time_s < 0:
            return None
        far, near = map(snapshot.cav_ids.index, ("far", "near"))
        self.links.append(near in [link.to for link in snapshot.links_of(far)])
        next_hop = [cosim.NO_HOP] * snapshot.n_cavs
        next_hop[far], next_hop[near] = near, snapshot.n_cavs
        return cosim.Decision(next_hop)


def test_a_cav_that_leaves_mid_step_drives_on_and_one_that_enters_waits_for_the_next_step(tmp_path):
    # The first reaches the end of its road after 0.2 s. Its centre, from x = 96, is behind the wall from 0.55 s.
    vehicles = vehicle("leaves", "a", 98) + vehicle("enters", "a", 60, depart_s=0.5)
    keys = rsu(101.5, -30) | {"duration_s": 2, "traffic.warm_up_s": 1}
    result = cosim.run(scenario(tmp_path, {"a": "0,0 100,0"}, vehicles, (101.5, -20, 150, -5), **keys))
    assert result.steps["cavs"].tolist() == [1, 1]
    assert result.vehicles[["id", "present_s", "served_s"]].values.tolist() == [["leaves", 1, 0.55], ["enters", 1, 1]]


@pytest.mark.parametrize("step_s", [1, 0.5, 3])
def test_vehicles_are_placed_where_a_finer_step_of_sumo_has_them(tmp_path, step_s):
    def places_m(own_step_s):
        (folder := tmp_path / str(own_step_s)).mkdir()
        roads, car = {"a": "0,0 43,0 43,28 80,50 200,50"}, vehicle("car", "a", 10 * own_step_s)
        run = scenario(
            folder, roads, car, own_step_s=own_step_s, step_s=step_s, **{"radio.update_s": 0.1, "traffic.warm_up_s": 3}
        )
        with open_traffic(run, load_map(run.map)) as traffic:
            traffic.step()
            steps, xy_m = [traffic.step()], []
            while steps[-1].time_s < 9:
                steps.append(traffic.step())
                xy_m += [place for motion in traffic.motions(*steps[-2:]) for place in motion.xy_m[:, 0]]
        return np.array(xy_m)

    coarse_m, fine_m = places_m(1), places_m(0.1)
    assert len(coarse_m) == 90
    assert np.linalg.norm(coarse_m - fine_m, axis=1).max() < 0.8  # a straight line would be 3 m off


def test_the_snapshots_do_not_depend_on_the_updates():
    agents = {update_s: FirstLink() for update_s in (1, 0.1, 0.03)}
    results = [cosim.run(tiny(radio__update_s=update_s), agents={"it": it}) for update_s, it in agents.items()]
    for frozen, *moving in zip(*(agent.seen for agent in agents.values()), strict=True):
        assert all(one.link_snr_db.tolist() == frozen.link_snr_db.tolist() for one in moving)
    frozen, coarse, fine = (result.summary["agents"]["greedy"]["share_of_bound"] for result in results)
    assert frozen > 0.99 and max(coarse, fine) < 0.95


@pytest.mark.parametrize(("step_s", "update_s"), [(1, 0.1), (0.1, 0.01), (0.35, 0.035), (60, 0.1)])
def test_the_default_is_a_tenth_of_the_step_and_at_most_a_tenth_of_a_second(step_s, update_s):
    assert tiny(step_s=step_s).radio.update_s == update_s


@pytest.mark.parametrize(
    ("update_s", "message"),
    [
        (0, "greater than 0"),
        (-1, "greater than 0"),
        (1.5, "exceeds step_s"),
        (0.0009, "1,000 updates"),
        (1e-9, "0.001"),
    ],
)
def test_an_impossible_update_is_refused(update_s, message):
    with pytest.raises(cosim.InputError, match=f"radio.update_s: .*{message}"):
        tiny(radio__update_s=update_s)


def links_of(run, folder):
    cosim.run(run, out=folder / "out", save=["links"])
    return pd.read_csv(folder / "out/links.csv.gz").query("time_s == 0").set_index(["from", "to"])


@pytest.mark.parametrize("channel", ["gemv2", "3gpp", "canyon"])
@pytest.mark.parametrize("level_m", [0, -30, 400])
def test_heights_count_in_distances_and_sight_lines_at_any_level(tmp_path, channel, level_m):
    # A viaduct 60 m up passes beside a house of 18 m. A bus stands under it, between the two cars that are on it.
    low, high = level_m, level_m + 60
    roads = {
        "up": f"0,0,{high} 100,0,{high}",
        "under": f"50,-90,{low} 50,30,{low}",
        "behind": f"0,60,{low} 99,60,{low}",
    }
    vehicles = standing("a", "up", 22) + standing("b", "up", 82) + standing("c", "behind", 22)
    vehicles += vehicle("bus", "under", 96, "bus")
    keys = rsu(20, 70) | {"radio.channel": channel, "radio.min_snr_db": -40}
    links = links_of(scenario(tmp_path, roads, vehicles, (10, 20, 40, 35), **keys), tmp_path)
    assert links.loc[("a", "c"), "distance_m"] == pytest.approx(np.hypot(60, 60), abs=0.01)
    assert links.loc[("a", "rsu0"), "distance_m"] == pytest.approx(np.hypot(70, 61.6 - 5), abs=0.01)
    assert [links.loc[pair, "class"] for pair in (("a", "b"), ("a", "c"))] == ["LOS", "LOS"]
    assert ("bus", "c") not in links.index or links.loc[("bus", "c"), "class"] == "NLOSb"


@pytest.mark.parametrize(
    ("roads", "link_class"),
    [
        ({"a": "0,0,0 60,0,8 120,0,0"}, "NLOSb"),
        ({"a": "0,0,0 60,0,1.5 120,0,0"}, "LOS"),  # the antennas are 0.4 + 1.6 m up
        ({"a": "0,0,8 60,0,0 120,0,8"}, "LOS"),
        ({"a": "0,0,0 120,0,12"}, "LOS"),
        ({"a": "0,0,0 120,0,0", "bridge": "20,-40,0 60,0,8 100,40,0"}, "LOS"),
    ],
)
def test_a_crest_blocks_the_line_along_its_road(tmp_path, roads, link_class):
    vehicles = standing("p", "a", 18) + standing("q", "a", 106)
    run = scenario(tmp_path, roads, vehicles, **rsu(0, 30), **{"radio.min_snr_db": -40})
    assert links_of(run, tmp_path).loc[("p", "q"), "class"] == link_class


@pytest.mark.parametrize("step_s", [1, 0.25])
def test_a_step_shorter_than_sumos_shows_no_vehicle_early_and_drops_none(tmp_path, step_s):
    vehicles = vehicle("leaves", "a", 85) + vehicle("enters", "a", 10, depart_s=3)
    keys = rsu(50, 9) | {"duration_s": 5, "feedback": {}}
    result = cosim.run(scenario(tmp_path, {"a": "0,0 100,0"}, vehicles, step_s=step_s, **keys))
    assert result.vehicles[["id", "present_s"]].values.tolist() == [["leaves", 2], ["enters", 2]]
    assert any("commands wait" in warning for warning in result.summary["warnings"]) == (step_s < 1)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"radio__subchannels": 2}, "radio.subchannels"),
        ({"radio__rsu_power_dbm": 20}, "radio.rsu_power_dbm"),
        ({"radio__fading": False, "radio__fading_time_s": 2}, "radio.fading_time_s"),
        ({"agent__milp__latency": 500}, "agent.milp"),
        ({"channel__canyon__depth": 2}, "channel.canyon"),
    ],
)
def test_a_setting_without_effect_is_named_in_the_summary(settings, key):
    (warning,) = cosim.run(tiny(duration_s=1, **settings)).summary["warnings"]
    assert warning.startswith(f"{key} has no effect")
