"""Training on a dataset folder, into a folder that holds the weights, the curves and a checkpoint."""

import json
import logging
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError

from agents.gine.features import SIZES, graph_of
from cosim.learning.files import claimed, write_atomically
from cosim.learning.manifest import Entry, Progress, Split, by_regime, in_split, read_manifest, shuffled, total
from cosim.learning.plots import plot_curves
from cosim.learning.shards import Example
from models.graph import side_by_side
from models.training import Batch, Trainer
from models.weights import Architecture, Weights, pack_weights
from scenarios.errors import InputError
from scenarios.names import plain
from scenarios.problems import suggest

FORMAT = 1
_RECORD, _CHECKPOINT = "training.json", "checkpoint.safetensors"
_SEEN: tuple[Split, ...] = ("train", "validation")
log = logging.getLogger("cosim")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What decides the weights, besides the data and the number of epochs. A resumed run must keep it."""

    features: str = "loads"
    width: int = 256
    layers: int = 3
    batch_size: int = 64
    learning_rate: float = 1e-3
    dropout: float = 0.3
    seed: int = 1
    share: float = 1.0  # of the runs
    leave_out: tuple[str, ...] = ()  # districts


def train(
    dataset: Path,
    out: Path,
    recipe: Recipe,
    *,
    epochs: int,
    patience: int,
    device: str = "cpu",
    progress: Progress = lambda done, total: None,
) -> Path:
    """Train, or carry on training, until `epochs` or `patience` epochs past the best. Return the weights' path."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no CUDA device; install its CUDA build, or use --device cpu")
    training, validation = _chosen(dataset, recipe)
    counts = total(training)
    architecture = Architecture(recipe.features, *SIZES[recipe.features], recipe.width, recipe.layers)
    trainer = Trainer(
        architecture,
        active_weight=max(counts.links - counts.active, 1) / counts.active,
        learning_rate=recipe.learning_rate,
        dropout=recipe.dropout,
        seed=recipe.seed,
        device=device,
    )
    settings = {"format": FORMAT, **asdict(recipe), "data": _describe(training)}
    with claimed(out, "holds something other than a training run to resume", lambda: _is_training(out)):
        _resume(trainer, out, settings)
        while (done := len(trainer.history)) < epochs and (not done or done - trainer.best_epoch < patience):
            rng = np.random.default_rng([recipe.seed, done])
            examples = _reporting(shuffled(dataset, training, rng), counts.snapshots, progress)
            try:
                epoch = trainer.run_epoch(
                    _batches(examples, recipe), _batches(shuffled(dataset, validation, rng), recipe)
                )
            except FloatingPointError as error:
                raise InputError(f"--learning-rate {recipe.learning_rate:g}: {error}") from None
            log.info("epoch %d: loss %.4f, validation loss %.4f, F1 %.4f, %.0f s", done + 1, *asdict(epoch).values())
            write_atomically(out / _CHECKPOINT, trainer.checkpoint())
            _publish(trainer, out, architecture, settings)
        _publish(trainer, out, architecture, settings)  # in case an earlier run was stopped just after its checkpoint
    return out / "weights.safetensors"


def _chosen(dataset: Path, recipe: Recipe) -> tuple[list[Entry], list[Entry]]:
    """Return the shards to train and to validate on. A smaller share of the runs lies within every larger one."""
    entries = read_manifest(dataset).shards
    districts, left_out = {plain(entry.district) for entry in entries}, set(map(plain, recipe.leave_out))
    for name in left_out - districts:
        raise InputError(f"--leave-out: the dataset has no district {name!r}; {suggest(name, districts)}")
    entries = [entry for entry in entries if plain(entry.district) not in left_out]
    rng, kept = np.random.default_rng(recipe.seed), []
    for runs in (runs for split in _SEEN for runs in by_regime(in_split(entries, split, dataset)).values()):
        kept += [runs[k] for k in rng.permutation(len(runs))[: max(1, round(recipe.share * len(runs)))]]
    return in_split(kept, "train", dataset), in_split(kept, "validation", dataset)


def _describe(training: list[Entry]) -> dict[str, Any]:
    return total(training).model_dump() | {
        "runs": len(training),
        "districts": sorted({entry.district for entry in training}),
        "regimes": {regime: total(runs).snapshots for regime, runs in by_regime(training).items()},
        "checksum": zlib.crc32("".join(entry.model_dump_json() for entry in training).encode()),
    }


def _is_training(out: Path) -> bool:
    """Whether a folder holds a checkpoint, or a run that was stopped before its first."""
    names = {path.name for path in out.glob("[!.]*")}
    return _CHECKPOINT in names or names == {_RECORD}


def _resume(trainer: Trainer, out: Path, settings: dict[str, Any]) -> None:
    record, checkpoint = out / _RECORD, out / _CHECKPOINT
    text = json.dumps(settings, indent=2)
    if not checkpoint.exists():
        write_atomically(record, text.encode())
        return
    try:
        before = json.loads(record.read_text(encoding="utf-8-sig"))
        changed = [key for key, value in json.loads(text).items() if before[key] != value]
        if not changed:
            trainer.restore(checkpoint)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{out}: the training run there is damaged ({error}); give another --out") from None
    if changed:
        raise InputError(
            f"{out} holds a training run that differs in {', '.join(changed)} (see {record.name}); "
            "resume it with the same settings, or give another --out"
        )
    log.info("resuming after epoch %d", len(trainer.history))


def _reporting(examples: Iterable[Example], count: int, progress: Progress) -> Iterator[Example]:
    for done, example in enumerate(examples, 1):
        progress(done, count)
        yield example


def _batches(examples: Iterable[Example], recipe: Recipe) -> Iterator[Batch]:
    linked = (example for example in examples if example.snapshot.n_links)
    while batch := list(islice(linked, recipe.batch_size)):
        graph = side_by_side([graph_of(example.snapshot, recipe.features) for example in batch])
        yield Batch(graph, np.concatenate([example.active for example in batch]))


def _publish(trainer: Trainer, out: Path, architecture: Architecture, settings: dict[str, Any]) -> None:
    curves = pd.DataFrame(trainer.history, index=pd.RangeIndex(1, len(trainer.history) + 1, name="epoch"))
    provenance = settings | {
        "epochs": len(curves),
        "best_epoch": trainer.best_epoch,
        "validation_f1": curves["validation_f1"][trainer.best_epoch],
        "cpu_s": round(curves["cpu_s"].sum()),
        "versions": {name: version(name) for name in ("v2x-cosim", "torch", "torch-geometric")},
    }
    write_atomically(
        out / "weights.safetensors", pack_weights(Weights(architecture, trainer.best_tensors(), provenance))
    )
    write_atomically(out / "curves.csv", curves.to_csv(float_format="%.6g").encode())
    plot_curves(curves, out / "curves.png")
