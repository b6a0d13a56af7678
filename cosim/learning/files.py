"""The folder of a dataset, a training run or an evaluation: one command at a time, and files whole or not at all."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from cosim.results.folder import sole_use
from scenarios.errors import InputError
from scenarios.files import atomic


def claimed(out: Path, refusal: str, resumable: Callable[[], bool] = lambda: False) -> AbstractContextManager[None]:
    """Lock a folder, which must be new, empty or hold work that this command carries on."""

    def check(folder: Path) -> None:
        if any(folder.glob("[!.]*")) and not resumable():
            raise InputError(f"{folder} {refusal}; give another --out, or delete it")

    return sole_use(out, check)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)
