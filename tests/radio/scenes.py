"""Small scenes and traffic for the radio's tests."""

import math
from dataclasses import replace

import numpy as np
import shapely

from radio.draws import key
from radio.scene import Footprints, Motion, Scene, Vehicles, still

CAR, BUS = (5.0, 1.75, 1.5), (12.0, 2.0, 3.0)
CARRIER_GHZ = 5.89
WAVE_M = 299_792_458 / 5.89e9


def free_space(distance_m):
    return 20 * np.log10(4 * math.pi * np.asarray(distance_m) / WAVE_M)


def footprints(outlines, height_m=18.0):
    """Make footprints of polygons or of (west, south, east, north) boxes."""
    shapes = [shapely.box(*outline) if isinstance(outline, tuple) else outline for outline in outlines]
    return Footprints(np.array(shapes, object), np.full(len(shapes), height_m, float))


def scene_of(buildings=(), rsus=(), height_m=18.0, foliage=(), **settings):
    return Scene(
        buildings=footprints(buildings, height_m),
        foliage=footprints(foliage),
        rsu_ids=tuple(f"rsu{k}" for k in range(len(rsus))),
        rsu_xyz_m=np.array(rsus, float).reshape(-1, 3),
        **{"carrier_ghz": CARRIER_GHZ, "fading": False, **settings},
    )


def traffic(xy_m, size_m=CAR, heading_rad=0.0, is_cav=True, in_tunnel=False, time_s=0.0, ids=None):
    count = len(xy_m)
    ids = tuple(f"v{k}" for k in range(count)) if ids is None else tuple(ids)
    return Vehicles(
        time_s=time_s,
        ids=ids,
        keys=np.array([key(name) for name in ids], np.uint64),
        xy_m=np.array(xy_m, float).reshape(-1, 2),
        heading_rad=np.full(count, heading_rad, float),
        speed_mps=np.zeros(count),
        size_m=np.full((count, 3), size_m, float),
        is_cav=np.full(count, is_cav, bool),
        in_tunnel=np.full(count, in_tunnel, bool),
    )


def losses(channel, scene, vehicles):
    """Return {(i, j): (loss, class)} with i < j, for every pair that a channel rates."""
    channel.prepare(scene, math.inf)
    paths = channel.propagate(vehicles)
    rows = zip(paths.first.tolist(), paths.second.tolist(), paths.loss_db, paths.link_class, strict=True)
    return {(min(i, j), max(i, j)): (loss, link_class) for i, j, loss, link_class in rows}


def random_town(seed, size_m=500.0, buildings=40, count=90, offset_m=0.0, **settings):
    """Return a scene of scattered, tilted buildings, some with courtyards, and traffic outside them."""
    rng = np.random.default_rng(seed)
    outlines = []
    for x, y in rng.uniform(0, size_m, (buildings, 2)) + offset_m:
        outline = shapely.box(x, y, x + rng.uniform(8, 70), y + rng.uniform(8, 40))
        outline = outline.difference(outline.buffer(-7, join_style="mitre")) if rng.random() < 0.3 else outline
        outlines.append(shapely.affinity.rotate(outline, rng.uniform(0, 180)))
    places = rng.uniform(0, size_m, (4 * count, 2)) + offset_m
    places = places[~shapely.contains_xy(shapely.union_all(outlines), *places.T)]
    scene = scene_of(outlines, [(*xy, 5.0) for xy in places[count : count + 3]], **settings)
    size = np.where(rng.random((count, 1)) < 0.2, BUS, CAR)
    return scene, traffic(places[:count], size, rng.uniform(0, 2 * math.pi, count), rng.random(count) < 0.6)


def driving(vehicles, instants=5, gap_s=0.2, speed_mps=10.0):
    """Return the motion of vehicles that drive straight on."""
    time_s = vehicles.time_s + gap_s * np.arange(instants + 1)
    forward = np.column_stack([np.cos(vehicles.heading_rad), np.sin(vehicles.heading_rad)])
    xy_m = vehicles.xy_m + speed_mps * (time_s - time_s[0])[:, None, None] * forward
    same = {name: getattr(still(vehicles), name) for name in ("heading_rad", "speed_mps", "in_tunnel", "ground_m")}
    return Motion(
        first=vehicles,
        time_s=time_s[:-1],
        xy_m=xy_m[:-1],
        following=replace(vehicles, time_s=time_s[-1], xy_m=xy_m[-1]),
        **{name: np.repeat(values, instants, axis=0) for name, values in same.items()},
    )
