"""What stands between the streets: buildings, squares and parks."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from shapely import affinity

from radio.scene import Floats, Footprints
from scenarios.errors import InputError
from scenarios.maps.generate.streets import Plan
from scenarios.schema import MapStyle

Polygons = NDArray[np.object_]

STOREY_M = 3.2
MIN_BUILDING_M2 = 40.0
PARKS_PER_KM2 = 2
SQUARES_PER_KM2 = 3
MAX_OPEN_SHARE = 0.04  # of the blocks, for parks and again for squares


class Land(NamedTuple):
    buildings: Footprints
    squares: Polygons
    parks: Polygons
    woods: Polygons


class _Lots(NamedTuple):
    """Possible buildings. Those of lowest rank are built, until the built-up share is met."""

    outlines: Polygons
    height_m: Floats
    rank: Floats


def fill_blocks(plan: Plan, size_m: float, style: MapStyle, rng: Generator) -> Land:
    """Build on the plan's blocks until the central square of side `size_m` has the style's built-up share."""
    district = shapely.box(-size_m / 2, -size_m / 2, size_m / 2, size_m / 2)
    blocks = np.array(plan.blocks, object)
    parks, squares = _open_spaces(blocks, district, rng)
    lots = [_lots(block, rng) for block in np.delete(blocks, [*parks, *squares])]
    woods = np.array([wood for park in blocks[parks] for wood in _woods(park, rng)], object)
    return Land(_build(lots, district, style), blocks[squares], blocks[parks], woods)


def _open_spaces(blocks: Polygons, district: shapely.Polygon, rng: Generator) -> tuple[list[int], list[int]]:
    """Return the indices of the parks, which are among the larger blocks, and of the squares, among the smaller."""
    inside = np.flatnonzero(shapely.contains(district, blocks))
    smaller, larger = np.array_split(inside[np.argsort(shapely.area(blocks[inside]))], 2)
    parks, squares = (
        rng.permutation(pool)[: round(min(per_km2 * district.area / 1e6, MAX_OPEN_SHARE * len(inside)))].tolist()
        for pool, per_km2 in ((larger, PARKS_PER_KM2), (smaller, SQUARES_PER_KM2))
    )
    return parks, squares


def _woods(park: shapely.Polygon, rng: Generator) -> Polygons:
    centres = shapely.points(rng.uniform(park.bounds[:2], park.bounds[2:], (3 + int(park.envelope.area / 900), 2)))
    crowns = shapely.union_all(shapely.buffer(centres, rng.uniform(8, 18, len(centres)), quad_segs=3))
    return _sizeable(crowns.intersection(park.buffer(-3)))


def _lots(block: shapely.Polygon, rng: Generator) -> _Lots:
    """Divide a block into buildings along its streets and, to be built later, others in its yard."""
    depth_m = rng.uniform(12, 20)
    yard = block.buffer(-depth_m, join_style="mitre")
    front = block.difference(yard) if yard.area > 100 else block
    form = rng.random()
    if form < 0.25 and block.area < 6000:  # one building round a courtyard
        houses = _sizeable(front)
    else:
        houses = _terrace(block, front, depth_m, rng.uniform(2, 4) if form > 0.65 else 0, rng)
    back = _back_buildings(yard.buffer(-3, join_style="mitre"), rng)
    storeys = rng.integers(4, 8) + np.concatenate([rng.integers(-1, 3, len(houses)), rng.integers(-3, 1, len(back))])
    rank = rng.uniform(0, 0.7) + np.concatenate([rng.uniform(0, 0.6, len(houses)), rng.uniform(0.2, 1.3, len(back))])
    return _Lots(np.concatenate([houses, back]), storeys * STOREY_M + 1, rank)


def _terrace(block: shapely.Polygon, front: shapely.Geometry, depth_m: float, gap_m: float, rng: Generator) -> Polygons:
    """Cut the strip along the streets into houses, with `gap_m` left free on each side of each."""
    count = max(2, round(block.length / rng.uniform(28, 48)))
    spots = (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count
    seeds = shapely.multipoints(shapely.line_interpolate_point(block.exterior, spots, normalized=True))
    plots = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=block.buffer(depth_m).envelope))
    return _sizeable(shapely.intersection(shapely.buffer(plots, -gap_m) if gap_m else plots, front))


def _back_buildings(yard: shapely.Geometry, rng: Generator) -> Polygons:
    """Fill a yard with rows of buildings that follow its longest direction."""
    if yard.area < MIN_BUILDING_M2:
        return np.empty(0, object)
    corner, along, _, across = shapely.get_coordinates(shapely.oriented_envelope(yard))[:4]
    axes = np.array([along - corner, across - corner])
    length_m = np.hypot(*axes.T)
    counts = np.ceil(length_m / rng.uniform(24, 44, 2))
    low = np.mgrid[: counts[0], : counts[1]].reshape(2, -1).T / counts
    alley = rng.uniform(0.5, 3, low.shape) / length_m
    boxes = shapely.multipolygons(shapely.box(*(low + alley).T, *(low + 1 / counts - alley).T))
    placed = affinity.affine_transform(boxes, [*axes.T.ravel(), *corner])
    return _sizeable(shapely.intersection(shapely.get_parts(placed), yard))


def _sizeable(shapes: Polygons | shapely.Geometry) -> Polygons:
    parts = shapely.get_parts(shapes)
    area_m2 = shapely.area(parts)
    return parts[(area_m2 > MIN_BUILDING_M2) & (area_m2 > 1.5 * shapely.length(parts))]  # no slivers


def _build(lots: list[_Lots], district: shapely.Polygon, style: MapStyle) -> Footprints:
    outlines, height_m, rank = (np.concatenate([np.empty(0), *(block[k] for block in lots)]) for k in range(3))
    order = np.argsort(rank)
    share = (
        np.cumsum([0, *shapely.area(shapely.clip_by_rect(outlines[order].astype(object), *district.bounds))])
        / district.area
    )
    if share[-1] < style.built_up_share:
        raise InputError(
            f"map.style: blocks of {style.block_m:g} m and streets of {style.street_width_m:g} m leave room for a "
            f"built_up_share of {np.floor(share[-1] * 100) / 100:g}, not {style.built_up_share:g}; lower it or "
            "street_width_m, or raise block_m"
        )
    built = np.sort(order[: np.argmin(np.abs(share - style.built_up_share))])
    return Footprints(outlines[built], height_m[built])
