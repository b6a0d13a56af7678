"""What the network reads: a graph as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Indices = NDArray[np.int64]

KINDS = 4
LEVELS = 24
CODES = KINDS * LEVELS


class Graph(NamedTuple):
    """n nodes and m directed links, or several such graphs side by side.

    Messages see a link through its code, `kind * LEVELS + level`, so that an edge MLP has few distinct inputs and
    becomes a table. The head sees the link's exact features.
    """

    nodes: Singles  # (n, node features)
    links: Singles  # (m, link features)
    sender: Indices  # (m,)
    receiver: Indices  # (m,)
    code: Indices  # (m,)


class Messages(NamedTuple):
    """Two messages for each link, one along it and one against it, so that a CAV hears from the RSU's side."""

    source: Indices  # (2m,)
    target: Indices  # (2m,)
    row: Indices  # (2m,) a row of `edge_inputs()`


def messages(graph: Graph) -> Messages:
    return Messages(
        np.concatenate([graph.sender, graph.receiver]),
        np.concatenate([graph.receiver, graph.sender]),
        np.concatenate([graph.code, graph.code + CODES]),
    )


def edge_inputs() -> Singles:
    """Return every input that an edge MLP can get, (2 CODES, 1 + 2 KINDS): the level, and the kind and direction."""
    directed_kind, level = np.divmod(np.arange(2 * CODES), LEVELS)
    return np.column_stack([4 * level / LEVELS - 2, np.eye(2 * KINDS)[directed_kind]]).astype(np.float32)


def side_by_side(graphs: Sequence[Graph]) -> Graph:
    """Join graphs into one batch."""
    nodes, links, sender, receiver, code = (np.concatenate(arrays) for arrays in zip(*graphs, strict=True))
    sizes = np.array([len(graph.nodes) for graph in graphs])
    first_node = np.repeat(sizes.cumsum() - sizes, [len(graph.links) for graph in graphs])
    return Graph(nodes, links, sender + first_node, receiver + first_node, code)
