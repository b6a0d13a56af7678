"""Writing a generated district as OSM data."""

import errno
from collections import Counter
from pathlib import Path

import numpy as np
import osmium
import pyproj
import shapely
from osmium.osm import mutable

from scenarios.files import atomic
from scenarios.maps.frame import Box, Frame
from scenarios.maps.generate.blocks import Land
from scenarios.maps.generate.streets import Street

GENERATOR = "v2x-cosim generated map"
_SPEED_KMH = {"primary": 50, "secondary": 50, "residential": 30}

Tags = dict[str, str]


class _Elements:
    """Nodes, ways and relations. Ids count from 1 in each list; points that coincide are one node."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[float, float], int] = {}
        self.ways: list[tuple[list[int], Tags]] = []
        self.relations: list[tuple[list[tuple[str, int, str]], Tags]] = []

    def add_line(self, line: shapely.LineString, tags: Tags) -> list[int]:
        points = shapely.get_coordinates(line).round(2).tolist()
        ids = [self.nodes.setdefault((x_m, y_m), len(self.nodes) + 1) for x_m, y_m in points]
        self.ways.append((ids, tags))
        return ids

    def add_area(self, area: shapely.Polygon, tags: Tags) -> None:
        rings = shapely.get_rings(area)
        if len(rings) == 1:
            self.add_line(rings[0], tags)
            return
        members: list[tuple[str, int, str]] = []
        for ring in rings:
            self.add_line(ring, {})
            members.append(("w", len(self.ways), "inner" if members else "outer"))
        self.relations.append((members, {"type": "multipolygon", **tags}))


def write_osm(path: Path, frame: Frame, bounds_m: Box, streets: list[Street], land: Land) -> None:
    """Write the district in the format that the path's suffix names."""
    elements = _Elements()
    signals = _add_streets(elements, streets)
    for outline, height_m in zip(land.buildings.outlines, land.buildings.height_m, strict=True):
        elements.add_area(outline, {"building": "yes", "height": f"{height_m:.1f}"})
    for areas, tags in (
        (land.squares, {"place": "square"}),
        (land.parks, {"leisure": "park"}),
        (land.woods, {"natural": "wood"}),
    ):
        for area in areas:
            elements.add_area(area, tags)
    try:
        _write(path, frame, bounds_m, elements, signals)
    except RuntimeError as error:  # how osmium reports a full disk
        raise OSError(errno.EIO, str(error)) from error


def _write(path: Path, frame: Frame, bounds_m: Box, elements: _Elements, signals: set[int]) -> None:
    x_m, y_m = np.array(list(elements.nodes)).T
    lon, lat = pyproj.Proj(frame.projection)(x_m, y_m, inverse=True)
    header = osmium.io.Header()
    header.set("generator", GENERATOR)
    header.add_box(osmium.osm.Box(*frame.to_degrees(bounds_m)))
    with atomic(path) as partial, osmium.SimpleWriter(partial, header=header) as writer:
        for k, location in enumerate(zip(lon.tolist(), lat.tolist(), strict=True), 1):
            writer.add_node(
                mutable.Node(id=k, location=location, tags={"highway": "traffic_signals"} if k in signals else {})
            )
        for k, (nodes, tags) in enumerate(elements.ways, 1):
            writer.add_way(mutable.Way(id=k, nodes=nodes, tags=tags))
        for k, (members, tags) in enumerate(elements.relations, 1):
            writer.add_relation(mutable.Relation(id=k, members=members, tags=tags))


def _add_streets(elements: _Elements, streets: list[Street]) -> set[int]:
    """Add the streets, and return the nodes that get traffic lights: where an avenue meets another main road."""
    arms: Counter[int] = Counter()
    on_avenue = set()
    for street in streets:
        tags = {"highway": street.kind, "lanes": str(street.lanes), "maxspeed": str(_SPEED_KMH[street.kind])}
        nodes = elements.add_line(street.line, tags | ({"oneway": "yes"} if street.one_way else {}))
        if street.kind != "residential":
            arms.update(nodes[1:] + nodes[:-1])
        if street.kind == "primary":
            on_avenue.update(nodes)
    return {node for node in on_avenue if arms[node] > 2}
