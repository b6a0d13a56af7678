"""Keeping a folder to one command at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from scenarios.errors import InputError


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Make the folder and lock it. The lock dies with the process, so none is ever left to clear away."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another command; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}; choose another --out") from None
    with held:
        yield
