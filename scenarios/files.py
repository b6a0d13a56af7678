"""Finding files, and writing them so that a reader finds them whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def from_home(path: str | Path) -> Path:
    """Expand a leading tilde. Unlike `Path.expanduser`, this leaves a name such as `~draft.toml` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_dir() -> Path:
    """Return the folder for downloaded and built maps: COSIM_CACHE, or the user's cache."""
    return from_home(os.environ.get("COSIM_CACHE") or user_cache_path("v2x-cosim"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix; it replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # as from a full disk
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
