from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cosim

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "my_channel.py"


def test_the_example_channel_runs_with_its_option(tmp_path):
    settings = {"radio.channel": "mine", "channel.mine.use": f"{EXAMPLE}:LogDistance", "channel.mine.exponent": 2.0}
    settings |= {
        "radio.fading": False,
        "duration_s": 2,
        "agents": ["greedy"],
        "map.size_m": 300,
        "traffic.vehicles": 30,
    }
    cosim.run(cosim.load_scenario("demo", settings), out=tmp_path / "run", save=["links"])
    links = pd.read_csv(tmp_path / "run" / "links.csv.gz")
    assert len(links) > 10
    assert links.loss_db.to_numpy() == pytest.approx(47.865 + 20 * np.log10(links.distance_m.to_numpy()), abs=0.05)


def test_the_manual_shows_the_example_as_it_is():
    assert EXAMPLE.read_text(encoding="utf-8") in (ROOT / "docs" / "channels.md").read_text(encoding="utf-8")
