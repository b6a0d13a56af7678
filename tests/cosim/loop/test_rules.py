"""The simulation rules, each on a case worked by hand."""

import math
import time

import numpy as np
import pytest

import cosim
from tests.cosim.staging import FirstLink, line, play, tiny, write_lines

HOPPING = [line(links, rsus="RS") for links in ("aR", "aS", "aR", "aS", "aR", "aS")]


def column(result, name):
    return [None if math.isnan(value) else value for value in result.steps[name]]


def test_a_decision_lands_before_the_step_and_the_agent_picks_up_after_it(tmp_path):
    agent = FirstLink()
    result = play(tmp_path, HOPPING, agent, latency=1000)
    assert agent.times_s == [-1, 0, 1, 2, 3, 4, 5]
    assert [snapshot.routes[0] for snapshot in agent.seen] == [-1, 1, 1, 2, 1, 2, 1]
    assert column(result, "served") == [1, 0, 0, 0, 0, 0]  # always one step behind


def test_a_slow_agent_skips_snapshots_and_its_old_routes_meet_new_links(tmp_path):
    # It picks up at 0, 2.5 and 5; the routes to R that it chose land at 2.5 and 5, and the last are pending at the end.
    agent = FirstLink()
    result = play(tmp_path, HOPPING, agent, latency=2500)
    assert agent.times_s == [-1, 0, 2, 5]
    assert column(result, "latency_ms") == [2500, None, 2500, None, None, 2500]
    assert column(result, "deadline_missed") == [1] * 6
    assert column(result, "served") == [1, 0, 1, 0, 1, 0]
    assert result.summary["agents"]["it"]["latency_ms"] == {"p50": 2500, "p95": 2500, "p99": 2500, "max": 2500}


def test_service_is_averaged_over_the_time_of_the_step(tmp_path):
    result = play(tmp_path, HOPPING[:3], latency=250)
    assert column(result, "served") == [1, 0.75, 0.75]
    assert result.summary["agents"]["it"]["connectivity"] == pytest.approx(2.5 / 3)
    assert result.summary["agents"]["it"]["route_changes_per_cav_min"] == pytest.approx(2 / (3 / 60))


@pytest.mark.parametrize(("latency", "missed"), [(30, 0), (30.001, 1)])
def test_the_deadline_is_inclusive(tmp_path, latency, missed):
    assert play(tmp_path, HOPPING, latency=latency).summary["agents"]["it"]["deadline_miss_rate"] == missed


def test_the_deadline_runs_from_the_snapshot_not_from_the_pick_up(tmp_path):
    # Decisions land at 1.2, 2.4 and 3.6 s, for the snapshots of 0, 1 and 2 s.
    result = play(tmp_path, HOPPING[:3], latency=1200, decision__deadline_ms=1400)
    assert column(result, "deadline_missed") == [0, 0, 1]


def test_a_dropped_decision_frees_the_agent_at_the_deadline_and_never_lands(tmp_path):
    agent = FirstLink()
    result = play(tmp_path, HOPPING[:4], agent, latency=2500, decision__late="drop")
    assert agent.times_s == [-1, 0, 1, 2, 3]
    assert column(result, "served") == [1, 0, 1, 0]
    assert column(result, "deadline_missed") == [1] * 4


def test_no_answer_is_a_miss_and_keeps_the_routes(tmp_path):
    result = play(tmp_path, [line("aR")] * 3, FirstLink(silent_at=[1]))
    assert column(result, "deadline_missed") == [0, 1, 0]
    assert column(result, "served") == [1, 1, 1]


def test_routes_follow_ids_and_are_forgotten_with_the_cav(tmp_path):
    # b relays through a; c moves up as a leaves; a returns as a newcomer, with no route, and b has lost its own.
    lines = [line("aR ba cR", "abc"), line("bR cR", "bc"), line("aR ba cR", "bca")]
    agent = FirstLink(silent_at=[0, 1, 2])
    assert column(play(tmp_path, lines, agent), "served") == [3, 1, 1]
    assert [snapshot.routes.tolist() for snapshot in agent.seen[2:]] == [[-1, 2], [-1, 3, -1]]


def test_a_late_decision_is_renumbered_for_the_cavs_of_its_landing(tmp_path):
    lines = [line("", "abc"), line("", "abc"), line("bR cb", "abc"), line("bR cb dR", "bcd"), line("bR cb dR", "bcd")]
    # The decision on the third line is picked up at 2.4 s and lands at 3.6 s; that on the fourth, with d, at 4.8 s.
    assert column(play(tmp_path, lines, latency=1200), "served") == pytest.approx([0, 0, 0, 0.8, 2.2])


