import gzip
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

from scenarios.errors import InputError
from scenarios.maps import map_file, osm_file
from scenarios.maps.generate import generate_osm
from scenarios.maps.load import load_map
from scenarios.maps.tags import has_walls, height_m, is_public_road
from scenarios.schema import MapSpec, MapStyle, Place
from tests.scenarios.maps.towns import CENTRE, Town, box, crossroads, degrees, sumo_scenario


def areas_m2(footprints):
    return sorted(round(area) for area in shapely.area(footprints.outlines))


def test_roads_and_buildings_share_a_frame_of_metres_from_the_centre(tmp_path):
    city = crossroads().load(tmp_path)
    assert city.bounds_m == (-200, -200, 200, 200)
    assert city.buildings.outlines[0].bounds == pytest.approx((20, 30, 40, 40), abs=0.02)
    ends = sorted(map(tuple, city.junctions_xy_m.round(1)))
    assert ends == [(-200, 0), (0, -200), (0, 0), (0, 200), (200, 0)]
    lon, lat = degrees(-120, 75)
    assert city.to_xy_m(lat, lon) == pytest.approx((-120, 75), abs=0.02)


def test_buildings_just_outside_the_district_are_kept(tmp_path):
    town = crossroads(house=False)
    town.way(box(250, 20, 260, 30), building="yes")
    town.way(box(400, 20, 420, 30), building="yes")
    assert areas_m2(town.load(tmp_path).buildings) == [100]


def test_a_file_alone_is_taken_whole(tmp_path):
    city = crossroads().load(tmp_path, centre=None, size_m=None)
    assert city.bounds_m == pytest.approx((-300, -300, 300, 300), abs=0.1)


@pytest.mark.parametrize("tags_on", ["relation", "outer way", "both"])
def test_a_courtyard_stays_open(tmp_path, tags_on):
    town = crossroads(house=False)
    outer = town.way(box(10, 10, 60, 60), **{} if tags_on == "relation" else {"building": "yes"})
    members = [("outer", outer), ("inner", town.way(box(20, 20, 50, 50)))]
    town.relation(members, type="multipolygon", **{} if tags_on == "outer way" else {"building": "yes"})
    assert areas_m2(town.load(tmp_path).buildings) == [2500 - 900]


def test_a_multipolygon_of_several_ways_with_a_house_in_its_courtyard(tmp_path):
    town = crossroads(house=False)
    halves = [town.way([(10, 10), corner, (60, 60)]) for corner in ((60, 10), (10, 60))]
    rings = [("inner", town.way(box(20, 20, 50, 50))), ("outer", town.way(box(30, 30, 40, 40)))]
    town.relation([("outer", half) for half in halves] + rings, type="multipolygon", building="yes", height="7")
    town.relation([("outer", halves[0]), ("outer", 999), rings[0]], type="multipolygon", building="yes")
    city = town.load(tmp_path)
    assert areas_m2(city.buildings) == [100, 1600]
    assert city.buildings.height_m.tolist() == [7, 7]
    assert "1 dropped as broken" in city.report


def test_overpass_turbos_untagged_second_copy_of_a_way_is_ignored(tmp_path):
    town = crossroads()
    town.objects += [way.partition("<tag")[0] + "</way>" for way in town.objects]
    city = town.load(tmp_path)
    assert (len(city.junctions_xy_m), areas_m2(city.buildings)) == (5, [200])


def test_an_export_with_out_geom_keeps_its_multipolygons(tmp_path):
    town = crossroads(house=False)
    halves = [town.way([(10, 10), (60, 10), (60, 60)], barrier="wall"), town.way([(10, 10), (10, 60), (60, 60)])]
    members = [("outer", half) for half in halves] + [("inner", town.way(box(20, 20, 50, 50)))]
    town.relation(members, type="multipolygon", building="yes")
    spec = town.spec(tmp_path)
    root = ElementTree.parse(spec.file).getroot()
    places = {node.get("id"): {"lat": node.get("lat"), "lon": node.get("lon")} for node in root.iter("node")}
    for node in root.iter("nd"):
        node.attrib.update(places[node.get("ref")])
    for member in root.iter("member"):
        way = root.find(f"way[@id='{member.get('ref')}']")
        member.extend([ElementTree.Element("nd", places[node.get("ref")]) for node in way.iter("nd")])
    root[:] = [element for element in root if element.find("tag") is not None]
    spec.file.write_bytes(ElementTree.tostring(root))
    assert areas_m2(load_map(spec).buildings) == [2500 - 900]


