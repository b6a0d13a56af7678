import numpy as np
import pytest
import torch

from models.fused import fused_logits
from models.graph import Graph, side_by_side
from models.inference import FastGine
from models.metrics import Tally, probability
from models.network import Gine
from tests.models.graphs import random_graph, random_weights


@pytest.mark.parametrize(("nodes", "links"), [(1, 0), (2, 1), (12, 40), (30, 600)])
def test_fast_inference_agrees_with_pytorch_geometric(nodes, links):
    weights, graph = random_weights(), random_graph(1, nodes, links)
    expected = Gine.trained(weights)(graph).detach().numpy()
    np.testing.assert_allclose(FastGine(weights).logits(graph), expected, atol=1e-4)


def test_fused_gradients_agree_with_autograd():
    model, graph = Gine.trained(random_weights()), random_graph(2)
    direction = torch.randn(len(graph.links))
    plain, fused = (
        torch.autograd.grad(logits @ direction, list(model.parameters()))
        for logits in (model(graph), fused_logits(model, graph))
    )
    for expected, actual in zip(plain, fused, strict=True):
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


def test_graphs_of_a_batch_do_not_hear_each_other():
    network, graphs = FastGine(random_weights()), [random_graph(1, 5, 9), random_graph(2, 3, 0), random_graph(3)]
    alone = np.concatenate([network.logits(graph) for graph in graphs])
    np.testing.assert_allclose(network.logits(side_by_side(graphs)), alone, atol=1e-4)


def test_the_first_link_of_a_chain_hears_from_three_hops_beyond_and_no_further():
    network, base = FastGine(random_weights()), random_graph(4, nodes=7, links=6)
    chain = Graph(base.nodes, base.links, np.arange(6), np.arange(1, 7), base.code)

    def heard(node):
        nodes = chain.nodes.copy()
        nodes[node] += 5
        return network.logits(chain._replace(nodes=nodes))[0] != network.logits(chain)[0]

    assert [heard(node) for node in range(7)] == [True] * 5 + [False] * 2


def test_agreement_by_hand():
    tally = Tally()
    tally.add(np.array([1.0, 0.5, 0.2]), np.array([True, True, True]))
    tally.add(np.array([0.6, 0.7, 0.1, 0.0]), np.array([False, False, False, False]))
    assert tally.at(0.5) == pytest.approx((4 / 7, 2 / 4, 2 / 3, 4 / 7))
    assert tally.at(0.15).recall == 1
    assert probability(np.array([0, np.log(3), -1e4], np.float32)) == pytest.approx([0.5, 0.75, 0])
