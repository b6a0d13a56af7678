"""The trained network in NumPy and Numba, on one core and without PyTorch.

Each edge MLP is worked out once, as a table, and the head's first layer splits into products per node, so that nothing
costs width² per link.
"""

from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from models import kernels
from models.graph import Graph, Singles, edge_inputs, messages
from models.weights import Weights

NORM_EPSILON = 1e-5  # torch.nn.LayerNorm's


class _Linear(NamedTuple):
    weight: Singles  # (inputs, outputs)
    bias: Singles

    @classmethod
    def named(cls, weights: Weights, name: str) -> "_Linear":
        return cls(weights.tensors[f"{name}.weight"].T.copy(), weights.tensors[f"{name}.bias"])

    def __call__(self, inputs: Singles) -> Singles:
        outputs = inputs @ self.weight
        outputs += self.bias
        return outputs


class _Layer:
    def __init__(self, weights: Weights, name: str) -> None:
        edge_in, edge_out, first, self.norm, self.second = (
            _Linear.named(weights, f"{name}.{part}")
            for part in ("edge.0", "edge.3", "conv.nn.0", "conv.nn.1", "conv.nn.3")
        )
        self.table = edge_out(np.maximum(edge_in(edge_inputs()), 0))
        # Taking off the layer norm's mean is linear, so it folds into the layer before.
        self.centred = _Linear(first.weight - first.weight.mean(1, keepdims=True), first.bias - first.bias.mean())

    def mlp(self, total: Singles) -> Singles:
        hidden = self.centred(total)
        hidden /= np.sqrt(np.vecdot(hidden, hidden)[:, None] / hidden.shape[1] + NORM_EPSILON)
        hidden *= self.norm.weight
        hidden += self.norm.bias
        return self.second(np.maximum(hidden, 0, out=hidden))


class FastGine:
    """Computes what `models.network.Gine` does."""

    def __init__(self, weights: Weights) -> None:
        width = weights.architecture.width
        self._blas = ThreadpoolController().select(user_api="blas")
        with self._blas.limit(limits=1):
            self._layers = [_Layer(weights, f"layers.{k}") for k in range(weights.architecture.layers)]
        self._embed, head, self._out = (_Linear.named(weights, name) for name in ("embed", "head", "out"))
        sending, receiving, self._link_weight = np.split(head.weight, [width, 2 * width])
        self._ends = _Linear(np.hstack([sending, receiving]), np.pad(head.bias, (0, width)))

    def logits(self, graph: Graph) -> Singles:
        """Return each link's logit of being active, (m,)."""
        sent = messages(graph)
        with self._blas.limit(limits=1):
            state = self._embed(graph.nodes)
            for layer in self._layers:
                total = state.copy()
                kernels.add_messages(total, state, layer.table, sent)
                state += layer.mlp(total)
            ends = self._ends(state)
        logits, out = np.empty(len(graph.links), np.float32), self._out.weight.ravel()
        kernels.head(logits, np.empty_like(out), (ends, self._link_weight, out), graph)
        return logits + self._out.bias
