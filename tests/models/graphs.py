"""Random graphs and untrained weights."""

import numpy as np
import torch

from models.graph import CODES, Graph
from models.network import Gine
from models.weights import Architecture, Weights

TINY = Architecture("test", node_features=5, link_features=3, width=24)


def random_graph(seed, nodes=12, links=40):
    rng = np.random.default_rng(seed)
    return Graph(
        rng.normal(size=(nodes, TINY.node_features)).astype(np.float32),
        (rng.normal(size=(links, TINY.link_features)) * (rng.random((links, 3)) < 0.7)).astype(np.float32),
        rng.integers(0, nodes, links),
        rng.integers(0, nodes, links),
        rng.integers(0, CODES, links),
    )


def random_weights(architecture=TINY):
    """Return weights in which even the layer norms differ from their initial values."""
    torch.manual_seed(0)
    model = Gine(architecture).requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return Weights(architecture, {name: tensor.numpy() for name, tensor in model.state_dict().items()}, {"seed": 0})
