"""What release 0.1.0 stored still opens, with the values that it stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import cosim
from cosim.cli import app

SNAPSHOTS = "run/snapshots.jsonl.gz"
WEIGHTS = "training/weights.safetensors"
TRAIN = "train dataset --width 8 --layers 2 --batch-size 8"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "fixtures" / "format1", tmp_path / "format1"))


def command(line):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr


def assert_holds(table, stored_csv):
    """A later release may add columns."""
    stored = pd.read_csv(stored_csv).drop(columns="note", errors="ignore")
    pd.testing.assert_frame_equal(table[stored.columns].reset_index(drop=True), stored, check_dtype=False)


def test_a_run_opens_with_its_figures():
    result = cosim.load_result("run")
    assert result.ok
    assert result.table()["connectivity"].to_dict() == pytest.approx({"one-hop": 42.84 / 154, "greedy": 80.8 / 154})
    assert result.summary["agents"]["greedy"]["delivery_miss_rate"] == pytest.approx(0.494416, abs=1e-6)
    assert_holds(result.steps, "run/steps.csv")
    assert "52.5%" in str(result) and "rsu0 fails" in str(result)


def test_a_run_is_drawn_again():
    result = cosim.load_result("run")
    axes = result.plot_map("greedy", 3).axes[0]
    assert "14 of 15 CAVs" in " ".join(axes.get_title(side) for side in ("left", "center"))
    assert len(result.plot_connectivity().axes[0].lines) >= 2


@pytest.mark.parametrize(("folder", "name"), [("run", "Town"), ("study", "Loads")])
def test_a_report_is_written_again(folder, name):
    command(f"report {folder}")
    page = Path(folder, "report.html").read_text(encoding="utf-8")
    assert name in page and "greedy" in page


def test_snapshots_are_read():
    snapshots = dict(cosim.read_snapshots(SNAPSHOTS))
    assert list(snapshots) == [f"t={k}" for k in range(10)]
    first = snapshots["t=0"]
    assert (len(first.demand_mbps), len(first.link_from)) == (15, 53)
    assert [*first.cav_xy_m[0], first.demand_mbps[0]] == pytest.approx([57.466871, -77.721321, 7.535468])


def test_a_replay_of_the_snapshots_gives_the_stored_steps():
    assert_holds(cosim.run(cosim.load_scenario(SNAPSHOTS)).steps, "run/steps.csv")


def test_a_study_opens_with_its_runs_and_means():
    study = cosim.read_study("study")
    assert study.ok and study.keys == ["rsus.load"]
    assert_holds(study.runs, "study/runs.csv")
    means = study.means().set_index(["rsus.load", "agent", "metric"])
    interval = means.loc[(0.5, "one-hop", "connectivity"), ["low", "mean", "high"]]
    assert interval.tolist() == pytest.approx([0.009718, 0.309511, 0.609304], abs=1e-6)


def test_weights_are_evaluated_on_a_dataset():
    command(f"evaluate dataset --weights {WEIGHTS} --agents milp,gine-repair --out evaluation")
    agents = pd.read_csv("evaluation/agents.csv", index_col="agent")
    assert agents.loc["milp", ["snapshots", "served", "optimal"]].tolist() == [20, 1, 1]
    assert 0.5 < agents.loc["gine-repair", "served"] <= 1


def test_weights_drive_an_agent():
    snapshot = dict(cosim.read_snapshots(SNAPSHOTS))["t=0"]
    decision = cosim.make_agent("gine-repair", weights=WEIGHTS).decide(snapshot)
    assert cosim.score(snapshot, decision.next_hop).served.sum() == 15  # the stored ceiling


def test_a_training_run_resumes_on_its_dataset():
    command(f"{TRAIN} --epochs 3 --out training")
    losses = pd.read_csv("training/curves.csv")["training_loss"]
    assert len(losses) == 3 and losses[:2].tolist() == pytest.approx([1.15828, 1.10572])
