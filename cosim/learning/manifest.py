"""A finished dataset: the list of its shards, and reading examples from them."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from cosim.learning.shards import Example, Shard
from scenarios.errors import InputError

FORMAT = 1
MANIFEST = "dataset.json"
Split = Literal["train", "validation", "test"]
Progress = Callable[[int, int], None]  # takes the count done and the total

_SHUFFLED_LINKS = 10_000_000  # how many are in memory at once, about 200 MB


class Counts(BaseModel):
    snapshots: int = 0
    cavs: int = 0
    links: int = 0
    active: int = 0
    proved: int = 0


class Entry(Counts):
    """One shard: a run, or a stretch of a snapshot file."""

    file: str
    regime: str
    district: str
    split: Split


class CrossCheck(BaseModel):
    """How a sample of the labels compares with the MILP."""

    sampled: int = 0
    confirmed: int = 0  # the MILP proved the label's count optimal
    bettered: int = 0  # the MILP served more than a label that was not marked as proved


class Manifest(BaseModel):
    format: int = FORMAT
    sources: list[str]
    warnings: list[str] = []
    cross_check: CrossCheck = CrossCheck()
    shards: list[Entry]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise InputError(f"{path}: this dataset has format {content['format']}; upgrade v2x-cosim to read it")
        manifest = Manifest.model_validate(content)
    except OSError:
        raise InputError(f"{folder} holds no finished dataset; give the --out folder of `cosim dataset`") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, ValidationError):
        raise InputError(f"{path} is damaged; run `cosim dataset` again to rebuild it") from None
    for entry in manifest.shards:
        if not (folder / entry.file).is_file():
            raise InputError(f"{folder / entry.file} is missing; run `cosim dataset` again to rebuild it")
    return manifest


def total(entries: Sequence[Counts]) -> Counts:
    return Counts(**{name: sum(getattr(entry, name) for entry in entries) for name in Counts.model_fields})


def in_split(entries: Sequence[Entry], split: Split, folder: Path) -> list[Entry]:
    """Return the shards of a split, which must have something to learn from or to test on."""
    chosen = [entry for entry in entries if entry.split == split]
    if not total(chosen).active:
        raise InputError(
            f"{folder}: the {split} split is empty, or no CAV in it can be served; "
            "build the dataset from three or more seeds, or ten or more snapshots, with RSUs in range"
        )
    return chosen


def by_regime(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    regimes: dict[str, list[Entry]] = {}
    for entry in entries:
        regimes.setdefault(entry.regime, []).append(entry)
    return regimes


def describe(manifest: Manifest) -> str:
    """Return a table of what each regime holds, and the outcome of the cross-check."""
    rows = {}
    for regime, entries in (*by_regime(manifest.shards).items(), ("all", manifest.shards)):
        counts = total(entries)
        rows[regime] = {split: sum(e.snapshots for e in entries if e.split == split) for split in get_args(Split)} | {
            "CAVs": f"{counts.cavs / counts.snapshots:.1f}",
            "links": f"{counts.links / counts.snapshots:.1f}",
            "active": f"{counts.active / max(counts.links, 1):.1%}",
            "proved": f"{counts.proved / counts.snapshots:.2%}",
        }
    check = manifest.cross_check
    return pd.DataFrame.from_dict(rows, orient="index").to_string() + bool(check.sampled) * (
        f"\nOf {check.sampled} labels, the MILP proved {check.confirmed} optimal and bettered {check.bettered} "
        f"unproved ones; it left {check.sampled - check.confirmed - check.bettered} open."
    )


def shuffled(folder: Path, entries: Sequence[Entry], rng: np.random.Generator) -> Iterator[Example]:
    """Yield every example once, mixing as many shards at a time as fit the memory set aside."""
    order = [entries[k] for k in rng.permutation(len(entries))]
    groups = np.array_split(np.arange(len(order)), 1 + total(entries).links // _SHUFFLED_LINKS)
    for group in groups:
        shards = [Shard(folder / order[k].file) for k in group]
        places = [(shard, index) for shard in shards for index in range(len(shard))]
        for k in rng.permutation(len(places)):
            shard, index = places[k]
            yield shard[index]


def spread(folder: Path, entries: Sequence[Entry], count: int) -> Iterator[Example]:
    """Yield up to `count` examples, evenly spaced through these shards."""
    size, first = total(entries).snapshots, 0
    count = min(count, size)
    picks = ((np.arange(count) + 0.5) * size / max(count, 1)).astype(np.int64)
    for entry in entries:
        own = picks[(picks >= first) & (picks < first + entry.snapshots)] - first
        first += entry.snapshots
        if len(own):
            shard = Shard(folder / entry.file)
            yield from (shard[index] for index in own)
