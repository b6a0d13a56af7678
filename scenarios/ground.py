"""The lie of the land, as far as the heights of a SUMO net's roads tell it. The lowest road is at height 0."""

import numpy as np
import shapely

from radio.scene import Floats, Footprints
from scenarios.maps.city import CityMap

BESIDE_M = 10.0


def lowest_road_m(city: CityMap) -> float | None:
    """Return the net's own height for its lowest road, or None if the map has no heights."""
    return float(city.road_xyz_m[:, 2].min()) if len(city.road_xyz_m) else None


def relief_m(city: CityMap) -> float:
    return float(np.ptp(city.road_xyz_m[:, 2])) if len(city.road_xyz_m) else 0.0


def ground_m(city: CityMap, xy_m: Floats) -> Floats:
    """Return the height of the road that is nearest to each place."""
    return _lowest_m(city, xy_m, 0.0)


def on_the_ground(city: CityMap, buildings: Footprints) -> Footprints:
    """Return the buildings with their roofs' heights. Each stands on the lowest road beside it, not on a viaduct."""
    if not len(city.road_xyz_m):
        return buildings
    centres_m = shapely.get_coordinates(shapely.centroid(buildings.outlines))
    return Footprints(buildings.outlines, buildings.height_m + _lowest_m(city, centres_m, BESIDE_M))


def _lowest_m(city: CityMap, xy_m: Floats, slack_m: float) -> Floats:
    """Return the least height among the roads that are at most `slack_m` farther from each place than the nearest."""
    if not len(city.road_xyz_m) or not len(xy_m):
        return np.zeros(len(xy_m))
    from scipy.spatial import KDTree

    tree, height_m = KDTree(city.road_xyz_m[:, :2]), city.road_xyz_m[:, 2] - city.road_xyz_m[:, 2].min()
    around = tree.query_ball_point(xy_m, tree.query(xy_m)[0] + slack_m + 1e-6)
    return np.array([height_m[points].min() for points in around])
