import dataclasses
from pathlib import Path

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from radio.scene import Footprints
from scenarios.coverage import RANGE_M, sight_lines
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.maps.frame import Frame
from scenarios.maps.load import load_map
from scenarios.rsus import place_rsus
from scenarios.schema import MapSpec, RsuSpec


def town(roads=(), junctions=(), buildings=(), draw=1):
    return CityMap(
        source="osm",
        origin="town.osm",
        checksum="",
        report="",
        sumo_file=Path(),
        bounds_m=(-500, -500, 500, 500),
        buildings=Footprints(np.array(buildings, object), np.full(len(buildings), 18.0)),
        foliage=Footprints(),
        roads=np.array([shapely.LineString(road) for road in roads], object),
        road_draw=np.full(len(roads), draw),
        junctions_xy_m=np.array(junctions, float).reshape(-1, 2),
        frame=Frame.around(41.9, 12.5),
    )


def sites(city, **spec):
    return place_rsus(RsuSpec(**spec), city).xyz_m[:, :2].tolist()


def blocked(eye, targets, outlines):
    lines = shapely.linestrings([[eye, target] for target in targets])
    return np.isin(np.arange(len(targets)), shapely.STRtree(outlines).query(lines, "intersects")[0])


@pytest.fixture(scope="module")
def city():
    return load_map(MapSpec(generated=True))


def test_sight_lines_agree_with_shapely(city):
    rng = np.random.default_rng(1)
    outlines = city.buildings.outlines.copy()
    outlines[::2] = shapely.reverse(outlines[::2])
    eyes, targets = rng.permutation(city.junctions_xy_m)[:25], rng.uniform(-500, 500, (3000, 2))
    eye, target = sight_lines(eyes, targets, outlines)
    assert len(eye) > 300
    for k, xy_m in enumerate(eyes):
        near = np.flatnonzero(np.hypot(*(targets - xy_m).T) <= RANGE_M)
        assert set(target[eye == k]) == set(near[~blocked(xy_m, targets[near], outlines)])


def test_road_behind_a_wall_does_not_count():
    """The western junction has 200 m of road near it, the eastern one 100 m."""
    roads = [[(-300, 50), (-100, 50)], [(150, 50), (250, 50)]]
    junctions = [(-200, 0), (200, 0)]
    assert sites(town(roads, junctions), count=1) == [[-200, 0]]
    assert sites(town(roads, junctions, [shapely.box(-300, 10, -100, 30)]), count=1) == [[200, 0]]
    assert sites(town(roads, junctions, draw=[1, 3]), count=1) == [[200, 0]]


def test_road_that_is_seen_already_does_not_count():
    """The first two junctions see the same 200 m of road; the third, no further off, sees 20 m of its own."""
    roads = [[(-100, 0), (100, 0)], [(-10, -330), (10, -330)]]
    assert sites(town(roads, [(0, -100), (0, 101), (0, -290)]), count=2) == [[0, -100], [0, -290]]


def test_junctions_indoors_or_outside_the_district_are_not_used():
    city = town(junctions=[(0, 0), (600, 0), (300, 300)], buildings=[shapely.box(-5, -5, 5, 5)])
    assert sites(city, count=1) == [[300, 300]]
    with pytest.raises(InputError, match=r"rsus\.count: 2 RSUs .* has 1 .* rsus\.sites"):
        sites(city, count=2)


@pytest.mark.parametrize("seed", [None, 3])
def test_sites_are_distinct_junctions_and_nested(city, seed):
    many = sites(city, count=100, site_seed=seed)
    assert len(set(map(tuple, many))) == 100
    assert set(map(tuple, many)) <= set(map(tuple, city.junctions_xy_m))
    for count in (0, 1, 2, 3, 8):
        assert sites(city, count=count, site_seed=seed) == many[:count]


def test_the_order_of_the_map_does_not_matter(city):
    mirror = dataclasses.replace(
        city, roads=city.roads[::-1], road_draw=city.road_draw[::-1], junctions_xy_m=city.junctions_xy_m[::-1]
    )
    assert sites(mirror, count=6) == sites(city, count=6)


def test_sites_are_spread_and_see_more_traffic_than_random_ones(city):
    points = shapely.get_coordinates(shapely.line_interpolate_point(city.roads, 0.5, normalized=True))

    def seen(chosen):
        in_sight = [
            (np.hypot(*(points - eye).T) <= RANGE_M) & ~blocked(eye, points, city.buildings.outlines) for eye in chosen
        ]
        return (shapely.length(city.roads) * city.road_draw)[np.any(in_sight, axis=0)].sum()

    random = [sites(city, site_seed=seed) for seed in range(8)]
    assert len({str(chosen) for chosen in random}) == 8
    assert seen(sites(city)) > max(map(seen, random))
    assert pdist(sites(city)).min() > 200


def test_sites_keep_their_own_values_and_inherit_the_rest():
    given = [{"lat": 41.901, "lon": 12.5, "load": 0}, {"id": "mast", "x_m": 0, "y_m": -7, "height_m": 30}]
    rsus = place_rsus(RsuSpec(sites=given, load=0.7, max_capacity_mbps=200), town())
    assert rsus.ids == ("rsu0", "mast")
    assert rsus.xyz_m == pytest.approx(np.array([[0, 111.07, 5], [0, -7, 30]]), abs=0.01)  # 111.07 km a degree at 42°
    assert rsus.load.tolist() == [0, 0.7]
    assert rsus.max_capacity_mbps.tolist() == [200, 200]


@pytest.mark.parametrize("spec", [{"count": 0}, {"sites": []}])
def test_no_rsus(spec):
    rsus = place_rsus(RsuSpec(**spec), town())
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
