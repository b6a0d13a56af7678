"""Measure the [map.style] of the four Rome districts, and of the maps generated from those figures.

Usage: COSIM_TEST_DATA=FOLDER python -m benchmarks.map_styles [PICTURE.png]
"""

import os
import sys
from pathlib import Path

import numpy as np
import shapely
from matplotlib.figure import Figure
from shapely.plotting import patch_from_polygon

from scenarios.maps.city import CityMap
from scenarios.maps.generate.streets import regularity
from scenarios.maps.load import load_map
from scenarios.rsus import place_rsus
from scenarios.schema import MapSpec, MapStyle, Place, Scenario

CENTRES = {
    "porta_pia": Place(lat=41.9093, lon=12.5013),
    "trastevere": Place(lat=41.8885, lon=12.4700),
    "ostiense": Place(lat=41.8680, lon=12.4800),
    "marconi": Place(lat=41.8655, lon=12.4680),
}
FRONTAGE_M = 30  # road with no wall this near on one side runs by open land, and has no width to measure


def measure_style(city: CityMap) -> MapStyle:
    """Return a district's style, as docs/generated-maps.md defines it."""
    district = shapely.box(*city.bounds_m)
    built_up = shapely.union_all(city.buildings.outlines).intersection(district)
    streets = shapely.union_all(shapely.linestrings(np.stack([city.edges.start_xy_m, city.edges.end_xy_m], axis=1)))
    faces = shapely.STRtree(shapely.get_parts(shapely.polygonize([streets])))
    blocks = faces.geometries[np.unique(faces.query(shapely.point_on_surface(city.buildings.outlines), "within")[1])]
    return MapStyle.model_construct(
        built_up_share=round(built_up.area / district.area, 2),
        block_m=round(np.sqrt(np.median(shapely.area(blocks)))),
        street_width_m=round(np.median(_widths_m(city))),
        regularity=round(regularity(city.roads, city.bounds_m[2] - city.bounds_m[0]), 2),
    )


def _widths_m(city: CityMap) -> np.ndarray:
    """Return the distance from wall to wall, square to the road, every 10 m that has a wall on both sides."""
    xy_m, road = shapely.get_coordinates(shapely.segmentize(city.roads, 10), return_index=True)
    same_road = road[1:] == road[:-1]
    middles, steps = (xy_m[1:] + xy_m[:-1])[same_road] / 2, np.diff(xy_m, axis=0)[same_road]
    across = FRONTAGE_M * steps[:, ::-1] * (1, -1) / np.hypot(*steps.T)[:, None]
    buildings = shapely.STRtree(city.buildings.outlines)
    to_wall_m = np.full((2, len(middles)), np.inf)
    for side, ends in zip(to_wall_m, (middles + across, middles - across), strict=True):
        rays = shapely.linestrings(np.stack([middles, ends], axis=1))
        ray, building = buildings.query(rays, "intersects")
        indoors = shapely.intersection(rays[ray], buildings.geometries[building])
        np.minimum.at(side, ray, shapely.distance(shapely.points(middles[ray]), indoors))
    return to_wall_m[:, np.isfinite(to_wall_m).all(axis=0)].sum(axis=0)


def draw(pairs: dict[str, tuple[CityMap, CityMap]], path: str) -> None:
    """Draw each real district above its generated twin, with four RSUs."""
    figure = Figure(figsize=(5 * len(pairs), 10.6), layout="constrained")
    for column, (name, pair) in zip(figure.subplots(2, len(pairs)).T, pairs.items(), strict=True):
        for axes, city, label in zip(column, pair, ("© OpenStreetMap contributors", "generated map"), strict=True):
            for footprints, colour in ((city.foliage, "#8fc98a"), (city.buildings, "#8a8177")):
                for outline in shapely.orient_polygons(footprints.outlines):
                    axes.add_artist(patch_from_polygon(outline, facecolor=colour, edgecolor="white", linewidth=0.3))
            for road in city.roads:
                axes.plot(*road.xy, color="#0072b2", linewidth=0.7)
            axes.plot(
                *place_rsus(Scenario(map={"generated": True}), city).xyz_m[:, :2].T, "^", color="#d55e00", markersize=11
            )
            axes.set(xlim=city.bounds_m[::2], ylim=city.bounds_m[1::2], xticks=[], yticks=[], aspect=1)
            axes.set_title(f"{name}: {label}")
    figure.savefig(path)


def main() -> None:
    folder = Path(os.environ["COSIM_TEST_DATA"]) / "maps" / "rome"
    print("| District, real / generated |", " | ".join(MapStyle.model_fields), "|\n|---|---|---|---|---|")
    pairs = {}
    for name, centre in CENTRES.items():
        real = load_map(MapSpec(file=folder / f"{name}.osm.gz", centre=centre))
        style = measure_style(real)
        twin = load_map(MapSpec(generated=True, centre=centre, style=style))
        cells = [f"{asked:g} / {got:g}" for (_, asked), (_, got) in zip(style, measure_style(twin), strict=True)]
        print(f"| {name} |", " | ".join(cells), "|")
        pairs[name] = real, twin
    if sys.argv[1:]:
        draw(pairs, sys.argv[1])


if __name__ == "__main__":
    main()
