"""The folder of a dataset, a training run or an evaluation: one command at a time, and files whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cosim.studies.lock import sole_use
from scenarios.errors import InputError
from scenarios.files import atomic


@contextmanager
def claimed(out: Path, refusal: str, resumable: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Lock a folder, which must be new, empty or hold work that this command carries on."""

    def check() -> None:
        if any(out.glob("[!.]*")) and not resumable():
            raise InputError(f"{out} {refusal}; give another --out, or delete it")

    check()  # first without the lock, whose file would litter a folder that is not ours
    with sole_use(out):
        check()
        yield


def write_atomically(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)
