"""Opening the files that a map is made from, OSM's and SUMO's alike."""

import bz2
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast
from xml.etree import ElementTree

from scenarios.errors import InputError

MAX_COMPRESSED_MB = 200
MAX_PLAIN_MB = 2000
CROP = "cut the district out of it first, for instance with `osmium extract`"


def check_file(path: Path, if_too_large: str = CROP) -> None:
    """Refuse a file that is missing, unreadable or too large."""
    if not path.is_file():
        raise InputError(f"{path}: no such map file; correct map.file or --map, or use --map generated")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it")
    limit_mb = MAX_COMPRESSED_MB if path.suffix.lower() in (".pbf", ".gz", ".bz2") else MAX_PLAIN_MB
    if path.stat().st_size > limit_mb * 1e6:
        raise InputError(f"{path}: it is larger than the limit of {limit_mb} MB; {if_too_large}")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain or compressed map file. Any sign of damage inside the block becomes an InputError."""
    try:
        opener = {".gz": gzip.open, ".bz2": bz2.open}.get(path.suffix.lower(), open)
        with opener(path, "rb") as file:  # type: ignore[operator]
            yield cast(IO[bytes], file)
    except InputError:
        raise
    except (OSError, EOFError, zlib.error, ElementTree.ParseError, RuntimeError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). It is cut off, damaged or not in the format that its name says; "
            "download or export it again"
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
