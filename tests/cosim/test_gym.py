import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import cosim
from tests.cosim.staging import line, tiny, write_lines


@pytest.mark.filterwarnings("error::UserWarning")
def test_passes_the_checker():
    with gymnasium.make("cosim.gym:Relay-v0", scenario=tiny(), render_mode=None) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("latency", [5, 2500])
def test_an_agent_scores_the_same_as_in_the_plain_loop(latency):
    scenario = tiny(seed=3, decision__latency=latency)
    agent = cosim.make_agent("greedy")
    with cosim.RelayEnv(scenario) as env:
        env.reset(seed=3)
        while not env.step(env.action_for(agent.decide(env.snapshot).next_hop))[3]:
            pass
        assert env.figures() == cosim.run(scenario).summary["agents"]["greedy"]
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(env.action_space.sample())


def test_observations_and_rewards_by_hand(tmp_path):
    path = write_lines(tmp_path / "two.jsonl", [line("aR ba", "ab")] * 2)
    with cosim.RelayEnv(path, {"decision.latency": 500}, max_cavs=3) as env:
        observation, _ = env.reset()
        assert observation["capacity_mbps"].tolist() == [[0, 0, 0, 100], [100, 0, 0, 0], [0, 0, 0, 0]]
        assert observation["cavs"].tolist() == [[1, 0, 0, 0, 0, 10], [1, 1, 0, 0, 0, 10], [0] * 6]
        outcomes = [env.step(np.array(action)) for action in ([3, 2, 3], [3, 0, -1], [-1, 0, -1])]
    assert [outcome[0]["routes"].tolist() for outcome in outcomes[:2]] == [[3, -1, -1], [3, 0, -1]]
    assert [outcome[1:4] for outcome in outcomes] == [(0, False, False), (0.75, False, False), (0.5, False, True)]


@pytest.mark.parametrize("overrides", [{}, {"decision__latency": 2500}, {"decision__report_delay_ms": 1200}])
def test_a_truncated_episode_ends_on_what_a_longer_one_shows_next(overrides):
    def observations(duration_s):
        with cosim.RelayEnv(tiny(duration_s=duration_s, **overrides)) as env:
            agent, seen, truncated = cosim.make_agent("greedy"), [env.reset(seed=1)], False
            while not truncated:
                observation, _, _, truncated, info = env.step(env.action_for(agent.decide(env.snapshot).next_hop))
                seen.append((observation, info))
        return seen

    short = observations(3)
    np.testing.assert_equal(short, observations(8)[: len(short)])


@pytest.mark.parametrize("duration_s", [1, 2])
def test_so_does_one_on_saved_snapshots_until_they_run_out(tmp_path, duration_s):
    path = write_lines(tmp_path / "two.jsonl", [line("aR"), line("aR", "ab")])
    with cosim.RelayEnv(path, {"duration_s": duration_s}, max_cavs=2) as env:
        env.reset()
        *_, (observation, _, _, truncated, info) = (env.step(np.array([2, -1])) for _ in range(duration_s + 1))
    assert (truncated, info["cavs"], observation["routes"].tolist()) == (True, 2, [2, -1])


def test_too_many_cavs_are_an_error_not_a_silent_cut(tmp_path):
    with pytest.raises(cosim.InputError, match="larger max_cavs"):
        cosim.RelayEnv(write_lines(tmp_path / "two.jsonl", [line("", "ab")]), max_cavs=1).reset()


def test_vector_environments_match_single_ones_and_restart():
    scenario = tiny(duration_s=2)
    envs = gymnasium.vector.AsyncVectorEnv([lambda: cosim.RelayEnv(scenario)] * 2)
    try:
        first, _ = envs.reset(seed=[1, 2])
        over = [envs.step(envs.action_space.sample())[3].tolist() for _ in range(5)]
    finally:
        envs.close()
    with cosim.RelayEnv(scenario) as env:
        assert np.array_equal(first["capacity_mbps"][1], env.reset(seed=2)[0]["capacity_mbps"])
    assert over == [[flag] * 2 for flag in (False, False, True, False, False)]
