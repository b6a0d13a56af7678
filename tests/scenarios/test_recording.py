import gzip
import json

import pytest

import cosim
from tests.cosim.staging import FirstLink, line, tiny, write_lines

EVENTS = [
    {"time_s": 1.2, "rsu": "rsu0", "action": "fail"},
    {"time_s": 2.7, "rsu": "rsu0", "action": "return"},
    {"time_s": 3, "rsu": "rsu1", "load": 0.97},
]
CONTROL = {"latency": 5, "report_delay_ms": 10, "route_delay_ms": 7, "switch_ms": 120, "late": "drop"}


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"radio.update_s": 1},
        {"events": EVENTS, "radio.update_s": 0.03},
        {"events": EVENTS, "step_s": 0.3, "decision.max_hops": 2},
        {"events": EVENTS, "step_s": 0.1, "decision": CONTROL, "delivery": {}},
    ],
)
def test_a_replay_gives_the_same_result(tmp_path, overrides):
    scenario = tiny(agents=["greedy", "slow"], agent={"slow": {"use": "shortest-hop", "latency": 1500}}, **overrides)
    live = cosim.run(scenario, out=tmp_path / "live", save=["snapshots"])
    replay = cosim.run(tmp_path / "live/snapshots.jsonl.gz", out=tmp_path / "replay")
    assert (tmp_path / "replay/steps.csv").read_bytes() == (tmp_path / "live/steps.csv").read_bytes()
    assert (tmp_path / "replay/vehicles.csv").read_bytes() == (tmp_path / "live/vehicles.csv").read_bytes()
    assert replay.summary["warnings"] == []
    assert replay.summary["agents"] == live.summary["agents"]
    assert replay.summary["map"] == live.summary["map"]
    assert replay.summary["wall_s"]["traffic"] == 0
    saved = [snapshot for _, snapshot in cosim.read_snapshots(tmp_path / "live/snapshots.jsonl.gz")]
    assert [snapshot.n_links for snapshot in saved] == live.steps.query("agent == 'greedy'")["links"].tolist()


def test_a_snapshot_file_cannot_name_code_to_run(tmp_path):
    settings = {"agents": ["greedy", "x.py:X", "milp", "y"], "agent": {"milp": {"use": "x.py:X"}, "y": {"use": "m:X"}}}
    first = line("aR") | {"run": {"settings": settings, "map": {}, "warm_up": line("aR")}}
    scenario = cosim.load_scenario(write_lines(tmp_path / "s.jsonl", [first]))
    assert (scenario.agents, scenario.agent) == (("greedy",), {})
    assert "to replay 'x.py:X', 'milp', 'y' too" in cosim.run(scenario).summary["warnings"][-1]


def test_a_replay_names_an_empty_road(tmp_path):
    path = write_lines(tmp_path / "s.jsonl", [line("aR"), line("", ""), line("", "")])
    assert cosim.run(path).summary["warnings"][1:] == ["s.jsonl has steps with an empty road, the first at 1 s"]


def test_another_simulators_file_sets_the_step(tmp_path):
    lines = [line("aR") | {"time_s": 50 + k / 2, "vehicles": ["a"], "run": 7} for k in range(3)]
    path = tmp_path / "s.jsonl.gz"
    path.write_bytes(gzip.compress("\r\n".join(map(json.dumps, lines)).encode()))
    result = cosim.run(cosim.load_scenario(path, {"agents": "it"}), agents={"it": FirstLink()}, out=tmp_path / "out")
    assert result.steps["time_s"].tolist() == [0, 0.5, 1]
    assert "frozen links" in str(result) and result.summary["scenario"]["radio"]["update_s"] == 0.5
    assert "frozen for each step" in result.summary["warnings"][0]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    cosim.run(tiny(), out=folder, save=["snapshots"])
    return folder / "snapshots.jsonl.gz"


def test_a_replay_can_be_frozen_but_not_refined(saved):
    frozen = cosim.run(cosim.load_scenario(saved, {"radio.update_s": 1}))
    assert frozen.steps.equals(cosim.run(tiny(radio__update_s=1)).steps)
    with pytest.raises(cosim.InputError, match=r"holds its links every 0\.1 s"):
        cosim.run(cosim.load_scenario(saved, {"radio.update_s": 0.05}))
    with pytest.raises(cosim.InputError, match="1 s apart; leave step_s out"):
        cosim.run(cosim.load_scenario(saved, {"step_s": 0.5}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda updates: updates.pop(), "8 updates"),
        (lambda updates: updates[0]["to"].pop(), "one length"),
        (lambda updates: updates[0]["from"].reverse(), "sorted"),
        (lambda updates: updates[0]["to"].__setitem__(-1, 999), "to another node"),
        (lambda updates: updates[0]["capacity_mbps"].__setitem__(0, -1), "updates.0.capacity_mbps.0"),
    ],
)
def test_damaged_updates_are_named(saved, tmp_path, damage, message):
    lines = list(map(json.loads, gzip.decompress(saved.read_bytes()).splitlines()))
    damage(lines[2]["updates"])
    with pytest.raises(cosim.InputError, match=f"line 3: .*{message}"):
        cosim.run(write_lines(tmp_path / "s.jsonl", lines))


@pytest.mark.parametrize(
    ("times_s", "overrides", "message"),
    [
        ([], {}, "holds no snapshot"),
        ([0, 1, 5], {}, "line 3: time_s is 5, not 2"),
        ([0, 1], {"duration_s": 9}, "holds 2 s"),
        ([0, 1], {"radio.channel": "3gpp"}, "radio.channel cannot change saved snapshots"),
        ([0, 1], {"rsus.max_capacity_mbps": 10}, "rsus.max_capacity_mbps cannot change saved snapshots"),
        ([0, 1], {"map.buildings": False}, "map.buildings cannot change saved snapshots"),
        ([0, 1], {"map.left_hand": True}, "map.left_hand cannot change saved snapshots"),
        ([0, 1], {"radio.update_s": 0.1}, "no links between its snapshots"),
        ([0, 1], {"feedback": {}}, "no traffic to steer"),
        ([0, 1], {"radio.medium": "shared"}, "no interference"),
    ],
)
def test_what_a_replay_cannot_do_is_refused(tmp_path, times_s, overrides, message):
    path = write_lines(tmp_path / "s.jsonl", [line("aR") | {"time_s": time_s} for time_s in times_s])
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(cosim.load_scenario(path, {"agents": "greedy"} | overrides))
