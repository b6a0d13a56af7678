import re

import numpy as np
import pytest
from pyproj import CRS

from scenarios.errors import InputError
from scenarios.maps.bundle import pack_map, unpack_map
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec
from scenarios.sumo_programs import run_program
from tests.scenarios.maps.towns import HOUSE, sumo_scenario

WEB_MERCATOR = "+proj=merc +a=6378137 +b=6378137 +k=1.0 +units=m +nadgrids=@null +wktext +no_defs"


def netconvert(folder, *options):
    run_program("netconvert", *options, folder=folder, subject="test")


def from_osm(folder, *options, lon=11.5, lat=49.9, additional=""):
    """A road due east through nodes 1 to 4, of which way 2 is a tunnel. Node 2 lies at the given place."""
    nodes = "".join(f'<node id="{k}" lat="{lat}" lon="{lon + (k - 2) * 0.003}"/>' for k in range(1, 5))
    way = '<way id="{0}"><nd ref="{0}"/><nd ref="{1}"/><tag k="highway" v="primary"/>{2}</way>'
    ways = "".join(way.format(k, k + 1, '<tag k="tunnel" v="yes"/>' * (k == 2)) for k in range(1, 4))
    (folder / "t.osm").write_text(f'<osm version="0.6">{nodes}{ways}</osm>')
    netconvert(folder, "--osm-files=t.osm", "-o", "t.net.xml", *options)
    (folder / "t.add.xml").write_text(f"<additional>{additional}</additional>")
    (folder / "t.sumocfg").write_text('<configuration><n v="t.net.xml"/><a v="t.add.xml"/></configuration>')
    return MapSpec(file=folder / "t.sumocfg", buildings=bool(additional))


def node_2(folder):
    found = re.search(r'<junction id="2" [^>]*? x="(.*?)" y="(.*?)"', (folder / "t.net.xml").read_text())
    return pytest.approx((float(found[1]), float(found[2])), abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        ["--proj.utm"],
        ["--proj.dhdn"],
        ["--proj", "EPSG:25832"],
        ["--proj", "epsg:3035"],  # north comes first
        ["--proj", "EPSG:31467"],  # another datum
        ["--proj", "+proj=utm +zone=32 +ellps=intl +towgs84=-87,-98,-121,0,0,0,0 +type=crs"],
        ["--proj", "+proj=utm +zone=32 +ellps=WGS84 +geoidgrids=missing.gtx +vunits=m"],
        ["--proj", CRS("EPSG:25832").to_wkt("WKT1_ESRI")],
    ],
    ids=lambda options: options[-1][:24],
)
def test_places_and_polygons_in_degrees_lie_where_netconvert_puts_them(tmp_path, options):
    house = '<poly id="g" type="building" geo="1" shape="11.5,49.9 11.5002,49.9 11.5002,49.9002"/>'
    city = load_map(from_osm(tmp_path, *options, additional=house))
    assert city.to_xy_m(49.9, 11.5) == node_2(tmp_path)
    assert city.buildings.outlines[0].exterior.coords[0] == node_2(tmp_path)


def test_sumos_simple_projection_is_true_only_near_greenwich(tmp_path):
    assert load_map(from_osm(tmp_path, "--simple-projection", lon=0.5)).to_xy_m(49.9, 0.5) == node_2(tmp_path)
    with pytest.raises(InputError, match="not a metre to 1%"):
        load_map(from_osm(tmp_path, "--simple-projection"))


def test_a_projection_named_utm_takes_its_zone_from_the_place(tmp_path):
    spec, net = from_osm(tmp_path), tmp_path / "t.net.xml"
    net.write_text(re.sub('projParameter=".*?"', 'projParameter="UTM"', net.read_text()))
    assert load_map(spec).to_xy_m(49.9, 11.5) == node_2(tmp_path)


