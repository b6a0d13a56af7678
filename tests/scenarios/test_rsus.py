from pathlib import Path

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

import cosim
from cosim.traffic.session import open_traffic
from radio.scene import Footprints
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.maps.frame import Frame
from scenarios.maps.load import load_map
from scenarios.rsus import place_rsus
from scenarios.schema import MapSpec, RsuSpec
from scenarios.siting import coverage, pilot, presence
from scenarios.siting.sight import Walls
from scenarios.sumo_programs import run_program


def town(buildings=()):
    return CityMap(
        source="osm",
        origin="town.osm",
        checksum="",
        report="",
        sumo_file=Path(),
        bounds_m=(-500, -500, 500, 500),
        buildings=Footprints(np.array(buildings, object), np.full(len(buildings), 18.0)),
        foliage=Footprints(),
        roads=np.empty(0, object),
        road_draw=np.empty(0),
        junctions_xy_m=np.empty((0, 2)),
        frame=Frame.around(41.9, 12.5),
    )


def placed(spec, city, warm_up_s=120, duration_s=300):
    scenario = cosim.Scenario(
        map={"generated": True}, rsus=spec, duration_s=duration_s, traffic={"warm_up_s": warm_up_s}
    )
    return place_rsus(scenario, city)


def sites(city, warm_up_s=120, duration_s=300, **spec):
    return placed(RsuSpec(**spec), city, warm_up_s, duration_s).xyz_m[:, :2].tolist()


def blocked(eye, targets, outlines):
    lines = shapely.linestrings([[eye, target] for target in targets])
    return np.isin(np.arange(len(targets)), shapely.STRtree(outlines).query(lines, "intersects")[0])


@pytest.fixture(scope="module")
def city():
    return load_map(MapSpec(generated=True))


