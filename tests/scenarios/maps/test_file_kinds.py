"""OSM data opens under any name, and other files are called what they are."""

import bz2
import gzip
import lzma

import osmium
import pytest

from scenarios.errors import InputError
from scenarios.load import load_scenario, read_toml
from scenarios.maps.load import load_map
from scenarios.maps.osm_file import read_osm
from tests.scenarios.maps.towns import CENTRE, crossroads

PACKERS = {"": bytes, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def unsigned(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + unsigned(number >> 7)


def signed(number):
    return unsigned(2 * number if number >= 0 else -2 * number - 1)


def o5m(objects):
    """osmium cannot write it. Each object follows a reset, so that only a way's nodes are differences."""
    records = []
    for item in objects:
        body = signed(item.id) + b"\0"
        if item.is_node():
            body += signed(item.location.x) + signed(item.location.y)
        else:
            refs = [node.ref for node in item.nodes]
            steps = b"".join(signed(ref - before) for before, ref in zip([0, *refs], refs, strict=False))
            body += unsigned(len(steps)) + steps
        body += b"".join(f"\0{key}\0{value}\0".encode() for key, value in item.tags)
        records.append(b"\xff" + (b"\x10" if item.is_node() else b"\x11") + unsigned(len(body)) + body)
    return b"\xff\xe0\x04o5m2" + b"".join(records) + b"\xfe"


def write_town(path, osm_format="xml", packing=""):
    content = crossroads().text().encode()
    objects = osmium.FileProcessor(osmium.io.FileBuffer(content, "xml"))
    if osm_format == "o5m":
        content = o5m(objects)
    elif osm_format != "xml":
        with osmium.SimpleWriter(osmium.io.File(str(path), osm_format)) as writer:
            for item in objects:
                writer.add(item)
        content = path.read_bytes()
    path.write_bytes(PACKERS[packing](content))


@pytest.mark.parametrize(
    ("name", "osm_format", "packing", "title"),
    [
        ("map", "xml", "", "map"),
        ("map (1).osm", "xml", "", "map (1)"),
        ("map.osm.1", "xml", "", "map.osm.1"),
        ("map?bbox=18.09,59.29,18.11,59.31", "xml", "", "map?bbox=18.09,59.29,18.11,59.31"),
        ("interpreter", "xml", "gz", "interpreter"),
        ("MAP.XML", "xml", "", "MAP"),
        ("export.osm.txt", "xml", "", "export.osm.txt"),
        ("osm_bbox.osm.xml.gz", "xml", "gz", "osm_bbox"),
        ("unpacked by the browser.osm.gz", "xml", "", "unpacked by the browser"),
        ("city.osm.bz2", "xml", "bz2", "city"),
        ("city.osm.xz", "xml", "xz", "city"),
        ("city.pbf", "pbf", "", "city"),
        ("really pbf.osm", "pbf", "", "really pbf"),
        ("city.o5m", "o5m", "", "city"),
        ("city.osm.o5m.gz", "o5m", "gz", "city"),
        ("city.opl", "opl", "", "city"),
        ("city.osm.opl.xz", "opl", "xz", "city"),
    ],
)
def test_osm_data_under_any_name(tmp_path, name, osm_format, packing, title):
    write_town(tmp_path / name, osm_format, packing)
    write_town(tmp_path / "plain.osm")
    scenario = load_scenario(tmp_path / name)
    assert (scenario.name, scenario.map.file) == (title, tmp_path / name)
    data, plain = read_osm(tmp_path / name), read_osm(tmp_path / "plain.osm")
    assert (data.ways, data.node_ids) == (plain.ways, plain.node_ids)
    assert data.lon_lat == pytest.approx(plain.lon_lat, abs=1e-9)


def test_such_a_name_as_the_map_of_a_scenario(tmp_path):
    write_town(tmp_path / "interpreter", "opl", "xz")
    keys = {"map.file": tmp_path / "interpreter", "map.centre": CENTRE.model_dump(), "map.size_m": 400}
    assert load_map(load_scenario("demo", keys).map).buildings.outlines[0].area == pytest.approx(200, abs=1)


OTHERS = [
    ("export.geojson", b'{"type": "FeatureCollection", "features": []}', "GeoJSON.*OSM XML"),
    ("export.json", b'{\n  "type": "FeatureCollection",\n  "features": []\n}', "GeoJSON"),
    ("export.json", b'{\n  "version": 0.6,\n  "elements": [\n]}', r"Overpass JSON.*\[out:xml\]"),
    ("interpreter", b'{"version": 0.6, "osm3s": {}, "elements": []}', "Overpass JSON"),
    ("query.txt", b"[out:xml][timeout:25];way[highway](1,2,3,4);out;", "Overpass query"),
    ("interpreter", b'<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml"><head>', "web page"),
    ("map", b"<!doctype html><title>504</title>", "web page"),
    ("map", b"You requested too many nodes (limit is 50000).", "plain text that begins 'You requested too many"),
    ("map", b"", "empty"),
    ("roads.shp", b"\0\0\x27\x0a" + bytes(96), "shapefile"),
    ("roads.dbf", b"\x03\x7c\x01\x01", "shapefile"),
    ("roads.gpkg", b"SQLite format 3\0", "GeoPackage"),
    ("lazio-free.shp.zip", b"PK\x03\x04\x14\0\xff", "zip archive"),
    ("maps.tar.gz", gzip.compress(bytes(257) + b"ustar\0"), "tar"),
    ("map.png", b"\x89PNG\r\n\x1a\n", "image"),
    ("tile.bin", b"\x1a\xff\x03\x00", "binary data"),
    ("drive.gpx", b'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk/></gpx>', "GPX"),
    ("sites.csv", "città;lat;lon\n".encode("cp1252"), "CSV"),
    ("123.osc.gz", gzip.compress(b'<osmChange version="0.6"/>'), "changes to OSM data"),
    ("osm.net.xml.gz", gzip.compress(b"<!-- <configuration/> -->\n<net/>"), r"SUMO net.*\.sumocfg"),
    ("osm.rou.xml", b"<routes/>", r"SUMO route file.*\.sumocfg"),
    ("osm.poly.xml", b"<additional/>", r"SUMO polygon.*\.sumocfg"),
    ("fcd.xml", "<fcd-export/>".encode("utf-16"), "XML of the kind <fcd-export>"),
    ("trace.txt", b'{"name": "t=0", "cavs": []}', r"snapshot file.*\.jsonl"),
]


@pytest.mark.parametrize(("name", "content", "kind"), OTHERS, ids=[other[0] for other in OTHERS])
def test_other_files_are_called_what_they_are(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)

    def as_map(path):
        load_map(load_scenario("demo", {"map.file": path}).map)

    for use in (load_scenario, as_map, read_toml):
        with pytest.raises(InputError, match=f"{name} is .*{kind}"):
            use(tmp_path / name)


@pytest.mark.parametrize("name", ["town", "town.txt", "town.toml.txt"])
def test_a_scenario_under_another_name_is_still_one_and_no_map(tmp_path, name):
    (tmp_path / name).write_text("# Mine \r\n" * 50 + "seed = 7\n[map]\ngenerated = true\n")
    assert load_scenario(tmp_path / name).seed == 7
    with pytest.raises(InputError, match="is a file of settings"):
        read_osm(tmp_path / name)
