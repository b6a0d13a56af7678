"""Choosing the folder for a result, without ever overwriting an earlier one."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from scenarios.errors import InputError

_RESULT_FILES = (
    *("summary.json", "steps.csv", "snapshots.jsonl.gz", "links.csv.gz", "runs.csv"),
    *("connectivity.png", "latency.png", "map.png", "report.html", "replay.json.gz"),
)


@contextmanager
def new_folder(name: str) -> Iterator[Path]:
    """Make results/NAME-DATE-TIME, with a number behind it if that is taken, and remove it again if it stays empty.

    Making it claims it against a run that starts in the same second.
    """
    stem = f"{re.sub(r'[^0-9A-Za-z]+', '_', name).strip('_').lower()[:60] or 'run'}-{datetime.now():%Y%m%d-%H%M%S}"
    _check_writable(Path("results"))
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path("results", stem + f"-{number}" * (number > 1))).mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            os.removedirs(folder)


def check_free(folder: Path) -> None:
    """Refuse a folder that holds a result or cannot be written to, before any time is spent."""
    for name in _RESULT_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a result ({name}); choose another --out, or delete it first")
    _check_writable(folder)


def _check_writable(folder: Path) -> None:
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}; choose another --out") from None
