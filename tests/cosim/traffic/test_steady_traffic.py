import dataclasses
from itertools import islice, pairwise

import numpy as np
import pytest
import shapely

from cosim.traffic.session import open_traffic
from scenarios.demand import Demand
from scenarios.errors import InputError
from scenarios.load import load_scenario
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec, Scenario, TrafficSpec
from tests.scenarios.maps.towns import Town

DISTRICT = MapSpec(generated=True, size_m=600)


def opened(spec=DISTRICT, step_s=1, seed=1, **traffic):
    scenario = Scenario(map=spec, step_s=step_s, seed=seed, traffic={"vehicles": 60, "warm_up_s": 20} | traffic)
    return open_traffic(scenario, load_map(spec))


def steps(count, **keys):
    with opened(**keys) as traffic:
        return [traffic.step() for _ in range(count)]


def as_lists(run):
    return [[np.asarray(value).tolist() for value in dataclasses.astuple(vehicles)] for vehicles in run]


def test_libsumo_and_the_socket_give_the_same_run():
    in_process = as_lists(steps(100))
    assert as_lists(steps(100, interface="traci")) == in_process
    assert as_lists(steps(100)) == in_process
    assert as_lists(steps(100, seed=2)) != in_process


def test_two_runs_can_be_open_at_once():
    with opened() as one, opened() as other:
        assert as_lists(one.step() for _ in range(5)) == as_lists(other.step() for _ in range(5))


@pytest.mark.parametrize("vehicles", [0, 1, 60, 200])
def test_the_target_is_met_without_a_warm_up(vehicles):
    assert len(steps(2, vehicles=vehicles, warm_up_s=0)[1]) == pytest.approx(vehicles, rel=0.1)


def test_vehicles_keep_their_order_and_to_the_roads():
    city, run = load_map(DISTRICT), steps(200)
    for before, now in pairwise(run):
        stayed = [vehicle for vehicle in before.ids if vehicle in now.ids]
        assert list(now.ids[: len(stayed)]) == stayed
    assert set(run[0].ids) != set(run[-1].ids)
    xy_m = np.vstack([vehicles.xy_m for vehicles in run])
    assert np.abs(xy_m).max() < 310
    assert not shapely.contains_xy(shapely.union_all(city.buildings.outlines), *xy_m.T).any()
    passed = shapely.dwithin(city.roads, shapely.multipoints(xy_m[::3]), 8)
    assert shapely.length(city.roads[passed]).sum() > 0.8 * shapely.length(city.roads).sum()
    assert not any(value.flags.writeable for value in vars(run[-1]).values() if isinstance(value, np.ndarray))


def test_a_vehicle_is_the_same_whoever_else_is_on_the_road():
    few, many = (
        {v: (cav, *size) for now in run for v, cav, size in zip(now.ids, now.is_cav, now.size_m, strict=True)}
        for run in (steps(100, vehicles=30), steps(100, vehicles=120, step_s=0.5))
    )
    shared = few.keys() & many.keys()
    assert len(shared) > 20
    assert all(few[vehicle] == many[vehicle] for vehicle in shared)
    assert np.mean([facts[0] for facts in many.values()]) == pytest.approx(0.3, abs=0.1)


def test_kinds_and_sizes_follow_the_mix():
    demand = Demand(load_map(DISTRICT), TrafficSpec(mix={"car": 0.8, "bus": 0.2}), seed=1)
    trips = list(islice(demand.trips(scattered=0), 4000))
    cars_m = np.array([trip.size_m for trip in trips if trip.kind == "car"])
    assert {trip.kind for trip in trips} == {"car", "bus"}
    assert len(cars_m) / len(trips) == pytest.approx(0.8, abs=0.03)
    assert cars_m.mean(axis=0) == pytest.approx([5, 1.75, 1.5], abs=0.03)
    assert cars_m.std(axis=0) == pytest.approx([0.4, 0.1, 0.1], rel=0.1)


def test_the_step_does_not_change_the_kind_of_traffic():
    def mean_speed_mps(step_s):
        run = steps(round(300 / step_s), step_s=step_s)
        assert run[-1].time_s == pytest.approx(300 - 2 * step_s)
        assert np.mean([len(vehicles) for vehicles in run]) == pytest.approx(60, rel=0.05)
        return np.mean([vehicles.speed_mps.mean() for vehicles in run])

    assert [mean_speed_mps(0.1), mean_speed_mps(2.5)] == pytest.approx([mean_speed_mps(1)] * 2, rel=0.1)


def test_a_single_road_with_a_tunnel(tmp_path):
    town = Town()
    for west, east, tunnel in ((-290, -50, "no"), (-50, 50, "yes"), (50, 290, "no")):
        town.way([(west, 0), (east, 0)], highway="primary", oneway="yes", tunnel=tunnel)
    run = steps(60, spec=town.spec(tmp_path, buildings=False), vehicles=10)
    x_m, in_tunnel = np.hstack([now.xy_m[:, 0] for now in run]), np.hstack([now.in_tunnel for now in run])
    assert in_tunnel.any()
    assert in_tunnel[np.abs(x_m) < 40].all()
    assert not in_tunnel[np.abs(x_m) > 60].any()


def test_more_vehicles_than_the_roads_hold_are_refused():
    with pytest.raises(InputError, match=r"traffic\.vehicles.*ask for fewer"):
        steps(1, vehicles=100_000)


@pytest.mark.parametrize("name", ["porta_pia", "trastevere", "ostiense", "marconi"])
def test_a_district_stays_full_and_moving_for_an_hour(test_data, monkeypatch, name):
    monkeypatch.setenv("COSIM_MAPS", str(test_data / "maps" / "rome"))
    run = steps(360, spec=load_scenario(name).map, vehicles=200, step_s=10)
    assert all(180 <= len(vehicles) <= 220 for vehicles in run)
    kmh = 3.6 * np.reshape([vehicles.speed_mps.mean() for vehicles in run], (6, -1)).mean(axis=1)
    assert kmh.min() > 12
