"""Generated districts, written as OSM so that the importer treats them like any other map."""

import zlib
from pathlib import Path

import numpy as np

from scenarios.errors import InputError
from scenarios.maps.district import MARGIN_M
from scenarios.maps.frame import Frame, grown, square
from scenarios.maps.generate.blocks import check_room, fill_blocks
from scenarios.maps.generate.osm import write_osm
from scenarios.maps.generate.streets import blocks_between, lay_streets
from scenarios.schema import MapStyle, Place

NOWHERE = Place(lat=0, lon=0)  # open sea, so that nobody takes the map for a real place


def generate_osm(path: Path, centre: Place | None, size_m: float, style: MapStyle) -> None:
    """Write a made-up district that covers the square round `centre` and a margin. The centre seeds its layout."""
    if style.block_m > size_m:
        raise InputError(
            f"map.style: blocks of {style.block_m:g} m do not fit a map of {size_m:g} m; "
            "lower block_m or raise map.size_m"
        )
    # A generous bound, so that a hopeless style is refused before a large city is built.
    check_room((1 - min(0.6 * style.street_width_m / style.block_m, 1)) ** 2, style)
    centre = centre or NOWHERE
    rng = np.random.default_rng(zlib.crc32(f"{round(centre.lat * 1e6)} {round(centre.lon * 1e6)}".encode()))
    streets = lay_streets(size_m, style, rng)
    land = fill_blocks(np.array(blocks_between(streets), object), size_m, style, rng)
    write_osm(path, Frame.around(centre.lat, centre.lon), grown(square(size_m), MARGIN_M), streets, land)
