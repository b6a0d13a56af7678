"""The steps of a run: SUMO moves the vehicles, the channel links them, and a snapshot is taken."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from agents.problem import NO_HOP, Snapshot
from cosim.loop.clock import Stopwatch
from cosim.plugins import make_channel
from cosim.traffic.session import Traffic, open_traffic
from radio import draws
from radio.channel import Channel
from radio.links import LinkBudget, Links, Radio
from radio.scene import Scene, Vehicles
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.rsus import Rsus, place_rsus
from scenarios.schema import RadioSpec, Scenario

# On a shared medium, signals count as interference down to this far below a subchannel's noise.
INTERFERENCE_FLOOR_DB = -20.0


@dataclass(frozen=True, eq=False)
class Step:
    """One step's snapshot, and what lies behind it unless it was read from a file."""

    snapshot: Snapshot
    n_vehicles: int
    vehicles: Vehicles | None = None
    heard: Links | None = None  # the links and, on a shared medium, the signals too weak to be links


def simulate(scenario: Scenario, city: CityMap) -> Iterator[Snapshot]:
    """Yield the snapshot of each step from time 0, with no agents and no events."""
    channel = make_channel(scenario)
    with open_traffic(scenario, city) as traffic:
        for step in islice(live_steps(scenario, city, traffic, channel, Stopwatch()), 1, 1 + scenario.n_steps):
            yield step.snapshot


def live_steps(
    scenario: Scenario, city: CityMap, traffic: Traffic, channel: Channel, watch: Stopwatch
) -> Iterator[Step]:
    """Yield steps without end, starting with the one before time 0."""
    rsus = place_rsus(scenario.rsus, city, scenario.traffic.warm_up_s)
    try:
        radio = Radio(channel, _scene(scenario, city, rsus), _budget(scenario.radio))
    except ValueError as error:
        raise InputError(f"channel {scenario.radio.channel}: {error}") from None
    demand_stream = draws.stream(scenario.seed, "demand")
    while True:
        with watch("traffic"):
            vehicles = traffic.step()
        with watch("radio"):
            heard = radio.links(vehicles)
        yield Step(_snapshot(scenario, vehicles, heard, rsus, demand_stream), len(vehicles), vehicles, heard)


def _scene(scenario: Scenario, city: CityMap, rsus: Rsus) -> Scene:
    return Scene(
        buildings=city.buildings,
        foliage=city.foliage,
        rsu_ids=rsus.ids,
        rsu_xyz_m=rsus.xyz_m,
        carrier_ghz=scenario.radio.carrier_ghz,
        vehicle_blockage=scenario.radio.vehicle_blockage,
        fading=scenario.radio.fading,
        fading_time_s=scenario.radio.fading_time_s,
        seed=scenario.seed,
    )


def _budget(radio: RadioSpec) -> LinkBudget:
    floor_db = INTERFERENCE_FLOOR_DB - 10 * math.log10(radio.subchannels) if radio.medium == "shared" else math.inf
    return LinkBudget(
        bandwidth_mhz=radio.bandwidth_mhz,
        v2v_power_dbm=radio.vehicle_power_dbm,
        v2i_power_dbm=radio.rsu_power_dbm if radio.v2i_power == "rsu" else radio.vehicle_power_dbm,
        antenna_gain_dbi=radio.antenna_gain_dbi,
        noise_figure_db=radio.noise_figure_db,
        min_snr_db=min(radio.min_snr_db, floor_db),
    )


def _snapshot(scenario: Scenario, vehicles: Vehicles, heard: Links, rsus: Rsus, demand_stream: np.uint64) -> Snapshot:
    cavs = np.flatnonzero(vehicles.is_cav)
    heading_rad = vehicles.heading_rad[cavs]
    low_mbps, high_mbps = scenario.traffic.demand_mbps
    exists = heard.snr_db >= scenario.radio.min_snr_db if scenario.radio.medium == "shared" else slice(None)
    return Snapshot(
        time_s=vehicles.time_s,
        cav_ids=tuple(compress(vehicles.ids, vehicles.is_cav.tolist())),
        cav_xy_m=vehicles.xy_m[cavs],
        cav_velocity_mps=(np.array((np.cos(heading_rad), np.sin(heading_rad))) * vehicles.speed_mps[cavs]).T,
        demand_mbps=low_mbps + (high_mbps - low_mbps) * draws.uniforms(demand_stream, vehicles.keys[cavs]),
        rsu_ids=rsus.ids,
        rsu_xy_m=rsus.xyz_m[:, :2],
        rsu_capacity_mbps=rsus.max_capacity_mbps * (1 - rsus.load),
        link_from=heard.source[exists],
        link_to=heard.target[exists],
        link_capacity_mbps=heard.capacity_mbps[exists],
        link_snr_db=heard.snr_db[exists],
        link_class=heard.link_class[exists],
        routes=np.full(len(cavs), NO_HOP),
        max_hops=scenario.decision.max_hops,
    )
