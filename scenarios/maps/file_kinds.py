"""Telling what a file holds. Tools name downloads as they like, so its first bytes count before its name."""

import codecs
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from scenarios.errors import InputError
from scenarios.maps.map_file import PBF_START, opened

OSM_ENDINGS = tuple(
    ending + packing
    for ending in (".osm", ".osm.pbf", ".osm.xml", ".pbf", ".o5m", ".osm.o5m", ".opl", ".osm.opl")
    for packing in ("", ".gz", ".bz2", ".xz")
)
USUAL_KINDS = "a scenario is TOML, a map is .osm, .osm.pbf or .sumocfg, and snapshots are JSON Lines named .jsonl"
_EXPORT = "export the district as OSM XML (.osm) or as .osm.pbf"
_AGAIN = "download or copy it again"
_SUMO = "give the .sumocfg file that names it"
_HEAD_BYTES = 2**16


class Kind(NamedTuple):
    name: str
    remedy: str = USUAL_KINDS  # for a file of this kind where it is of no use
    osm_format: str | None = None  # as osmium calls it

    def refusal(self, path: Path) -> InputError:
        return InputError(f"{path} is {self.name}; {self.remedy}")


SETTINGS = Kind("a file of settings", "give a scenario to cosim run itself, and an OSM or .sumocfg file as its map")
SNAPSHOTS = Kind("a snapshot file", "to replay it, end its name in .jsonl")
JSON = Kind("JSON")
_WEB_PAGE = Kind("a web page (HTML), such as a server's error page", f"open it to see what it says, then {_AGAIN}")
_SHAPEFILE = Kind("part of a shapefile", _EXPORT)
_CHANGES = Kind("a list of changes to OSM data, not a map", _EXPORT)


def _osm(name: str, osm_format: str) -> Kind:
    return Kind(f"a map in {name}", "to run it, end its name in .osm and give it to cosim run", osm_format)


_BY_START = {
    PBF_START: _osm("OSM PBF", "pbf"),
    rb"\xff\xe0\x04o5m": _osm("o5m", "o5m"),
    rb"(#[^\n]*+\s++)*+[nwr]-?\d+[ \t]+[vdctiuTxyNM]": _osm("OPL", "opl"),
    rb"\xff\xe0\x04o5c": _CHANGES,
    rb'\{.*"cavs"\s*:\s*\[': SNAPSHOTS,
    rb'\x1e?\{.*"type"\s*:\s*"(Feature|FeatureCollection|Topology)"': Kind("GeoJSON", _EXPORT),
    rb'\{.*"(osm3s|elements)"\s*:': Kind("OSM or Overpass JSON", "download it as XML; in Overpass, with [out:xml]"),
    rb"\{|\[\s*\{": JSON,
    rb"(/\*.*?\*/\s*)?\[(out|timeout|bbox):": Kind("an Overpass query", "run it, and give the XML that it returns"),
    rb"(?i)<(!doctype html|html|head|body)\b": _WEB_PAGE,
    rb"version https://git-lfs": Kind("a Git LFS pointer", "fetch the file itself with `git lfs pull`"),
    rb"PK\x03\x04": Kind("a zip archive", f"if it holds an OSM file or a SUMO scenario, unpack it; or {_EXPORT}"),
    rb".{257}ustar[ \x00]|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd": Kind("a tar, 7z, RAR or zstd archive", "unpack it first"),
    rb"\x00\x00\x27\x0a": _SHAPEFILE,
    rb"SQLite format 3": Kind("a GeoPackage, MBTiles or other SQLite database", _EXPORT),
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\x00|MM\x00\*|RIFF....WEBP": Kind("an image", _EXPORT),
    rb"%PDF": Kind("a PDF document", _EXPORT),
}
_BY_XML_ROOT = {
    "osm": _osm("OSM XML", "xml"),
    "osmChange": _CHANGES,
    "html": _WEB_PAGE,
    "gpx": Kind("a GPX track", _EXPORT),
    "kml": Kind("KML", _EXPORT),
    "svg": Kind("an SVG image", _EXPORT),
    "OpenDRIVE": Kind("an OpenDRIVE road net", "make a SUMO scenario of it with netconvert, and give its .sumocfg"),
    "net": Kind("a SUMO net, without traffic or buildings", _SUMO),
    "routes": Kind("a SUMO route file", _SUMO),
    **dict.fromkeys(("additional", "shapes"), Kind("a SUMO polygon or additional file", _SUMO)),
    **dict.fromkeys(("nodes", "edges", "connections", "types"), Kind("an input of SUMO's netconvert")),
    **dict.fromkeys(
        ("configuration", "sumoConfiguration", "netconvertConfiguration", "polyconvertConfiguration"),
        Kind("the configuration of a SUMO program", "give that of sumo itself, with a name that ends in .sumocfg"),
    ),
}
_BY_ENDING = {
    **dict.fromkeys((".csv", ".tsv"), Kind("a CSV table")),
    **dict.fromkeys((".dbf", ".prj", ".cpg"), _SHAPEFILE),
    **dict.fromkeys((".yaml", ".yml"), Kind("YAML")),
    **dict.fromkeys((".mvt", ".pmtiles"), Kind("made of vector tiles", _EXPORT)),
    ".ini": Kind("an INI file"),
    ".poly": Kind("the outline of an extract, without its data", _EXPORT),
    ".py": Kind("a Python file", "name an agent in it with --agents FILE.py:Class"),
}


def kind_of(path: Path) -> Kind:
    """Return what a plain or compressed file holds."""
    with opened(path) as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    if kind := next((kind for start, kind in _BY_START.items() if re.match(start, head, re.DOTALL)), None):
        return kind
    if root := _xml_root(head):
        return _BY_XML_ROOT.get(root, Kind(f"XML of the kind <{root}>"))
    endings = [suffix.lower() for suffix in path.suffixes[-2:]]
    if ".toml" in endings:
        return SETTINGS
    if kind := next((_BY_ENDING[ending] for ending in endings if ending in _BY_ENDING), None):
        return kind
    if not head:
        return Kind("empty", _AGAIN)
    if re.search(rb"[\x00-\x08]", head):
        return Kind("binary data of an unknown kind")
    if re.search(rb"""(?m)^[ \t]*(\[[\w.]+\]\s*$|[\w."'-]+[ \t]*=)""", head):
        return SETTINGS
    # A server may send its refusal as plain text, which the browser then saves under the map's name.
    return Kind(f"plain text that begins {head.splitlines()[0][:150].decode(errors='replace')!r}")


def _xml_root(head: bytes) -> str | None:
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start"])
    with suppress(ElementTree.ParseError, ValueError, LookupError):  # the last two for an unknown encoding
        parser.feed(head)
        for event in parser.read_events():
            if isinstance(root := event[-1], ElementTree.Element):
                return str(root.tag).rpartition("}")[2]
    return None
