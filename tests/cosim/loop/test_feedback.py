import numpy as np
import pytest

import cosim
from tests.cosim.staging import FirstLink, tiny

OPEN_SKY = {"radio__vehicle_power_dbm": 60, "traffic__demand_mbps": 0, "map__size_m": 400, "decision__latency": 0}


class Blackout(FirstLink):
    """Serves everybody but from 0 to 15 s."""

    def decide(self, snapshot):
        self.seen.append(snapshot)
        if 0 <= snapshot.time_s < 15:
            return cosim.Decision([cosim.NO_HOP] * snapshot.n_cavs)
        return cosim.make_agent("shortest-hop").decide(snapshot)


def speeds_kmh(snapshot):
    return dict(zip(snapshot.cav_ids, 3.6 * np.hypot(*snapshot.cav_velocity_mps.T), strict=True))


def test_unserved_cavs_slow_down_after_the_grace_and_resume_once_served():
    agent = Blackout()
    scenario = tiny(duration_s=25, feedback={"grace_s": 2, "fallback_speed_kmh": 5}, **OPEN_SKY)
    figures = cosim.run(scenario, agents={"it": agent}).summary["agents"]
    at = {snapshot.time_s: speeds_kmh(snapshot) for snapshot in agent.seen}
    stayers = set(at[0]) & set(at[24])
    assert max(at[2][cav] for cav in stayers) > 20
    assert max(at[15][cav] for cav in stayers) == pytest.approx(5)
    assert max(at[24][cav] for cav in stayers) > 20
    # A CAV is in fallback in each step up to that of 15 s for which it was there, and unserved, in the three before.
    expected_s = sum(len(set(at[time]) & set(at[time - 3])) for time in range(3, 16))
    assert figures["it"]["fallback_s"] == expected_s
    speeds = [speed for time in range(25) for speed in at[time].values()]
    assert figures["it"]["mean_cav_speed_kmh"] == pytest.approx(np.mean(speeds))
    assert figures["greedy"]["fallback_s"] == 0
    assert figures["it"]["time_lost_s"] > figures["greedy"]["time_lost_s"] > 0
    assert figures["it"]["mean_speed_kmh"] < figures["greedy"]["mean_speed_kmh"]


def test_each_agent_has_the_traffic_of_the_seed_until_it_steers():
    plain = cosim.run(tiny(agents=["greedy", "shortest-hop"]))
    patient = cosim.run(tiny(agents=["greedy", "shortest-hop"], feedback={"grace_s": 100}))
    assert patient.steps.equals(plain.steps)


def test_a_failed_agent_has_the_same_figures_but_null_and_the_next_one_still_drives():
    class Broken:
        def decide(self, snapshot):
            assert snapshot.time_s < 2

    settings = {"feedback": {"grace_s": 1}, "delivery": {}, "duration_s": 4}
    result = cosim.run(tiny(agents=["broken", "greedy"], **settings), agents={"broken": Broken()})
    alone = cosim.run(tiny(**settings))
    assert result.summary["agents"]["greedy"] == alone.summary["agents"]["greedy"]
    assert list(result.table()) == [*alone.table(), "error"]
    assert result.table().loc["broken"].dropna().index.tolist() == ["error"]
