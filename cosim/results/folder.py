"""Choosing the folder for a result, without ever overwriting an earlier one."""

import re
import tempfile
from datetime import datetime
from itertools import count
from pathlib import Path

from scenarios.errors import InputError

_RESULT_FILES = (
    *("summary.json", "steps.csv", "snapshots.jsonl.gz", "links.csv.gz", "runs.csv"),
    *("connectivity.png", "latency.png", "map.png", "report.html", "replay.json.gz"),
)


def new_folder_name(name: str) -> Path:
    """Return results/NAME-DATE-TIME, or with a number behind it if that is taken."""
    stem = f"{re.sub(r'[^0-9A-Za-z]+', '_', name).strip('_').lower()[:60] or 'run'}-{datetime.now():%Y%m%d-%H%M%S}"
    candidates = (Path("results", stem + f"-{number}" * (number > 1)) for number in count(1))
    return next(folder for folder in candidates if not folder.exists())


def check_free(folder: Path) -> None:
    """Refuse a folder that holds a result or cannot be written to, before any time is spent."""
    for name in _RESULT_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a result ({name}); choose another --out, or delete it first")
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}; choose another --out") from None
