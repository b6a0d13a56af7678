import logging
import sys
from pathlib import Path

import pandas as pd
import pytest

from cosim.learning.evaluate import summarise
from cosim.results.folder import sole_use
from models.weights import load_weights

TRAIN = "train results/dataset --width 16 --batch-size 4 --learning-rate 0.01"


@pytest.fixture
def dataset(cosim, snapshots):
    assert cosim("dataset town.jsonl --check 0").exit_code == 0


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("cosim.learning.train.plot_curves", lambda curves, path: None)


def test_a_resumed_run_equals_a_straight_one_and_its_weights_evaluate(cosim, dataset):
    for options in ("--epochs 3 --out straight", "--epochs 1 --out resumed", "--epochs 3 --out resumed"):
        assert cosim(f"{TRAIN} {options}").exit_code == 0
    straight, resumed = (pd.read_csv(f"{run}/curves.csv").drop(columns="cpu_s") for run in ("straight", "resumed"))
    assert straight.equals(resumed) and straight["training_loss"].is_monotonic_decreasing
    provenance = load_weights(Path("resumed/weights.safetensors")).provenance
    assert (provenance["epochs"], provenance["data"]["snapshots"]) == (3, 28)

    assert cosim("evaluate results/dataset --weights resumed/weights.safetensors --agents MILP,gine").exit_code == 0
    agents = pd.read_csv("results/evaluation/agents.csv", index_col="agent")
    assert agents.loc["MILP", ["snapshots", "served", "optimal"]].tolist() == [8, 1, 1]
    assert 0.5 < agents.loc["gine", "served"] <= 1
    assert pd.read_csv("results/evaluation/thresholds.csv")["recall"].is_monotonic_decreasing
    assert Path("results/evaluation/precision_recall.png").exists() and Path("resumed/curves.png").exists()
    assert "is not empty" in cosim("evaluate results/dataset").stderr


def test_it_stops_once_validation_no_longer_improves(cosim, dataset, no_pictures):
    assert cosim(f"{TRAIN} --features papers --learning-rate 0.1 --patience 2").exit_code == 0
    losses = pd.read_csv("results/training/curves.csv")["validation_loss"]
    assert losses.argmin() == len(losses) - 3


def test_another_recipe_or_a_damaged_checkpoint_is_not_resumed(cosim, dataset, no_pictures):
    cosim(f"{TRAIN} --epochs 1")
    weights = Path("results/training/weights.safetensors").read_bytes()
    assert "differs in dropout" in cosim(f"{TRAIN} --dropout 0").stderr
    Path("results/training/checkpoint.safetensors").write_bytes(b"cut")
    assert "is damaged" in cosim(TRAIN).stderr
    assert Path("results/training/weights.safetensors").read_bytes() == weights


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere", "holds no finished dataset"),
        ("train results/dataset --leave-out rome", "no district 'rome'"),
        ("train results/dataset --leave-out Town", "the train split is empty"),
        ("train results/dataset --out results", "give another --out"),
        ("evaluate results/dataset --weights town.jsonl", "not a safetensors file"),
        ("evaluate results/dataset --agents gini", "unknown agent"),
        ("evaluate results/dataset --out town.jsonl/below", "cannot write to"),
    ],
)
def test_bad_input(cosim, dataset, line, message):
    result = cosim(line)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("line", ["dataset town.jsonl", TRAIN, "evaluate results/dataset"])
def test_a_folder_takes_one_command_at_a_time(cosim, dataset, line):
    with sole_use(Path("busy")):
        result = cosim(f"{line} --out busy")
    assert (result.exit_code, "is in use" in result.stderr) == (2, True)
    assert not any(Path("busy").glob("[!.]*"))


def test_agents_are_reset_and_one_that_raises_leaves_the_others_to_finish(cosim, dataset, caplog, monkeypatch):
    Path("mine.py").write_text(
        "class Bad:\n  def reset(self, seed): self.seed = seed\n"
        "  def decide(self, snapshot): print('chatter'); raise KeyError(self.seed)"
    )
    monkeypatch.setattr(logging.getLogger("cosim"), "handlers", [caplog.handler])
    result = cosim("evaluate results/dataset --agents mine.py:Bad,greedy")
    assert "KeyError: 1" in caplog.text
    assert (result.exit_code, "chatter" in result.stdout) == (1, False)
    assert pd.read_csv("results/evaluation/agents.csv")["agent"].tolist() == ["greedy"]


def test_without_pytorch_the_install_command_is_named(cosim, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)
    assert "pip install 'v2x-cosim[train]'" in cosim("train data").stderr


def test_summary_by_hand():
    trial = pd.DataFrame({"served": [3, 5], "reached": [6, 5], "latency_ms": [4.0, 12.0]})
    figures = summarise(trial, [5, 5])
    assert [figures[key] for key in ("served", "reached", "optimal", "p50_ms")] == [0.8, 1.1, 0.5, 8]
    assert [figures[f"under_{ms}_ms"] for ms in (5, 10, 30)] == [0.5, 0.5, 1]
