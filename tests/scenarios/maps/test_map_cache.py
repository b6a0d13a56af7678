import errno
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenarios.errors import InputError
from scenarios.maps import importer, load
from scenarios.maps.bundle import pack_map, unpack_map
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec
from tests.scenarios.maps.towns import CENTRE, box, crossroads


@pytest.fixture(autouse=True)
def builds(tmp_path, monkeypatch):
    """An empty cache, and a list that grows with each import."""
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "cache"))
    started, real = [], importer.import_osm

    def counted(*arguments):
        started.append(arguments)
        time.sleep(0.02)
        return real(*arguments)

    monkeypatch.setattr(importer, "import_osm", counted)
    return started


def test_a_map_is_built_again_only_when_its_data_or_settings_change(tmp_path, builds):
    town = crossroads()
    town.load(tmp_path)
    town.load(tmp_path)
    assert len(builds) == 1
    assert town.load(tmp_path, building_height_m=5).buildings.height_m.tolist() == [5]
    town.way(box(50, 50, 60, 60), building="yes")
    assert len(town.load(tmp_path).buildings) == 2


@pytest.mark.parametrize("name", ["roads.net.xml", "city.npz", "city.json", "checksums.json"])
def test_a_damaged_file_is_rebuilt(tmp_path, builds, name):
    damaged = crossroads().load(tmp_path).sumo_file.with_name(name)
    damaged.write_bytes(damaged.read_bytes()[:-20])
    assert len(crossroads().load(tmp_path).buildings) == 1
    assert len(builds) == 2


def test_runs_that_start_together_build_once(tmp_path, builds):
    with ThreadPoolExecutor(4) as pool:
        cities = list(pool.map(load_map, [crossroads().spec(tmp_path)] * 4))
    assert [len(city.buildings) for city in cities] == [1] * 4
    assert len(builds) == 1


def test_a_full_disk_leaves_nothing_to_trust(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*COSIM_CACHE"):
        patch.setattr(load, "write_map", full)
        crossroads().load(tmp_path)
    assert not list((tmp_path / "cache").rglob("*.xml"))
    assert len(crossroads().load(tmp_path).buildings) == 1


def test_a_cache_that_cannot_be_made_names_the_remedy(tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    with pytest.raises(OSError, match=r"cannot be written.*COSIM_CACHE"):
        crossroads().load(tmp_path)


def test_the_maps_folder_is_searched_by_name(tmp_path, monkeypatch):
    (tmp_path / "Old Town.OSM").write_text(crossroads().text())
    spec = MapSpec(name="old_town", centre=CENTRE, size_m=400)
    monkeypatch.setenv("COSIM_MAPS", str(tmp_path))
    assert load_map(spec).origin == "Old Town.OSM"
    monkeypatch.setenv("COSIM_MAPS", str(tmp_path / "misspelt"))
    with pytest.raises(InputError, match="COSIM_MAPS"):
        load_map(spec)


def test_a_download_is_kept_until_it_is_damaged(tmp_path, monkeypatch):
    downloads = []

    def download(path, *_):
        downloads.append(path)
        path.write_text(crossroads().text())

    monkeypatch.setattr("scenarios.maps.overpass.download", download)
    for height_m in (10, 20):
        load_map(MapSpec(centre=CENTRE, size_m=400, building_height_m=height_m))
    assert len(downloads) == 1
    with monkeypatch.context() as read_only:
        read_only.setattr("filelock.FileLock", None)
        load_map(MapSpec(centre=CENTRE, size_m=400, building_height_m=10))
    downloads[0].write_text("<osm>")
    assert len(load_map(MapSpec(centre=CENTRE, size_m=400)).buildings) == 1
    assert len(downloads) == 2


def test_a_packed_map_opens_in_another_cache(tmp_path, monkeypatch):
    city = crossroads().load(tmp_path)
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "elsewhere"))
    copy = unpack_map(pack_map(city))
    assert copy.sumo_file.is_relative_to(tmp_path / "elsewhere")
    assert copy.sumo_file.read_bytes() == city.sumo_file.read_bytes()
    assert (copy.checksum, copy.frame, copy.buildings.outlines[0]) == (
        city.checksum,
        city.frame,
        city.buildings.outlines[0],
    )
