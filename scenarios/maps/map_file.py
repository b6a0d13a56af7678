"""Opening the files that a map is made from, OSM's and SUMO's alike."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from scenarios.errors import InputError

MAX_COMPRESSED_MB = 200
MAX_PLAIN_MB = 2000
CROP = "cut the district out of it first, for instance with `osmium extract`"
PBF_START = rb".{4,8}OSMHeader"

_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, ElementTree.ParseError, RuntimeError, ValueError, LookupError


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(32)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror})") from None


def check_file(path: Path, if_too_large: str = CROP) -> None:
    """Refuse a file that is missing, unreadable or too large."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the map file in it")
    if not path.is_file():
        raise InputError(f"{path}: no such map file; correct map.file or --map, or use --map generated")
    start = _first_bytes(path)
    is_compressed = start.startswith(tuple(_UNPACKERS)) or re.match(PBF_START, start, re.DOTALL)
    limit_mb = MAX_COMPRESSED_MB if is_compressed else MAX_PLAIN_MB
    if path.stat().st_size > limit_mb * 1e6:
        raise InputError(f"{path}: it is larger than the limit of {limit_mb} MB; {if_too_large}")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain or compressed file, whatever its name. Any sign of damage inside the block becomes an InputError."""
    start = _first_bytes(path)
    opener = next((unpacker for magic, unpacker in _UNPACKERS.items() if start.startswith(magic)), open)
    try:
        with opener(path, "rb") as file:
            yield file
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path}: cannot be read ({error}). It is cut off or damaged; download or export it again"
        ) from error


def top_level(file: IO[bytes]) -> Iterator[ElementTree.Element]:
    """Yield each child of an XML file's root, and then forget it; last of all the emptied root."""
    events = ElementTree.iterparse(file, ("start", "end"))
    _, root = next(events)
    depth = 0
    for event, element in events:
        depth += 1 if event == "start" else -1
        if depth == 0:
            yield element
            del root[:]
    yield root
