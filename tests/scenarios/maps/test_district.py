"""The district of a file that states none, and the ways into it."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from scenarios.demand import Demand
from scenarios.errors import InputError
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec, TrafficSpec
from tests.scenarios.maps.towns import CENTRE, box, crossroads, degrees

RAILWAY_TOWN = Path(__file__).parents[2] / "fixtures" / "osm" / "railway_town.osm"


def load(town, folder, bounds="", **keys):
    (folder / "export.osm").write_text(re.sub("<bounds.*?>", bounds, town.text()))
    return load_map(MapSpec(file=folder / "export.osm", **keys))


def trips(city):
    return list(islice(Demand(city, TrafficSpec(), 1).trips(scattered=0), 400))


def ways_in(city):
    start_m = dict(zip(city.edges.ids, city.edges.start_xy_m.round().tolist(), strict=True))
    return {tuple(start_m[trip.origin]) for trip in trips(city) if trip.from_outside}


def test_a_railway_changes_neither_the_district_nor_its_traffic(tmp_path):
    (tmp_path / "plain.osm").write_text(re.sub('.*(railway|node id="1[789]").*', "", RAILWAY_TOWN.read_text()))
    city, plain = (load_map(MapSpec(file=file)) for file in (RAILWAY_TOWN, tmp_path / "plain.osm"))
    assert city.bounds_m == plain.bounds_m == pytest.approx((-700, -460, 700, 460), abs=2)
    assert [trip[3:] for trip in trips(city)] == [trip[3:] for trip in trips(plain)]
    assert ways_in(city) == {(-700, 460), (700, 420), (0, -460)}


@pytest.mark.parametrize("bounds", ["", '<bound box="-90,-180,90,180"/>'])
def test_only_roads_for_cars_make_the_district(tmp_path, bounds):
    town = crossroads()
    town.way([(0, 0), (30_000, 0)], waterway="river")
    town.way([(0, 290), (0, 3000)], highway="path")
    town.way([(0, -290), (0, -3000)], highway="unclassified", access="forestry")
    town.way(box(-4000, 100, -100, 200), landuse="forest")
    assert load(town, tmp_path, bounds).bounds_m == pytest.approx((-290, -290, 290, 290), abs=1.1)


def test_the_bounds_that_osmosis_writes(tmp_path):
    bounds = '<bound box="{1},{0},{3},{2}"/>'.format(*degrees(-100, -100), *degrees(100, 100))
    assert load(crossroads(), tmp_path, bounds).bounds_m == pytest.approx((-100, -100, 100, 100), abs=0.1)


def test_a_railway_does_not_make_a_file_cover_a_square(tmp_path):
    town = crossroads()
    town.way([(-3000, -3000), (3000, 3000)], railway="rail")
    with pytest.raises(InputError, match=r"Lower map\.size_m"):
        load(town, tmp_path, centre=CENTRE, size_m=2000)


def test_main_roads_that_are_cut_off_are_ways_in(tmp_path):
    town = crossroads()
    town.way([(0, 0), (150, 200)], highway="primary")
    town.way([(0, 0), (-150, 100), (-400, 200)], highway="tertiary")
    town.missing.add((-400, 200))
    town.way([(0, 0), (100, -40), (200, -100)], highway="trunk", oneway="yes")
    town.way([(200, -100), (90, -70), (0, 0)], highway="trunk", oneway="yes")
    city = load(town, tmp_path)
    assert ways_in(city) == {(-290, 0), (290, 0), (0, -290), (0, 290), (150, 200), (-150, 100), (200, -100)}
    assert "3 cut-off ends of main roads" in city.report


def test_real_dead_ends_are_not(tmp_path):
    town = crossroads()
    town.way([(0, 0), (150, 200)], highway="residential")
    town.way([(0, 0), (-150, 100)], highway="primary")
    town.way([(-150, 100), (-200, 150)], highway="pedestrian")
    assert {np.abs(place).max() for place in ways_in(load(town, tmp_path))} == {290}
