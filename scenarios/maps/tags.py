"""What OSM tags mean to a vehicle and to a radio wave."""

import re
from collections.abc import Mapping
from typing import NamedTuple

Tags = Mapping[str, str]

LEVEL_M = 3.0
FOLIAGE_HEIGHT_M = 12.0
HEADROOM_M = 4.0  # a structure that starts this far up clears every vehicle
TALLEST_M = 1000.0
MOST_LANES = 16


class RoadClass(NamedTuple):
    """The defaults of a kind of road, for a way that does not give its own."""

    priority: int
    lanes: int  # in each direction
    speed_kmh: int


ROAD_CLASSES = {
    "motorway": RoadClass(13, 2, 100),
    "trunk": RoadClass(12, 2, 70),
    "primary": RoadClass(11, 2, 50),
    "secondary": RoadClass(10, 1, 50),
    "tertiary": RoadClass(9, 1, 50),
    "motorway_link": RoadClass(8, 1, 60),
    "trunk_link": RoadClass(7, 1, 50),
    "primary_link": RoadClass(6, 1, 50),
    "secondary_link": RoadClass(5, 1, 50),
    "tertiary_link": RoadClass(4, 1, 50),
    "unclassified": RoadClass(3, 1, 40),
    "road": RoadClass(3, 1, 40),
    "residential": RoadClass(2, 1, 30),
    "living_street": RoadClass(1, 1, 15),
}

# Values of access that leave out the public's cars. With `destination` or `customers` they still drive there.
_NOT_FOR_CARS = {
    *("no", "private", "permit", "restricted", "official", "military", "emergency", "delivery"),
    *("agricultural", "forestry", "psv", "bus", "taxi", "hgv", "goods", "foot", "bicycle"),
}
_NOT_STANDING = {"demolished", "razed", "destroyed", "dismantled", "removed", "collapsed", "proposed", "planned"}

_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_METRES = re.compile(rf"({_NUMBER})\s*(?:m\.?|mt\.?|м|met(?:er|re|ri|ro)s?)?")
_FEET = re.compile(rf"""({_NUMBER})\s*(?:'|′|’|ft\.?|feet|foot)\s*(?:({_NUMBER})\s*(?:"|''|″|”|in\.?)?)?""")


def is_road(tags: Tags) -> bool:
    """Tell whether a way is built as a road for cars."""
    return tags.get("highway") in ROAD_CLASSES and tags.get("area") != "yes"


def is_public_road(tags: Tags) -> bool:
    """Tell whether a way is a road that any car may use. The most specific key decides."""
    access = next((tags[key] for key in ("motorcar", "motor_vehicle", "vehicle", "access") if key in tags), "yes")
    return is_road(tags) and not set(re.split(r"\s*[;,]\s*", access.lower())) <= _NOT_FOR_CARS


def is_main_road(tags: Tags) -> bool:
    """Tell whether a way is a public road that carries through traffic: tertiary or larger, or a link of such."""
    return is_public_road(tags) and ROAD_CLASSES[tags["highway"]].priority >= ROAD_CLASSES["tertiary_link"].priority


def is_one_way(tags: Tags) -> bool:
    """Tell whether a road is driven in one direction only."""
    return tags.get("oneway", "yes" if tags["highway"].startswith("motorway") else "no") != "no"


def traffic_rules(tags: Tags) -> dict[str, str]:
    """Return a road's tags for netconvert, less the typos: it drops a road that has no lanes or no speed."""
    rules = {key: tags[key] for key in ("oneway", "junction", "layer") if key in tags}
    for key in ("lanes", "lanes:forward", "lanes:backward"):
        if 1 <= (quantity(tags.get(key, "")) or 0) <= MOST_LANES:
            rules[key] = tags[key]
    if re.match(r"[1-9A-Za-z]", tags.get("maxspeed", "")):  # a figure, or a name such as IT:urban
        rules["maxspeed"] = tags["maxspeed"]
    return rules


def is_tunnel(tags: Tags) -> bool:
    """Tell whether a road runs underground. A passage through a building is at street level."""
    return tags.get("tunnel", "no") not in ("no", "building_passage") or tags.get("location") == "underground"


def is_building(tags: Tags) -> bool:
    """Tell whether an outline is mapped as a building, with or without walls."""
    return tags.get("building", "no").lower() != "no"


def is_foliage(tags: Tags) -> bool:
    """Tell whether an outline is a wood."""
    return tags.get("landuse") == "forest" or tags.get("natural") == "wood" or tags.get("landcover") == "trees"


def is_standing(tags: Tags) -> bool:
    """Tell whether a building is there today: neither gone nor only planned."""
    states = {tags["building"].lower(), *(key for key, value in tags.items() if value.lower() == "yes")}
    return not states & _NOT_STANDING


def _is_underground(tags: Tags) -> bool:
    """A negative `layer` only says what lies on top of what, as for a house under a viaduct."""
    if is_tunnel(tags) or "underground" in (tags.get("parking"), tags["building"]) or tags.get("underground") == "yes":
        return True
    # In `-2--1` and `-1-3`, the dash after a digit marks a range.
    levels = re.findall(r"(?<![\d.])-?\d+(?:\.\d+)?", tags.get("level", "").replace("−", "-"))
    if levels and max(map(float, levels)) < 0:
        return True
    storeys = tags.get("building:levels", "")
    has_cellars_below = tags.get("layer", "").startswith("-") and "building:levels:underground" in tags
    return height_m(tags) is None and (storeys.startswith("-") or quantity(storeys) == 0 or has_cellars_below)


def has_walls(tags: Tags) -> bool:
    """Tell whether a building stands in the way at street level: no roof on posts, cellar or raised wing."""
    if tags["building"].lower() in ("roof", "carport", "canopy", "bridge") or tags.get("wall") == "no":
        return False
    base_m = quantity(tags.get("min_height", "")) or LEVEL_M * (quantity(tags.get("building:min_level", "")) or 0)
    return base_m < HEADROOM_M and not _is_underground(tags)


def quantity(text: str) -> float | None:
    """Read a count, or a length in metres: `12,5`, `12 m`, `40'`. Of a list or range (`3;4`, `3-4`), the largest."""
    plain = re.sub(r"(?<=\d),(?=\d)", ".", text.lower())
    values = []
    for part in re.split(r"[;,]|(?<=\d)\s*[-–]", plain):
        if metres := _METRES.fullmatch(part.strip(" ~")):
            values.append(float(metres[1]))
        elif feet := _FEET.fullmatch(part.strip(" ~")):
            values.append(0.3048 * (float(feet[1]) + float(feet[2] or 0) / 12))
    return max(values, default=None)


def height_m(tags: Tags) -> float | None:
    """Return the height that the tags give or imply, if it is believable."""
    heights_m = [quantity(tags[key]) for key in ("height", "building:height", "est_height") if key in tags]
    if "building:levels" in tags and (levels := quantity(tags["building:levels"])):
        heights_m.append(LEVEL_M * (levels + (quantity(tags.get("roof:levels", "")) or 0)))
    return next((value for value in heights_m if value and value <= TALLEST_M), None)
