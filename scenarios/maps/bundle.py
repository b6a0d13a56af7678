"""A built map as bytes, for workers that share no folder with the machine that built it."""

import hashlib
import io
import zipfile

from scenarios.maps.cache import cached_map, files_in
from scenarios.maps.city import CityMap


def pack_map(city: CityMap) -> bytes:
    """Return all that is needed to run on a map. The same map gives the same bytes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, path in files_in(city.sumo_file.parent).items():
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return data.getvalue()


def unpack_map(data: bytes) -> CityMap:
    """Put a packed map into this machine's cache, unless it is there, and return it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return cached_map(hashlib.sha256(data).hexdigest()[:24], archive.extractall)