def test_reached_is_not_served_and_loops_serve_nobody(tmp_path):
    result = play(tmp_path, [line("aR ba cb de ed", "abcde", rsu_mbps=25)])
    figures = result.summary["agents"]["it"]
    assert (figures["connectivity"], figures["reachability"], figures["share_of_bound"]) == (0.4, 0.6, 1)


def test_connectivity_weighs_steps_by_their_cavs_and_empty_steps_are_no_misses(tmp_path):
    result = play(tmp_path, [line("aR"), line("", ""), line("aR", "abc")], latency=0)
    assert result.summary["agents"]["it"]["connectivity"] == 2 / 4
    slow = play(tmp_path, [line("", "")] * 2, latency=500)
    assert column(slow, "deadline_missed") == [0, 0]
    assert slow.summary["agents"]["it"]["connectivity"] is None
    assert slow.summary["agents"]["it"]["deadline_miss_rate"] is None


def test_a_measured_latency_covers_the_call_and_takes_the_factor(tmp_path):
    class Sleeper(FirstLink):
        def decide(self, snapshot):
            time.sleep(0.002)
            return super().decide(snapshot)

    result = play(tmp_path, HOPPING[:1], Sleeper(), latency="measured", decision__latency_factor=100)
    assert result.steps["latency_ms"][0] == pytest.approx(1e5 * result.summary["wall_s"]["agents"], rel=1e-3)
    assert result.steps["latency_ms"][0] >= 200


def test_links_follow_the_budget_and_rsus_their_load():
    agent = FirstLink()
    cosim.run(tiny(radio__min_snr_db=3, radio__bandwidth_mhz=100, rsus__load=0.3), agents={"it": agent})
    snapshot = agent.seen[-1]
    assert snapshot.n_links and snapshot.link_snr_db.min() >= 3
    assert snapshot.link_capacity_mbps == pytest.approx(100 * np.log2(1 + 10 ** (snapshot.link_snr_db / 10)))
    assert snapshot.rsu_capacity_mbps.tolist() == [700, 700]
    demands = {}
    for seen in agent.seen:
        for cav, demand in zip(seen.cav_ids, seen.demand_mbps, strict=True):
            assert 5 <= demands.setdefault(cav, demand) == demand <= 25


def test_v2i_links_can_be_rated_by_the_rsus_power():
    def snrs(power):
        agent = FirstLink()
        cosim.run(tiny(duration_s=1, radio__v2i_power=power), agents={"it": agent})
        last = agent.seen[-1]
        ends = zip(last.link_from, last.link_to, strict=True)
        return dict(zip(ends, last.link_snr_db, strict=True)), last.n_cavs

    (by_vehicle, n_cavs), (by_rsu, _) = snrs("vehicle"), snrs("rsu")
    assert {(to >= n_cavs, round(by_rsu[cav, to] - snr, 6)) for (cav, to), snr in by_vehicle.items()} == {
        (True, 10),
        (False, 0),
    }


def test_a_seed_gives_the_same_steps_whoever_else_runs():
    def rows(**overrides):
        return cosim.run(tiny(**overrides)).steps.query("agent == 'greedy'").to_csv(index=False)

    assert rows() == rows(agents=["shortest-hop", "greedy", "one-hop"]) == rows(traffic__interface="traci")
    assert rows() != rows(seed=2)


def test_an_agent_that_raises_or_meddles_leaves_the_others_alone():
    class Meddler:
        def decide(self, snapshot):
            if snapshot.time_s == 3:
                snapshot.link_capacity_mbps[:] = 0

    result = cosim.run(tiny(), agents={"meddler": Meddler()})
    assert not result.ok
    assert "read-only" in result.summary["agents"]["meddler"]["error"]
    assert "in decide" in result.summary["agents"]["meddler"]["error"]
    assert result.summary["agents"]["meddler"]["connectivity"] is None
    assert result.summary["agents"]["greedy"] == cosim.run(tiny()).summary["agents"]["greedy"]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_what_gets_round_read_only_changes_only_the_agents_own_copy(tmp_path):
    import torch

    class Normaliser(FirstLink):
        def decide(self, snapshot):
            decision = super().decide(snapshot)
            torch.from_numpy(snapshot.demand_mbps).div_(10)
            snapshot.rsu_capacity_mbps.shape = (-1, 1)
            return decision

    other = FirstLink()
    scenario = cosim.load_scenario(
        write_lines(tmp_path / "s.jsonl", [line("aR bR cR", "abc", rsu_mbps=25)] * 2), {"agents": ["first", "other"]}
    )
    result = cosim.run(scenario, agents={"first": Normaliser(), "other": other})
    assert column(result, "served") == [2] * 4
    assert other.seen[-1].demand_mbps.tolist() == [10, 10, 10]
    assert other.seen[-1].rsu_capacity_mbps.tolist() == [25]
