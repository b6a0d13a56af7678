"""Built maps on disk: a folder each, which is trusted only while every file matches its recorded checksum."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from radio.scene import Footprints
from scenarios.files import atomic, cache_dir
from scenarios.maps.city import CityMap, Edges
from scenarios.maps.frame import Frame

_MANIFEST = "checksums.json"


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> dict[str, Path]:
    """Return all files below a folder, in order, by their path within it."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def make_once(path: Path, is_whole: Callable[[], bool], make: Callable[[], None]) -> None:
    """Make `path` unless it is whole, one process at a time. Only then must the cache be writable."""
    if is_whole():
        return
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):  # it dies with the process
            if not is_whole():
                make()
    except OSError as error:
        if error.errno is None:  # not from the file system
            raise
        raise OSError(
            f"The map cache {cache_dir()} cannot be written ({error}); make room, or name another folder in COSIM_CACHE"
        ) from error


def _is_whole(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / _MANIFEST).read_bytes())
        return "city.json" in recorded and all(checksum(folder / name) == value for name, value in recorded.items())
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def cached_map(key: str, fill: Callable[[Path], None]) -> CityMap:
    """Return the map stored under `key`. If there is none, or it is damaged, `fill` makes it in an empty folder."""
    folder = cache_dir().resolve() / "maps" / key
    make_once(folder, lambda: _is_whole(folder), lambda: _refill(folder, fill))
    return _read_map(folder)


def _refill(folder: Path, fill: Callable[[Path], None]) -> None:
    if folder.exists():
        logging.getLogger("cosim").info("The cached map in %s is damaged; building it again", folder)
        shutil.rmtree(folder)
    folder.mkdir()
    try:
        fill(folder)
        checksums = {name: checksum(path) for name, path in files_in(folder).items() if name != _MANIFEST}
        with atomic(folder / _MANIFEST) as manifest:
            manifest.write_text(json.dumps(checksums), encoding="utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _to_wkb(shapes: NDArray[np.object_]) -> NDArray[np.uint8]:
    return np.frombuffer(shapely.to_wkb(shapely.GeometryCollection(list(shapes))), np.uint8)


def _from_wkb(data: NDArray[np.uint8]) -> NDArray[np.object_]:
    return shapely.get_parts(shapely.from_wkb(data.tobytes()))


def write_map(city: CityMap) -> None:
    """Store a map beside its SUMO file."""
    facts = {name: getattr(city, name) for name in ("source", "origin", "checksum", "report", "warnings", "bounds_m")}
    facts.update(sumo_file=city.sumo_file.name, tunnels=city.tunnel_edges, frame=city.frame and astuple(city.frame))
    city.sumo_file.with_name("city.json").write_text(json.dumps(facts), encoding="utf-8")
    np.savez(
        city.sumo_file.with_name("city.npz"),
        buildings=_to_wkb(city.buildings.outlines),
        building_height_m=city.buildings.height_m,
        foliage=_to_wkb(city.foliage.outlines),
        foliage_height_m=city.foliage.height_m,
        roads=_to_wkb(city.roads),
        road_draw=city.road_draw,
        junctions_xy_m=city.junctions_xy_m,
        road_xyz_m=city.road_xyz_m,
        **city.edges._asdict(),
    )


def _read_map(folder: Path) -> CityMap:
    facts = json.loads((folder / "city.json").read_bytes())
    with np.load(folder / "city.npz") as arrays:
        return CityMap(
            source=facts["source"],
            origin=facts["origin"],
            checksum=facts["checksum"],
            report=facts["report"],
            warnings=tuple(facts["warnings"]),
            sumo_file=folder / facts["sumo_file"],
            bounds_m=tuple(facts["bounds_m"]),
            buildings=Footprints(_from_wkb(arrays["buildings"]), arrays["building_height_m"]),
            foliage=Footprints(_from_wkb(arrays["foliage"]), arrays["foliage_height_m"]),
            roads=_from_wkb(arrays["roads"]),
            road_draw=arrays["road_draw"],
            junctions_xy_m=arrays["junctions_xy_m"],
            frame=Frame(*facts["frame"]) if facts["frame"] else None,
            edges=Edges(*(arrays[name] for name in Edges._fields)),
            tunnel_edges=tuple(facts["tunnels"]),
            road_xyz_m=arrays["road_xyz_m"],
        )
