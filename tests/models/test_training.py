import numpy as np

from models.training import Batch, Trainer
from tests.models.graphs import TINY, random_graph


def batches(seeds):
    """A link is active if its receiver's first feature is positive."""
    return [Batch(graph, graph.nodes[graph.receiver, 0] > 0) for graph in (random_graph(s, 60, 100) for s in seeds)]


def trainer():
    return Trainer(TINY, active_weight=1.0, learning_rate=0.01, dropout=0.3, seed=1, device="cpu")


def test_it_learns_a_rule_that_holds_on_other_graphs():
    assert trainer().run_epoch(batches(range(60)), batches(range(100, 105))).validation_f1 > 0.93


def test_a_restored_run_continues_exactly(tmp_path):
    data = batches(range(3)), batches([9])
    straight, resumed = trainer(), trainer()
    straight.run_epoch(*data)
    (tmp_path / "checkpoint").write_bytes(straight.checkpoint())
    resumed.restore(tmp_path / "checkpoint")
    assert straight.run_epoch(*data).validation_loss == resumed.run_epoch(*data).validation_loss
    np.testing.assert_equal(straight.best_tensors(), resumed.best_tensors())


def test_the_best_epoch_is_kept_when_later_ones_are_worse():
    run, training, validation = trainer(), batches(range(20)), batches([99])
    run.run_epoch(training, validation)
    first = {name: array.copy() for name, array in run.best_tensors().items()}
    run.run_epoch([Batch(graph, ~active) for graph, active in training], validation)
    assert run.best_epoch == 1
    np.testing.assert_equal(run.best_tensors(), first)
