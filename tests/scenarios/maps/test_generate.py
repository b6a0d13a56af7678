from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.map_styles import measure_style
from cosim.traffic.session import open_traffic
from scenarios.errors import InputError
from scenarios.maps.generate import generate_osm
from scenarios.maps.generate.streets import lay_streets, regularity
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec, MapStyle, Place, Scenario

ROME = Place(lat=41.9, lon=12.5)
OLD_TOWN = MapStyle(built_up_share=0.48, block_m=70, street_width_m=9, regularity=0.25)
NEW_TOWN = MapStyle(built_up_share=0.2, block_m=140, street_width_m=28, regularity=0.95)


@pytest.fixture(scope="module", params=[(None, MapStyle()), (ROME, OLD_TOWN), (Place(lat=-70, lon=-120), NEW_TOWN)])
def spec(request):
    return MapSpec(generated=True, centre=request.param[0], style=request.param[1])


def test_the_imported_map_has_the_style_asked_for(spec):
    style = measure_style(load_map(spec))
    assert style.built_up_share == pytest.approx(spec.style.built_up_share, abs=0.005)
    assert style.block_m == pytest.approx(spec.style.block_m, rel=0.12)
    assert style.street_width_m == pytest.approx(spec.style.street_width_m, rel=0.15)
    assert style.regularity == pytest.approx(spec.style.regularity, abs=0.08)


def test_buildings_keep_off_the_lanes_and_each_other(spec):
    city = load_map(spec)
    outlines = city.buildings.outlines
    assert shapely.STRtree(outlines).query_nearest(city.roads, return_distance=True)[1].min() > 1.5
    assert shapely.union_all(outlines).area == pytest.approx(shapely.area(outlines).sum(), rel=0.001)
    assert "repaired" not in city.report
    assert "default height" not in city.report


def test_traffic_keeps_moving(spec):
    with open_traffic(Scenario(map=spec, traffic={"vehicles": 150}), load_map(spec)) as traffic:
        speeds_mps = [traffic.step().speed_mps.mean() for _ in range(400)]
    assert np.mean(speeds_mps[-100:]) * 3.6 > 15


@pytest.mark.parametrize("seed", range(12))
def test_streets_meet_only_at_junctions_and_lead_everywhere(seed):
    rng = np.random.default_rng(seed)
    streets = lay_streets(600, MapStyle(block_m=rng.uniform(40, 200), regularity=seed / 11), rng)
    nodes, stretches, turns = {}, [], []
    for street in streets:
        stretches += pairwise(street.line.coords)
        for a, b in pairwise(nodes.setdefault(point, len(nodes)) for point in street.line.coords):
            turns += [(a, b)] if street.one_way else [(a, b), (b, a)]
    graph = coo_array((np.ones(len(turns)), np.transpose(turns)), shape=(len(nodes),) * 2)
    assert connected_components(graph, connection="strong")[0] == 1
    assert shapely.MultiLineString(stretches).is_simple


@pytest.mark.parametrize(("headings_deg", "expected"), [((20, 110), 1), ((0, 45), 0), ((0, 22.5), 0.5**0.5)])
def test_regularity_by_hand(headings_deg, expected):
    ends = [(250 + 100 * np.cos(angle), 250 + 100 * np.sin(angle)) for angle in np.radians(headings_deg)]
    assert regularity(shapely.linestrings([[(250, 250), end] for end in ends]), 1000) == pytest.approx(
        expected, abs=1e-9
    )


def test_the_file_holds_a_whole_district(tmp_path):
    generate_osm(tmp_path / "map.osm", ROME, 1000, MapStyle())
    root = ElementTree.parse(tmp_path / "map.osm").getroot()
    tags = Counter((tag.get("k"), tag.get("v")) for tag in root.iter("tag"))
    assert tags.keys() >= {
        *(("highway", kind) for kind in ("primary", "secondary", "residential", "traffic_signals")),
        ("oneway", "yes"),
        ("place", "square"),
        ("leisure", "park"),
        ("natural", "wood"),
        ("type", "multipolygon"),
    }
    assert sum(key == "height" for key, _ in tags) > 5
    bounds = {key: float(value) for key, value in root.find("bounds").items()}
    assert (bounds["maxlat"] - bounds["minlat"]) * 111_070 == pytest.approx(1300, abs=2)


def test_the_arguments_alone_decide_the_file(tmp_path):
    for name, centre in (("a", ROME), ("b", ROME), ("c", Place(lat=41.9, lon=12.6))):
        generate_osm(tmp_path / f"{name}.osm", centre, 300, MapStyle())
    a, b, c = ((tmp_path / f"{name}.osm").read_text() for name in "abc")
    assert a == b
    assert a.count("<node") != c.count("<node")


@pytest.mark.parametrize(
    ("size_m", "style", "message"),
    [
        (20_000, MapStyle(block_m=40, street_width_m=50), "built_up_share of 0.06 at most, not 0.36; lower it"),
        (400, MapStyle(built_up_share=0.6, street_width_m=22), r"built_up_share of 0\.[345]\d* at most"),
        (200, MapStyle(block_m=400), "lower block_m or raise map.size_m"),
    ],
)
def test_an_impossible_style_is_refused(tmp_path, size_m, style, message):
    with pytest.raises(InputError, match=message):
        generate_osm(tmp_path / "map.osm", None, size_m, style)
    assert not list(tmp_path.iterdir())
