"""Link-level agreement with the labels, gathered batch by batch in constant memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.graph import Singles

STEPS = 1000


class Agreement(NamedTuple):
    accuracy: float
    precision: float
    recall: float
    f1: float


def probability(logits: Singles) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2)


class Tally:
    """Counts inactive and active links by their predicted probability, in steps of 0.001."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, STEPS), np.int64)

    def add(self, probabilities: NDArray[np.float64], active: NDArray[np.bool_]) -> None:
        step = np.minimum((probabilities * STEPS).astype(np.int64), STEPS - 1)
        self.counts += np.bincount(active * STEPS + step, minlength=2 * STEPS).reshape(2, STEPS)

    def at(self, threshold: float) -> Agreement:
        """Return the agreement when links at or above the threshold count as active. A share of nothing is NaN."""
        inactive, active = self.counts.sum(1)
        wrong, right = self.counts[:, round(threshold * STEPS) :].sum(1)
        with np.errstate(invalid="ignore"):
            return Agreement(
                accuracy=float((right + inactive - wrong) / (inactive + active)),
                precision=float(right / (right + wrong)),
                recall=float(right / active),
                f1=float(2 * right / (right + wrong + active)),
            )