def test_what_has_no_walls_at_street_level_is_dropped(tmp_path):
    town = crossroads()
    kinds = [{"building": "roof"}, {"location": "underground"}, {"level": "-1"}, {"min_height": "8"}]
    for k, tags in enumerate([*kinds, {"building": "no"}]):
        town.way(box(-100, 10 + 20 * k, -90, 20 + 20 * k), **{"building": "yes"} | tags)
    town.way(box(-50, -50, -45, -45), building="yes", layer="-1")
    city = town.load(tmp_path)
    assert areas_m2(city.buildings) == [25, 200]
    assert "4 dropped as roofs" in city.report


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"tunnel": "yes", "building:levels": "1"}, False),
        ({"level": "-1", "height": "4"}, False),
        ({"level": "-2;-1"}, False),
        ({"level": "-3--1"}, False),
        ({"level": "-0.5"}, False),
        ({"building:levels": "0"}, False),
        ({"building:levels": "-2"}, False),
        ({"layer": "-1", "building:levels:underground": "2"}, False),
        ({"layer": "-1", "building:levels:underground": "2", "building:levels": "4"}, True),
        ({"layer": "-1"}, True),
        ({"level": "-1;0;1"}, True),
        ({"level": "-1-3"}, True),
        ({"level": "ground"}, True),
        ({"tunnel": "building_passage"}, True),
        ({"tunnel": "no"}, True),
    ],
)
def test_which_buildings_are_underground(tags, expected):
    assert has_walls({"building": "yes"} | tags) == expected


def test_buildings_that_are_gone_or_to_come_are_not_there(tmp_path):
    town = crossroads()
    kinds = [{"building": "demolished"}, {"building": "proposed"}, {"building": "Collapsed"}, {"demolished": "yes"}]
    for k, tags in enumerate([*kinds, {"building": "construction"}, {"proposed__building": "hotel"}]):
        town.way(box(-100, 10 + 20 * k, -90, 11 + 21 * k), **{"building": "yes"} | tags)
    city = town.load(tmp_path)
    assert areas_m2(city.buildings) == [50, 60, 200]
    assert "4 dropped as demolished or only planned" in city.report


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"access": "psv"}, False),
        ({"access": "no", "bus": "yes"}, False),
        ({"motor_vehicle": "agricultural"}, False),
        ({"vehicle": "agricultural; forestry"}, False),
        ({"access": "yes", "motorcar": "delivery"}, False),
        ({"motor_vehicle": "destination"}, True),
        ({"motor_vehicle": "delivery;destination"}, True),
        ({"access": "psv", "motorcar": "yes"}, True),
        ({"access": "designated"}, True),
    ],
)
def test_which_roads_are_open_to_cars(tags, expected):
    assert is_public_road({"highway": "residential"} | tags) == expected


@pytest.mark.parametrize(("left_hand", "north_m"), [(False, -1.5), (True, 1.5)])
def test_the_side_that_traffic_keeps_to(tmp_path, left_hand, north_m):
    town = Town()
    town.way([(-290, 50), (290, 50)], highway="residential")
    roads = town.load(tmp_path, buildings=False, left_hand=left_hand).roads
    [eastward] = [road for road in roads if road.coords[0][0] < 0]
    assert eastward.centroid.y == pytest.approx(50 + north_m, abs=0.05)


def test_left_hand_traffic_on_a_generated_map():
    city = load_map(MapSpec(generated=True, size_m=200, left_hand=True))
    assert ElementTree.parse(city.sumo_file).getroot().get("lefthand") == "true"


def test_a_sumo_scenario_cannot_change_sides(tmp_path):
    with pytest.raises(InputError, match=r"--lefthand.*remove map\.left_hand"):
        load_map(MapSpec(file=sumo_scenario(tmp_path), left_hand=True))


def test_a_bow_tie_is_repaired_and_a_deleted_building_is_gone(tmp_path):
    town = crossroads(house=False)
    town.way([(10, 10), (30, 30), (30, 10), (10, 30), (10, 10)], building="yes")
    town.way(box(50, 50, 90, 90), 'action="delete"', building="yes")
    city = town.load(tmp_path)
    assert areas_m2(city.buildings) == [100, 100]
    assert "1 outlines repaired" in city.report


