"""Fitting the network: the papers' loss and optimiser, an average of recent weights, early stopping and checkpoints."""

import copy
import json
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from models.fused import fused_logits
from models.graph import Graph, Singles
from models.metrics import Tally, probability
from models.network import Gine
from models.weights import Architecture

AVERAGED_STEPS = 500


class Batch(NamedTuple):
    graph: Graph
    active: NDArray[np.bool_]  # (m,) the labels


@dataclass(frozen=True)
class Epoch:
    training_loss: float
    validation_loss: float
    validation_f1: float
    cpu_s: float


class Trainer:
    """A training run. What it validates and hands out is a moving average of the weights that Adam steps through."""

    def __init__(
        self,
        architecture: Architecture,
        *,
        active_weight: float,
        learning_rate: float,
        dropout: float,
        seed: int,
        device: str,
    ) -> None:
        torch.manual_seed(seed)
        self.history: list[Epoch] = []
        self._seed, self._steps, self._device = seed, 0, torch.device(device)
        self._active_weight = torch.tensor(active_weight, device=device)
        self._model = Gine(architecture, dropout).to(device)
        self._average = copy.deepcopy(self._model).eval().requires_grad_(False)
        self._best = copy.deepcopy(self._average)
        self._adam = torch.optim.Adam(self._model.parameters(), learning_rate, fused=True)
        self._bfloat16 = device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    @property
    def best_epoch(self) -> int:
        """The epoch of least validation loss, counted from 1."""
        return 1 + int(np.argmin([epoch.validation_loss for epoch in self.history]))

    def best_tensors(self) -> dict[str, Singles]:
        return {name: tensor.cpu().numpy() for name, tensor in self._best.state_dict().items()}

    def run_epoch(self, training: Iterable[Batch], validation: Iterable[Batch]) -> Epoch:
        started = time.process_time()
        torch.manual_seed(self._seed + len(self.history))  # so that a resumed run draws the same dropout
        losses, links = zip(*((self._step(batch), len(batch.active)) for batch in training), strict=True)
        validation_loss, tally = self._validate(validation)
        training_loss = float(np.average(losses, weights=links))
        if not np.isfinite(training_loss + validation_loss):
            raise FloatingPointError("training diverged; lower the learning rate")
        self.history.append(Epoch(training_loss, validation_loss, tally.at(0.5).f1, time.process_time() - started))
        if self.best_epoch == len(self.history):
            self._best.load_state_dict(self._average.state_dict())
        return self.history[-1]

    def checkpoint(self) -> bytes:
        """Return all that `restore` needs, as the content of a safetensors file."""
        tensors = self._networks().state_dict()
        for index, moments in self._adam.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return save(tensors, {"steps": str(self._steps), "history": json.dumps(list(map(asdict, self.history)))})

    def restore(self, checkpoint: Path) -> None:
        with safe_open(checkpoint, "pt") as file:
            tensors, header = file.get_tensors(), file.metadata()
        self._steps, self.history = int(header["steps"]), [Epoch(**row) for row in json.loads(header["history"])]
        adam = self._adam.state_dict()
        for key in [key for key in tensors if key.startswith("adam.")]:
            _, index, name = key.split(".")
            adam["state"].setdefault(int(index), {})[name] = tensors.pop(key).clone()
        self._adam.load_state_dict(adam)
        self._networks().load_state_dict(tensors)

    def _networks(self) -> torch.nn.Module:
        return torch.nn.ModuleDict({"model": self._model, "average": self._average, "best": self._best})

    def _loss(self, model: Gine, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the mean weighted cross-entropy (equation 9) and the logits."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            logits = fused_logits(model, batch.graph) if self._device.type == "cpu" else model(batch.graph)
        active = torch.from_numpy(batch.active).to(logits)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, active, pos_weight=self._active_weight)
        return loss, logits

    def _step(self, batch: Batch) -> float:
        loss, _ = self._loss(self._model, batch)
        self._adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
        self._adam.step()
        self._steps += 1
        share = max(10 / (self._steps + 9), 1 / AVERAGED_STEPS)  # early on, the last tenth of the steps
        for average, current in zip(self._average.parameters(), self._model.parameters(), strict=True):
            average.lerp_(current.detach(), share)
        return loss.item()

    def _validate(self, batches: Iterable[Batch]) -> tuple[float, Tally]:
        total, tally = 0.0, Tally()
        for batch in batches:
            loss, logits = self._loss(self._average, batch)
            total += loss.item() * len(batch.active)
            tally.add(probability(logits.nan_to_num().cpu().numpy()), batch.active)
        return total / int(tally.counts.sum()), tally
