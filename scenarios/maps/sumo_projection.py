"""The frame that a SUMO file's <location> stands for, and whether distances can be measured in it."""

import math
import re

import numpy as np

from scenarios.errors import InputError
from scenarios.maps.frame import Box, Frame

TOLERANCE = 0.01  # of a unit of length against the true metre
# SUMO's "simple" projection takes 111,320 m to a degree along the equator, and 111,136 m along a meridian.
_SIMPLE = f"+proj=pipeline +step +proj=sinu +R={math.degrees(111_320)} +step +proj=affine +s22={111_136 / 111_320}"
_REMEDY = (
    "Convert the net to UTM with `netconvert -s OLD.net.xml --plain-output-prefix plain --proj.plain-geo` and "
    "`netconvert -c plain.netccfg --proj.utm -o NEW.net.xml`, or build it again from OSM with --proj.utm in place of "
    "--proj (in the web wizard, untick the satellite background). Then make its polygons again with "
    "`polyconvert --osm-files FILE --net-file NEW.net.xml`"
)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def frame_of(location: dict[str, str]) -> Frame | None:
    """Return the frame that the attributes of a <location> give, or None if they name no projection."""
    projection = location.get("projParameter", "!")
    if projection in ("!", "", "DHDN_UTM"):  # the last converts Gauss-Krüger coordinates, and places no degrees
        return None
    if projection in ("UTM", "DHDN"):  # SUMO takes the zone from the original coordinates
        west, _, east, _ = _numbers(location["origBoundary"])
        lon = (west + east) / 2
        zone = int(lon / 3)
        gauss_krueger = f"+proj=tmerc +lon_0={3 * zone} +x_0={zone * 1_000_000 + 500_000} +datum=potsdam"
        projection = f"+proj=utm +zone={int(lon + 180) // 6 + 1} +ellps=WGS84" if projection == "UTM" else gauss_krueger
    # A geoid only moves heights, and SUMO too does without its grid file.
    flat = re.sub(r"\+type=crs|\+geoidgrids\S*|\+step \+proj=vgridshift \+grids\S*", "", projection).strip()
    east_m, north_m = _numbers(location.get("netOffset", "0,0"))[:2]
    return Frame(_SIMPLE if flat == "-" else flat, east_m, north_m)


def _unit_lengths_m(frame: Frame, bounds_m: Box) -> list[float]:
    """Return the true length of one unit, in 18 directions at two opposite corners."""
    from pyproj import Geod

    angle_rad = np.radians(np.arange(0, 180, 10))
    start = np.repeat(np.reshape(bounds_m, (2, 2)), len(angle_rad), axis=0)
    end = start + np.tile(np.column_stack((np.cos(angle_rad), np.sin(angle_rad))), (2, 1))
    return list(Geod(ellps="WGS84").inv(*frame.to_lon_lat(start).T, *frame.to_lon_lat(end).T)[2])


def _check_metres(frame: Frame, bounds_m: Box, subject: str) -> None:
    from pyproj.exceptions import ProjError

    try:
        lengths_m = _unit_lengths_m(frame, bounds_m)
    except ProjError as error:
        raise InputError(
            f'{subject}: its net has an unknown projection ({error}); correct projParameter, or write "!" for none'
        ) from None
    if not np.isfinite(lengths_m).all():
        raise InputError(
            f"{subject}: its net lies outside what its projection covers; correct netOffset and projParameter in its "
            '<location>, or write projParameter="!" for none'
        )
    worst_m = max(lengths_m, key=lambda length_m: abs(length_m - 1))
    if abs(worst_m - 1) > TOLERANCE:
        name = "Mercator projection" if re.search(r"=(web)?merc|:3857", frame.projection) else "projection"
        raise InputError(
            f"{subject}: in its net's {name} one unit of length is {worst_m:.3f} m on the ground, not a metre to "
            f"{TOLERANCE:.0%}, so every distance would be wrong. {_REMEDY}"
        )


def net_frame(location: dict[str, str], bounds_m: Box, subject: str) -> Frame | None:
    """Return a net's frame, and refuse one whose unit is not a true metre where the net lies."""
    frame = frame_of(location)
    if frame is None:
        return None
    if location["projParameter"] == "UTM":  # `netconvert -s NET --proj.utm` writes this, and converts nothing
        corners = frame.to_lon_lat(np.reshape(bounds_m, (2, 2)))
        if not np.allclose(corners.ravel(), _numbers(location["origBoundary"]), rtol=0, atol=0.5):
            raise InputError(f"{subject}: its net is labelled as UTM, but its coordinates are not. {_REMEDY}")
    _check_metres(frame, bounds_m, subject)
    return frame
