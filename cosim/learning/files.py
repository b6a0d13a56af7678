"""Writing a file of a dataset or a training run, whole or not at all."""

from pathlib import Path

from scenarios.files import atomic


def write_atomically(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)