def test_woods_are_foliage_and_missing_heights_are_filled(tmp_path):
    town = crossroads()
    town.way(box(-100, -100, -50, -50), natural="wood")
    city = town.load(tmp_path, building_height_m=25)
    assert (areas_m2(city.foliage), city.foliage.height_m.tolist()) == ([2500], [12])
    assert city.buildings.height_m.tolist() == [25]
    assert "1 given the default height of 25 m" in city.report


@pytest.mark.parametrize(
    ("text", "expected_m"),
    {
        **{"12": 12, "12,5": 12.5, "12.5m": 12.5, " 12 M": 12, "12 metres": 12, "~12": 12, "40'": 12.192},
        **{"40 ft": 12.192, "7'6\"": 2.286, "3;4": 4, "3, 4": 4, "10-12": 12, "3,5;4,5": 4.5},
        **dict.fromkeys(["", "tall", "0", "-5", "nan", "inf", "1e9", "99999"]),
    }.items(),
)
def test_height_spellings(text, expected_m):
    assert height_m({"height": text}) == pytest.approx(expected_m)


def test_levels_stand_in_for_a_height():
    assert height_m({"building:levels": "3;4", "roof:levels": "1", "height": "?"}) == 15


@pytest.mark.parametrize(("tunnel", "pieces"), [("building_passage", 3), ("yes", 1)])
def test_an_archway_opens_a_building_and_a_tunnel_does_not(tmp_path, tunnel, pieces):
    town = Town()
    town.way([(-290, 0), (-20, 0)], highway="residential")
    town.way([(-20, 0), (20, 0)], highway="residential", tunnel=tunnel)
    town.way([(20, 0), (290, 0)], highway="residential")
    town.way(box(-10, -30, 10, 30), building="yes")
    city = town.load(tmp_path)
    assert len(city.buildings) == pieces  # a wing on each side, and a pier between the lanes
    assert not shapely.intersects(city.roads[:, None], city.buildings.outlines).any()
    assert len(city.tunnel_edges) == (2 if tunnel == "yes" else 0)


def test_a_road_breaks_at_a_missing_node(tmp_path):
    town = crossroads()
    town.way([(0, 0), (-50, 50), (-100, 100), (-100, 150), (0, 290)], highway="residential")
    town.missing.add((-100, 100))
    city = town.load(tmp_path)
    assert "1 roads cut at missing nodes" in city.report
    assert shapely.distance(city.roads, shapely.Point(-75, 100)).min() > 40


@pytest.mark.parametrize("left_hand", [False, True])
def test_one_way_streets_turn_restrictions_and_private_roads(tmp_path, left_hand):
    town = Town()
    west = town.way([(-290, 0), (0, 0)], highway="primary", oneway="yes")
    north = town.way([(0, 0), (0, 290)], highway="primary", oneway="yes")
    town.way([(0, 0), (290, 0)], highway="primary", oneway="yes")
    town.way([(0, -290), (0, 0)], highway="primary", oneway="yes")
    town.way([(0, 0), (150, 150)], highway="residential", access="private")
    members = [("from", west), ("via", town.nodes[0, 0]), ("to", north)]
    town.relation(members, type="restriction", restriction="no_left_turn")
    city = town.load(tmp_path, buildings=False, left_hand=left_hand)
    assert "1 roads closed to cars" in city.report
    edges = city.edges
    journeys = np.hstack((edges.start_xy_m[edges.turns[:, 0]], edges.end_xy_m[edges.turns[:, 1]])).round().tolist()
    assert sorted(journeys) == [[-200, 0, 200, 0], [0, -200, 0, 200], [0, -200, 200, 0]]


@pytest.mark.parametrize(
    ("tags", "lanes"), [({"lanes": "4"}, 2), ({"lanes": "0"}, 1), ({"lanes": "50"}, 1), ({"maxspeed": "0"}, 1)]
)
def test_a_typo_neither_drops_nor_swells_a_road(tmp_path, tags, lanes):
    town = Town()
    town.way([(-290, 0), (290, 0)], highway="residential", **tags)
    assert town.load(tmp_path, buildings=False).edges.lanes.tolist() == [lanes] * 2


