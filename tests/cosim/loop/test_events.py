import pytest

import cosim
from tests.cosim.staging import FirstLink, line, play, tiny


def recoveries_s(result):
    return [event["recovery_s"] for event in result.summary["agents"]["it"]["events"]]


def test_a_failure_bites_at_once_and_the_agent_learns_of_it_at_the_next_step(tmp_path):
    agent = FirstLink()
    events = [{"time_s": 1.25, "rsu": "R", "action": "fail"}]
    result = play(tmp_path, [line("aR aS", rsus="RS")] * 4, agent, latency=100, events=events)
    assert result.steps["served"].tolist() == [1, 0.25, 0.9, 1]
    assert result.steps["links"].tolist() == [2, 2, 1, 1]
    assert agent.seen[3].rsu_capacity_mbps.tolist() == [0, 100]
    assert recoveries_s(result) == [0.85]


def test_an_rsu_returns_between_steps_and_the_ceiling_follows(tmp_path):
    events = [{"time_s": 2.5, "rsu": "R", "action": "return"}, {"time_s": 1, "rsu": "R", "action": "fail"}]
    result = play(tmp_path, [line("aR")] * 4, events=events)
    assert result.steps["served"].tolist() == [1, 0, 0, 1]
    assert result.steps["bound"].tolist() == [1, 0, 0.5, 1]
    assert recoveries_s(result) == [0, 0.5]  # nobody could be served after the failure


@pytest.mark.parametrize(("load", "given"), [(0.75, {}), (0.875, {"rsus.max_capacity_mbps": 200})])
def test_a_load_leaves_its_share_of_the_full_capacity_which_is_the_files_unless_given(tmp_path, load, given):
    events = [{"time_s": 0.5, "rsu": "R", "load": load}]
    result = play(tmp_path, [line("aR bR cR", "abc")] * 2, events=events, **given)
    assert result.steps["served"].tolist() == [2.5, 2]  # 25 Mbit/s are left


def test_an_agent_that_never_adapts_never_recovers(tmp_path):
    events = [{"time_s": 0.5, "rsu": "R", "action": "fail"}]
    result = play(tmp_path, [line("aR aS", rsus="RS")] * 3, FirstLink(silent_at=[0, 1, 2]), events=events)
    assert recoveries_s(result) == [None]


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([{"time_s": 1, "rsu": "rsu7", "action": "fail"}], "'rsu7' is not an RSU; use one of: rsu0, rsu1"),
        ([{"time_s": 1, "rsu": "rsu0", "action": "return"}], "has not failed"),
        ([{"time_s": time, "rsu": "rsu0", "action": "fail"} for time in (1, 2)], "already down"),
        ([{"time_s": 1, "rsu": "rsu0", "load": load} for load in (0.1, 0.2)], "twice at once"),
        ([{"time_s": 1, "rsu": "rsu0"}], r"events\[1\]: give either action"),
    ],
)
def test_impossible_events_are_refused_on_loading(events, message):
    with pytest.raises(cosim.InputError, match=message):
        tiny(events=events)


def test_events_on_saved_snapshots_name_their_rsus(tmp_path):
    with pytest.raises(cosim.InputError, match="use one of: R"):
        play(tmp_path, [line("aR")], events=[{"time_s": 0, "rsu": "rsu0", "action": "fail"}])


def test_a_slow_agent_is_held_to_what_it_serves_once_its_decisions_have_landed(tmp_path):
    # a and b change RSU at every step and wait 0.6 s for routes: 60% of the ceiling on average. When T returns
    # it serves 3 of 4, and the fourth only at 10.6 s.
    lines = [line(f"a{rsu} b{rsu} cU dT", "abcd", "RSTU") for rsu in "RS" * 6]
    events = [{"time_s": 0, "rsu": "T", "action": "fail"}, {"time_s": 9.7, "rsu": "T", "action": "return"}]
    assert recoveries_s(play(tmp_path, lines, latency=600, events=events)) == [0, 0.9]