@pytest.mark.parametrize(
    ("projection", "unit_m"),
    [(WEB_MERCATOR, "0.64"), ("EPSG:3857", "0.64"), ("+proj=utm +zone=32 +ellps=WGS84 +units=ft", "0.305")],
)
def test_a_unit_that_is_no_metre_is_refused_with_a_remedy_that_works(tmp_path, projection, unit_m):
    spec = from_osm(tmp_path, "--proj", projection)  # cos 49.9° = 0.644
    with pytest.raises(InputError, match=f"{unit_m}.* m on the ground.*polyconvert") as refusal:
        load_map(spec)
    for options in re.findall("`netconvert (.*?)`", str(refusal.value)):
        netconvert(tmp_path, *re.sub("OLD|NEW", "t", options).split())
    assert np.ptp(load_map(spec).junctions_xy_m[:, 0]) == pytest.approx(646.6, abs=1)  # 0.009° of 71,850 m


def test_mercator_is_true_at_the_equator_and_is_not_mended_by_a_new_label(tmp_path):
    assert load_map(from_osm(tmp_path, "--proj", WEB_MERCATOR, lat=1)).to_xy_m(1, 11.5) == node_2(tmp_path)
    spec = from_osm(tmp_path, "--proj", WEB_MERCATOR)
    netconvert(tmp_path, "-s", "t.net.xml", "--proj.utm", "-o", "t.net.xml")
    with pytest.raises(InputError, match="labelled as UTM"):
        load_map(spec)


def test_polygons_made_for_another_frame_are_pointed_out(tmp_path):
    from_osm(tmp_path)
    location = re.search("<location.*?>", (tmp_path / "t.net.xml").read_text())[0]
    tunnels = "--osm.extra-attributes=tunnel"
    assert load_map(from_osm(tmp_path, tunnels, additional=location + HOUSE)).warnings == ()
    shifted = re.sub(r'netOffset="-\d', 'netOffset="-1', location)
    (warning,) = load_map(from_osm(tmp_path, tunnels, additional=shifted + HOUSE)).warnings
    assert "t.add.xml were made for another projection or offset" in warning


@pytest.mark.parametrize(
    ("options", "fault"), [("-R", "does not say which"), ("-R --osm.all-attributes", "tunnels of the surface roads")]
)
def test_a_net_that_cannot_tell_its_tunnels_gets_advice_that_works(tmp_path, options, fault):
    (warning,) = load_map(from_osm(tmp_path, *options.split())).warnings
    assert fault in warning
    city = load_map(from_osm(tmp_path, *re.search("`netconvert (.*?)`", warning)[1].split()))
    assert (sorted(city.tunnel_edges), city.warnings) == (["-2", "2"], ())


def test_trees_are_foliage_and_what_is_left_out_is_counted(tmp_path):
    kinds = ["tree", "Trees", "natural.tree", "forest", "natural.wood", "water", "landuse.grass", "landuse.farm", ""]
    shapes = "".join(f'<poly id="{k}" type="{kind}" shape="0,0 9,0 9,9"/>' for k, kind in enumerate(kinds))
    shapes += '<poly id="far" type="building" shape="0,5000 9,5000 9,5009"/><poi id="p" type="tree" x="1" y="1"/>'
    city = load_map(MapSpec(file=sumo_scenario(tmp_path, additional=HOUSE + shapes)))
    assert (len(city.buildings), len(city.foliage)) == (1, 5)
    assert city.report.endswith(
        "left out: 4 polygons that are neither buildings nor foliage (2 landuse, 1 water, 1 without a type), "
        "1 polygons over 150 m outside the net, 1 trees that are only points"
    )


def test_a_folder_of_emission_data_is_copied_watched_and_bundled(tmp_path):
    data = tmp_path / "fleet" / "cars"
    data.mkdir(parents=True)
    (data / "A.PHEMLight.veh").write_text("a car")
    spec = MapSpec(file=sumo_scenario(tmp_path, options='<phemlight-path value="fleet"/>'))
    for content in ("1,2", "3,4"):
        (data / "A.csv").write_text(content)
        folder = unpack_map(pack_map(load_map(spec))).sumo_file.parent
        assert (folder / "phemlight-path" / "cars" / "A.csv").read_text() == content
