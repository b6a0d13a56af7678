"""The buildings and foliage among a SUMO scenario's polygons."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import shapely

from scenarios.errors import InputError
from scenarios.maps.district import MARGIN_M
from scenarios.maps.footprints import Area, ring_area
from scenarios.maps.frame import grown
from scenarios.maps.map_file import opened
from scenarios.maps.sumo_config import is_true, with_includes
from scenarios.maps.sumo_net import Net, parameters, points
from scenarios.maps.sumo_projection import frame_of
from scenarios.maps.tags import Tags, is_building, is_foliage

_FOLIAGE_TYPES = {"forest", "wood", "woods", "tree", "trees", "foliage"}
_TYPES_NAMED = 5


class Polygons(NamedTuple):
    areas: list[Area]
    remark: str  # on what was left out, to follow the map's report
    warnings: tuple[str, ...]


def _tags(shape: ElementTree.Element) -> Tags:
    # polyconvert writes a type such as "building", "building.house", "forest" or "natural.wood".
    key, _, value = shape.get("type", "").strip().lower().partition(".")
    is_wood = key in _FOLIAGE_TYPES or (key != "building" and value in _FOLIAGE_TYPES)
    by_type = {"landuse": "forest"} if is_wood else {key: value or "yes"}
    return {**by_type, "height": shape.get("height", ""), **parameters(shape)}


def _area(polygon: ElementTree.Element, tags: Tags, net: Net, path: Path) -> Area:
    shape = points(polygon.attrib["shape"])
    if is_true(polygon.get("geo", "")):
        if net.frame is None:
            raise InputError(f"{path}: its polygons are in degrees, but the net has no projection; use metres")
        shape = net.frame.to_xy_m(shape)
    return ring_area(shape, tags)


def _is_displaced(root: ElementTree.Element, net: Net) -> bool:
    """Tell whether a file says that its polygons in metres were made for another frame than the net's."""
    location = root.find("location")
    frame = None if location is None else frame_of(location.attrib)
    if frame is None or net.frame is None or all(is_true(polygon.get("geo", "")) for polygon in root.iter("poly")):
        return False
    corners_m = np.reshape(net.bounds_m, (2, 2))
    return not np.allclose(frame.to_xy_m(net.frame.to_lon_lat(corners_m)), corners_m, rtol=0, atol=1)


def _remark(other_types: Counter[str], far: int, single_trees: int) -> str:
    types = ", ".join(f"{count:,} {name}" for name, count in other_types.most_common(_TYPES_NAMED))
    types += ", …" * (len(other_types) > _TYPES_NAMED)
    counts = {
        f"polygons that are neither buildings nor foliage ({types})": other_types.total(),
        f"polygons over {MARGIN_M:g} m outside the net": far,
        "trees that are only points": single_trees,
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"; left out: {', '.join(parts)}" if parts else ""


def read_polygons(files: list[Path], net: Net) -> Polygons:
    """Read additional files, and those that they include."""
    areas, warnings, single_trees = [], [], 0
    other_types: Counter[str] = Counter()
    for path in with_includes(files):
        with opened(path) as file:
            root = ElementTree.parse(file).getroot()
            for polygon in root.iter("poly"):
                tags = _tags(polygon)
                if is_building(tags) or is_foliage(tags):
                    areas.append(_area(polygon, tags, net, path))
                else:
                    other_types[polygon.get("type", "").partition(".")[0] or "without a type"] += 1
            single_trees += sum(is_foliage(_tags(point)) for point in root.iter("poi"))
            if _is_displaced(root, net):
                warnings.append(
                    f"the polygons of {path.name} were made for another projection or offset than the net's, so they "
                    "may stand in the wrong place; make them again with `polyconvert --net-file` and this net"
                )
    window = shapely.box(*grown(net.bounds_m, MARGIN_M))
    far = sum(not (shapely.is_empty(area.shape) or window.intersects(area.shape)) for area in areas)
    return Polygons(areas, _remark(other_types, far, single_trees), tuple(warnings))