def test_a_file_saved_on_windows_under_an_odd_name(tmp_path):
    path = tmp_path / "Città vecchia, 2.OSM.GZ"
    path.write_bytes(gzip.compress(crossroads().text().replace("\n", "\r\n").encode("utf-8-sig")))
    assert areas_m2(load_map(MapSpec(file=path)).buildings) == [200]


def test_a_generated_map_stays_one_when_saved_and_read_as_pbf(tmp_path):
    generate_osm(tmp_path / "saved.osm.pbf", CENTRE, 300, MapStyle())
    saved = load_map(MapSpec(file=tmp_path / "saved.osm.pbf", centre=CENTRE, size_m=300))
    direct = load_map(MapSpec(generated=True, centre=CENTRE, size_m=300))
    assert saved.source == direct.source == "generated"
    assert areas_m2(saved.buildings) == areas_m2(direct.buildings)


@pytest.mark.parametrize("name", ["cut.osm", "cut.osm.gz", "cut.osm.pbf"])
def test_a_cut_off_file_is_refused(tmp_path, name):
    generate_osm(tmp_path / name, CENTRE, 100, MapStyle())
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{name}.*cut off"):
        load_map(MapSpec(file=tmp_path / name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("<osm/>", "no OSM nodes"),
        ('<osm><node id="1" lat="95" lon="0"/></osm>', "no place on Earth"),
        ('<osm><node id="1" lat="1" lon="1"/><remark>runtime error: timed out</remark></osm>', "Overpass broke off"),
        ('<osm><node id="1" lat="1" lon="1"/></osm>', "no public road"),
        (
            '<osm><node id="1" lat="1" lon="1"/><node id="2" lat="2" lon="2"/>'
            '<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="trunk"/></way></osm>',
            "limit is 20 km",
        ),
    ],
)
def test_unusable_files(tmp_path, text, message):
    (tmp_path / "bad.osm").write_text(text)
    with pytest.raises(InputError, match=f"bad.osm.*{message}"):
        load_map(MapSpec(file=tmp_path / "bad.osm"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"size_m": 700}, "Lower map.size_m"),
        ({"centre": Place(lat=CENTRE.lon, lon=CENTRE.lat)}, "swapped.*lat = 59.3000, lon = 18.1000"),
        ({"centre": Place(lat=41.9, lon=12.5)}, "elsewhere"),
        ({"file": "nothing.osm"}, "no such map file"),
    ],
)
def test_a_map_must_cover_the_square(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        crossroads().load(tmp_path, **keys)


def test_a_map_without_buildings_needs_asking_for(tmp_path):
    with pytest.raises(InputError, match=r"map\.buildings = false"):
        crossroads(house=False).load(tmp_path)
    assert len(crossroads().load(tmp_path, buildings=False).buildings) == 0


@pytest.mark.parametrize(("module", "limit"), [(map_file, "MAX_PLAIN_MB"), (osm_file, "MAX_NODES")])
def test_limits(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(InputError, match="osmium extract"):
        crossroads().load(tmp_path, size_m=333)


@pytest.mark.parametrize(
    ("name", "lat", "lon", "built_up"),
    [
        ("porta_pia", 41.9093, 12.5013, 0.41),
        ("trastevere", 41.8885, 12.4700, 0.38),
        ("ostiense", 41.8680, 12.4800, 0.26),
        ("marconi", 41.8655, 12.4680, 0.29),
    ],
)
def test_the_districts_are_as_built_up_as_their_source_says(test_data, monkeypatch, name, lat, lon, built_up):
    monkeypatch.setenv("COSIM_MAPS", str(test_data / "maps" / "rome"))
    city = load_map(MapSpec(name=name, centre=Place(lat=lat, lon=lon)))
    inside = shapely.intersection(shapely.union_all(city.buildings.outlines), shapely.box(*city.bounds_m))
    assert inside.area / 1e6 == pytest.approx(built_up, abs=0.01)


@pytest.mark.parametrize(
    "file",
    [
        "maps/raw/esquilino.osm.pbf",
        "maps/raw/helsinki.osm.pbf",
        "maps/raw/berlin.osm.gz",
        "sumo/erlangen/erlangen.sumo.cfg",
    ],
)
def test_real_roads_run_between_real_buildings(test_data, file):
    city = load_map(MapSpec(file=test_data / file))
    assert len(city.buildings) > 400
    assert shapely.is_valid(city.buildings.outlines).all()
    assert float(city.report.split("; ")[1].partition("%")[0]) < 1
