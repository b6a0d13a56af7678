"""A map that is ready to run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from radio.scene import Floats, Footprints


@dataclass(frozen=True, eq=False, kw_only=True)
class CityMap:
    """Roads and buildings in one frame: metres east and north of the district's centre, or a SUMO scenario's own."""

    source: Literal["osm", "sumo", "generated"]
    origin: str  # the name of the file or server that the data came from
    checksum: str  # SHA-256 of that data
    report: str  # one line on what was imported, repaired, dropped or given a default height
    sumo_file: Path  # the net, or the .sumocfg of a SUMO scenario
    bounds_m: tuple[float, float, float, float]  # the district: west, south, east, north
    buildings: Footprints
    foliage: Footprints
    roads: NDArray[np.object_]  # a shapely LineString for each surface road that vehicles use
    junctions_xy_m: Floats  # (j, 2) the surface junctions of those roads

    def to_xy_m(self, lat: float, lon: float) -> tuple[float, float]:
        """Project a place into the map's frame."""
        raise NotImplementedError