def highways(folder, routes, settings="", types=("road", "road")):
    """Two straight roads of 2 km without junctions: `south` at y = 0, and `north` at y = 1000."""
    nodes = "".join(f'<node id="{x}_{y}" x="{x}" y="{y}"/>' for x in (0, 2000) for y in (0, 1000))
    edges = "".join(
        f'<edge id="{name}" from="0_{y}" to="2000_{y}" speed="20" type="{kind}"/>'
        for name, y, kind in zip(("south", "north"), (0, 1000), types, strict=True)
    )
    files = {
        "n.xml": f"<nodes>{nodes}</nodes>",
        "e.xml": f"<edges>{edges}</edges>",
        "t.xml": '<types><type id="road"/><type id="road_tunnel"/></types>',
        "cars.rou.xml": f"<routes>{routes}</routes>",
        "s.sumocfg": f'<configuration><net-file value="net.xml"/><route-files value="cars.rou.xml"/>{settings}'
        "</configuration>",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    run_program("netconvert", "-n", "n.xml", "-e", "e.xml", "-t", "t.xml", "-o", "net.xml", folder=folder, subject="")
    return load_map(MapSpec(file=folder / "s.sumocfg", buildings=False))


def flow(road, begin, end, period=5):
    return f'<flow id="{road}" from="{road}" to="{road}" begin="{begin}" end="{end}" period="{period}"/>'


def roads_of(chosen):
    return [{0: "south", 1000: "north"}[round(y_m / 20) * 20] for _, y_m in chosen]


def chosen(traffic, places, buildings=(), given=()):
    """The order in which places are taken, for traffic of (x, y, share)."""
    table = np.array(traffic, float)
    arrays = np.array(places, float), np.array(given, float).reshape(-1, 2)
    order = coverage.covering_sites(town(buildings), presence.Presence(table[:, :2], table[:, 2]), *arrays)
    return [places.index(tuple(place)) for place in order]


def test_sight_lines_agree_with_shapely(city):
    rng = np.random.default_rng(1)
    outlines = city.buildings.outlines.copy()
    outlines[::2] = shapely.reverse(outlines[::2])
    walls, seen = Walls(outlines), 0
    for eye in rng.permutation(city.junctions_xy_m)[:25]:
        targets = eye + rng.uniform(-120, 120, (200, 2))
        assert (walls.in_sight(eye, targets) != blocked(eye, targets, outlines)).all()
        seen += walls.in_sight(eye, targets).sum()
    assert seen > 300


def test_traffic_behind_a_wall_or_out_of_reach_does_not_count():
    places = [(-200, 0), (200, 0)]
    assert chosen([(-200, 40, 2), (200, 40, 1)], places) == [0, 1]
    assert chosen([(-200, 40, 2), (200, 40, 1)], places, [shapely.box(-300, 10, -100, 30)]) == [1, 0]
    assert chosen([(-200, 130, 200), (200, 80, 1)], places) == [1, 0]


def test_traffic_that_is_heard_already_does_not_count():
    traffic, places = [(0, 0, 100), (0, -400, 1)], [(0, -40), (0, 45), (0, -390)]
    assert chosen(traffic, places) == [0, 2, 1]
    assert chosen(traffic, places, given=[(30, 0)])[0] == 2


def test_a_place_that_relays_reach_counts_for_less():
    """At 150 m from an RSU, traffic counts for half."""
    places = [(150, 0), (-400, 0)]
    assert chosen([(150, 0, 1.9), (-400, 0, 1)], places, given=[(0, 0)]) == [1, 0]
    assert chosen([(150, 0, 2.1), (-400, 0, 1)], places, given=[(0, 0)]) == [0, 1]


@pytest.mark.parametrize("seed", [None, 3])
def test_sites_are_distinct_outdoors_beside_a_road_and_nested(city, seed):
    many = sites(city, count=300, site_seed=seed)
    assert len(set(map(tuple, many))) == 300
    assert not shapely.STRtree(city.buildings.outlines).query(shapely.points(many), "intersects").size
    assert shapely.distance(shapely.points(many), shapely.MultiLineString(list(city.roads))).max() < 20
    for count in (0, 1, 2, 3, 8):
        assert sites(city, count=count, site_seed=seed) == many[:count]


def test_sites_are_spread_and_see_more_of_a_real_run_than_random_ones(city):
    with open_traffic(cosim.Scenario(map={"generated": True}, seed=5), city) as traffic:
        points = np.vstack([traffic.step().xy_m for _ in range(60)][::6])

    def seen(eye):
        return (np.hypot(*(points - eye).T) <= 90) & ~blocked(eye, points, city.buildings.outlines)

    random = [sites(city, site_seed=seed) for seed in range(6)]
    assert len({str(drawn) for drawn in random}) == 6
    best, *others = (np.any([seen(eye) for eye in eyes], axis=0).sum() for eyes in (sites(city), *random))
    assert best > max(others)
    assert min(seen(eye).mean() for eye in sites(city, count=6)) > 0.01
    assert pdist(sites(city)).min() > 200


@pytest.mark.parametrize(
    ("routes", "settings", "warm_up_s", "road"),
    [
        (flow("south", 0, 900, 20) + flow("north", 0, 900), "", 120, "north"),
        (flow("south", 0, 900, 20) + flow("north", 900, 9000), "", 120, "south"),
        (flow("south", 0, 900) + flow("north", 900, 9000, 20), "", 1200, "north"),
        (flow("south", 0, 3000) + flow("north", 3000, 9000, 20), '<begin value="1:00:00"/>', 120, "north"),
        (flow("north", 0, 900), '<step-length value="0.4"/>', 100.1, "north"),
        (flow("north", 2000, 9000), "", 120, "north"),
        ('<trip id="t" depart="100" from="north" to="north"/>', "", 120, "north"),
        (
            '<flow id="p" from="south" to="south" end="60" number="9"><stop edge="south" endPos="90" duration="999" '
            'parking="true"/></flow>' + flow("north", 0, 900, 60),
            "",
            120,
            "north",
        ),
    ],
    ids=["busier", "too late", "warm-up", "begin", "odd times", "late start", "one trip", "parked"],
)
def test_a_sumo_scenario_is_sited_by_its_own_traffic_after_the_warm_up(tmp_path, routes, settings, warm_up_s, road):
    assert roads_of(sites(highways(tmp_path, routes, settings), warm_up_s, count=1)) == [road]


def test_a_long_run_is_sited_by_all_of_its_traffic(tmp_path):
    city = highways(tmp_path, flow("south", 0, 420) + flow("north", 420, 9000), "")
    assert [roads_of(sites(city, 120, duration_s, count=1)) for duration_s in (10, 1500)] == [["south"], ["north"]]


def test_no_site_is_in_a_tunnel(tmp_path):
    city = highways(tmp_path, flow("south", 0, 900, 60) + flow("north", 0, 900), types=("road", "road_tunnel"))
    assert roads_of(sites(city, count=5) + sites(city, count=5, site_seed=1)) == ["south"] * 10
    with pytest.raises(InputError, match=r"rsus\.count: 200 RSUs .* has 10\d; .* rsus\.sites"):
        sites(city, count=200)


def test_a_pilot_that_is_killed_is_reported_and_not_cached(tmp_path, monkeypatch):
    city = highways(tmp_path, flow("north", 0, 800))
    with monkeypatch.context() as patch:
        patch.setattr(pilot, "command", lambda *_: ["sh", "-c", "kill -9 $$"])
        with pytest.raises(OSError, match="status -9"):
            sites(city, count=1)
    assert roads_of(sites(city, count=1)) == ["north"]


def test_without_traffic_the_roads_decide(tmp_path):
    assert pdist(sites(highways(tmp_path, ""), count=6)).min() > 250


def test_extra_sites_continue_from_the_given_ones(city):
    by_count = sites(city, count=5)
    given = [{"x_m": x_m, "y_m": y_m, "load": 0} for x_m, y_m in by_count[:2]]
    given[0]["id"] = "rsu3"
    rsus = placed(RsuSpec(sites=given, extra=3, load=0.7), city)
    assert rsus.xyz_m[:, :2].tolist() == by_count
    assert rsus.ids == ("rsu3", "rsu1", "rsu2", "rsu4", "rsu5")
    assert rsus.load.tolist() == [0, 0, 0.7, 0.7, 0.7]
    drawn = sites(city, sites=given, extra=3, site_seed=1)
    assert drawn[:2] == by_count[:2] and drawn[2:] != by_count[2:]


@pytest.mark.parametrize(
    ("rsus", "message"),
    [
        ({"extra": 1}, "give sites, or use count"),
        ({"extra": 1, "count": 2}, "give sites, or use count"),
        ({"extra": 1000, "sites": [{"x_m": 0, "y_m": 0}]}, "1,001 RSUs"),
    ],
)
def test_extra_is_refused_where_it_makes_no_sense(rsus, message):
    with pytest.raises(InputError, match=message):
        cosim.load_scenario("demo", {"rsus": rsus})


def test_an_event_names_an_extra_rsu_in_a_run_and_in_its_replay(tmp_path):
    settings = {"rsus.sites": [{"x_m": 0, "y_m": 0}], "rsus.extra": 1, "duration_s": 3, "traffic.warm_up_s": 5}
    settings |= {"agents": ["one-hop"], "decision.latency": 1, "events": [{"time_s": 1, "rsu": "rsu1", "load": 0.9}]}
    cosim.run(cosim.load_scenario("demo", settings), out=tmp_path / "run", save=["snapshots"])
    (saved,) = (tmp_path / "run").glob("snapshots*")
    assert [round(snapshot.rsu_capacity_mbps[1]) for _, snapshot in cosim.read_snapshots(saved)] == [500, 100, 100]
    assert cosim.load_scenario(saved).rsus.ids == ("rsu0", "rsu1")
    with pytest.raises(InputError, match=r"rsus\.extra cannot change saved snapshots"):
        cosim.load_scenario(saved, {"rsus.extra": 2})


def test_traffic_and_sites_are_found_once_and_a_damaged_cache_is_mended(city, tmp_path, monkeypatch):
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path))
    first = sites(city, count=3)
    with monkeypatch.context() as patch:
        patch.delattr(presence, "steady_presence")
        assert sites(city, count=2) == first[:2]
        patch.delattr(coverage, "covering_sites")
        assert sites(city, warm_up_s=7, count=3) == first
    for path in tmp_path.glob("sites/*"):
        path.write_bytes(path.read_bytes()[:-40])
    assert sites(city, count=3) == first


