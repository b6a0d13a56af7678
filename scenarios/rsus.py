"""Where the roadside units stand: at the scenario's sites, or at the junctions that see the most road."""

import logging
from dataclasses import dataclass
from itertools import islice

import numpy as np
import shapely

from radio.scene import Floats
from scenarios.coverage import candidate_junctions, covering_sites, random_sites
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.schema import RsuSite, RsuSpec

MAX_OUTSIDE_M = 500.0  # how far beyond the district's edge a site may lie


@dataclass(frozen=True, eq=False, kw_only=True)
class Rsus:
    """The r roadside units of a run."""

    ids: tuple[str, ...]
    xyz_m: Floats  # (r, 3) the antennas
    max_capacity_mbps: Floats  # (r,)
    load: Floats  # (r,)


def place_rsus(spec: RsuSpec, city: CityMap) -> Rsus:
    """Return the RSUs of an [rsus] table on a map."""
    if spec.sites is None:
        xy_m = _at_junctions(len(spec.ids), spec.site_seed, city)
    else:
        xy_m = np.array([_locate(site, name, city) for site, name in zip(spec.sites, spec.ids, strict=True)])
    rsus = Rsus(
        ids=spec.ids,
        xyz_m=np.column_stack([xy_m.reshape(-1, 2), _per_rsu(spec, "height_m")]),
        max_capacity_mbps=_per_rsu(spec, "max_capacity_mbps"),
        load=_per_rsu(spec, "load"),
    )
    for array in (rsus.xyz_m, rsus.max_capacity_mbps, rsus.load):
        array.flags.writeable = False
    if spec.sites:
        _warn_of_indoor_sites(rsus, city)
    return rsus


def _per_rsu(spec: RsuSpec, key: str) -> Floats:
    own = [getattr(site, key) for site in spec.sites] if spec.sites else [None] * len(spec.ids)
    return np.array([getattr(spec, key) if value is None else value for value in own], float)


def _at_junctions(count: int, seed: int | None, city: CityMap) -> Floats:
    if count == 0:
        return np.empty((0, 2))
    junctions_xy_m = candidate_junctions(city)
    if count > len(junctions_xy_m):
        raise InputError(
            f"rsus.count: {count} RSUs need as many junctions, and this map has {len(junctions_xy_m)} that can take "
            "one; lower the count, or give the positions in rsus.sites"
        )
    sites = covering_sites(city, junctions_xy_m) if seed is None else random_sites(city, junctions_xy_m, seed)
    return junctions_xy_m[list(islice(sites, count))]


def _locate(site: RsuSite, name: str, city: CityMap) -> tuple[float, float]:
    if site.lat is not None and site.lon is not None:
        xy_m = city.to_xy_m(site.lat, site.lon)
        if _is_near(xy_m, city):
            return xy_m
        problem = f"rsus.sites: {name} at lat = {site.lat}, lon = {site.lon} lies far outside the map"
        if abs(site.lon) <= 90 and _is_near(city.to_xy_m(site.lon, site.lat), city):
            raise InputError(
                f"{problem}; its latitude and longitude look swapped: write lat = {site.lon}, lon = {site.lat}"
            )
        raise InputError(f"{problem}; move it into the district, or change [map]")
    assert site.x_m is not None and site.y_m is not None  # the schema admits no third form
    if _is_near((site.x_m, site.y_m), city):
        return site.x_m, site.y_m
    west, south, east, north = city.bounds_m
    raise InputError(
        f"rsus.sites: {name} at x_m = {site.x_m}, y_m = {site.y_m} lies far outside the map; "
        f"give x_m from {west:.0f} to {east:.0f} and y_m from {south:.0f} to {north:.0f}"
    )


def _is_near(xy_m: tuple[float, float], city: CityMap) -> bool:
    west, south, east, north = city.bounds_m
    x_m, y_m = xy_m
    return all(beyond_m <= MAX_OUTSIDE_M for beyond_m in (west - x_m, x_m - east, south - y_m, y_m - north))


def _warn_of_indoor_sites(rsus: Rsus, city: CityMap) -> None:
    found = shapely.STRtree(city.buildings.outlines).query(shapely.points(rsus.xyz_m[:, :2]), "within")
    for rsu, building in found.T:
        if rsus.xyz_m[rsu, 2] < city.buildings.height_m[building]:
            logging.getLogger("cosim").warning(
                "rsus.sites: %s stands inside a building %.0f m high, whose walls block it; move it into the street",
                rsus.ids[rsu],
                city.buildings.height_m[building],
            )
