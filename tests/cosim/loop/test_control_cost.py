import pytest

from tests.cosim.staging import FirstLink, line, play

HOPPING = [line(links, rsus="RS") for links in ("aR", "aS", "aR")]


def test_reports_and_routes_take_time_and_count_against_the_deadline(tmp_path):
    delays = {"decision__report_delay_ms": 10, "decision__route_delay_ms": 15}
    in_time, late = play(tmp_path, HOPPING, latency=5, **delays), play(tmp_path, HOPPING, latency=6, **delays)
    assert in_time.steps["served"].tolist() == [1, 0.97, 0.97]
    assert in_time.steps["latency_ms"].tolist() == [5, 5, 5]
    assert (in_time.steps["deadline_missed"].sum(), late.steps["deadline_missed"].sum()) == (0, 3)


def test_the_agent_is_free_while_reports_and_routes_travel(tmp_path):
    agent = FirstLink()
    lines = [line("", "a"), *[line("aR")] * 4]
    result = play(tmp_path, lines, agent, 100, decision__report_delay_ms=1200, decision__route_delay_ms=1200)
    assert agent.times_s == [-1, 0, 1, 2, 3]
    assert result.steps["served"].tolist() == [0, 0, 0, 0.5, 1]  # the link of 1 s is in use from 3.5 s


def test_a_change_of_next_hop_silences_the_cav_and_those_behind_it(tmp_path):
    # a changes at 1.1 s and is silent until 1.3 s. c gets its first route at 1.1 s, which costs nothing.
    lines = [line("aR ba", "abc", "RS"), line("aS ba cR", "abc", "RS")]
    result = play(tmp_path, lines, latency=100, decision__switch_ms=200)
    assert result.steps["served"].tolist() == pytest.approx([2, 2 * 0.7 + 0.9])


def test_an_interruption_lasts_into_the_next_step(tmp_path):
    lines = [line("aR", rsus="RS"), line("aS", rsus="RS"), line("aS", "ba", "RS")]
    assert play(tmp_path, lines, decision__switch_ms=1250).steps["served"].tolist() == [1, 0, 0.75]


@pytest.mark.parametrize(("latency", "served"), [(5, [1, 0.97, 0.97]), (6, [1, 0, 1])])
def test_a_decision_is_dropped_if_its_routes_would_arrive_late(tmp_path, latency, served):
    rules = {"latency": latency, "report_delay_ms": 10, "route_delay_ms": 15, "late": "drop"}
    assert play(tmp_path, HOPPING, decision=rules).steps["served"].tolist() == served