def test_sites_keep_their_own_values_and_inherit_the_rest():
    given = [{"lat": 41.901, "lon": 12.5, "load": 0}, {"id": "mast", "x_m": 0, "y_m": -7, "height_m": 30}]
    rsus = placed(RsuSpec(sites=given, load=0.7, max_capacity_mbps=200), town())
    assert rsus.ids == ("rsu0", "mast")
    assert rsus.xyz_m == pytest.approx(np.array([[0, 111.07, 5], [0, -7, 30]]), abs=0.01)  # 111.07 km a degree at 42°
    assert rsus.load.tolist() == [0, 0.7]
    assert rsus.max_capacity_mbps.tolist() == [200, 200]


@pytest.mark.parametrize("spec", [{"count": 0}, {"sites": []}])
def test_no_rsus(spec):
    rsus = placed(RsuSpec(**spec), town())
    assert (rsus.ids, rsus.xyz_m.shape, rsus.load.shape) == ((), (0, 3), (0,))


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"lat": 12.5, "lon": 41.9}, "swapped: write lat = 41.9, lon = 12.5"),
        ({"lat": 48.1, "lon": 11.6}, "far outside the map; move it"),
        ({"lat": 0, "lon": 102.5}, "far outside the map; move it"),
        ({"x_m": 2000, "y_m": 0}, "x_m from -500 to 500"),
    ],
)
def test_a_distant_site_is_refused(site, message):
    with pytest.raises(InputError, match=message):
        sites(town(), sites=[site])


@pytest.mark.parametrize(("height_m", "warnings"), [(5, 1), (20, 0)])
def test_a_site_under_a_roof_is_pointed_out(caplog, height_m, warnings):
    sites(town(buildings=[shapely.box(-5, -5, 5, 5)]), sites=[{"x_m": 0, "y_m": 0}], height_m=height_m)
    assert caplog.text.count("rsu0 stands inside a building") == warnings
