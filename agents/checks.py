"""What an agent's answer must look like, and a check of a whole agent for its author."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from agents.greedy import Greedy
from agents.problem import NO_HOP, Agent, Decision, Ints, Snapshot, sealed
from agents.scoring import score


def checked_routes(snapshot: Snapshot, decision: object) -> Ints:
    """Return a read-only copy of a decision's next hops, or raise ValueError saying what is wrong with it."""
    if not isinstance(decision, Decision):
        raise ValueError(f"decide returned a {type(decision).__name__}; return Decision(next_hop), or None")
    n, routes, bound = snapshot.n_cavs, np.asarray(decision.next_hop), decision.bound
    if routes.shape != (n,):
        given = f"has shape {routes.shape}" if routes.ndim else f"is a {type(decision.next_hop).__name__}"
        raise ValueError(f"next_hop {given}; give a list or array with one entry for each of the {n} CAVs")
    if n and routes.dtype.kind not in "iu":
        raise ValueError(f"next_hop holds {routes.dtype.name} values; give node numbers as integers, or NO_HOP")
    last = n + snapshot.n_rsus - 1
    if n and (routes[routes.argmin()] < NO_HOP or routes[routes.argmax()] > last):
        cav = np.argmax((routes < NO_HOP) | (routes > last))
        raise ValueError(f"next_hop[{cav}] is {routes[cav]}; give a node number from 0 to {last}, or NO_HOP")
    if bound is not None and (not isinstance(bound, int | np.integer) or bound < 0):
        raise ValueError(f"bound is {bound!r}; give a whole number of CAVs, or None")
    return sealed(routes, np.int64)


def check_agent(agent: Agent) -> None:
    """Try an agent on small snapshots, the awkward ones included, and raise ValueError at its first fault.

    Besides malformed answers and exceptions, it finds next hops without a link, loops, and bounds that are too low.
    Overfilling a capacity is no fault: the referee deals with that.
    """
    if isinstance(agent, type):
        raise ValueError(f"{agent.__name__} is a class; pass an object, as in check_agent({agent.__name__}())")
    if not callable(getattr(agent, "decide", None)):
        raise ValueError(f"{type(agent).__name__} has no method decide(snapshot)")
    situation = "in reset(seed)"
    try:
        if hasattr(agent, "reset"):
            agent.reset(1)
        for name, snapshot in _trials():
            situation = f"on a snapshot with {name}"
            if (decision := agent.decide(snapshot)) is not None:
                _check_sense(snapshot, checked_routes(snapshot, decision), decision.bound)
    except Exception as error:
        hint = "; a snapshot cannot be changed, so work on a copy" if "read-only" in str(error) else ""
        cause = error if type(error) is ValueError else repr(error)
        raise ValueError(f"{type(agent).__name__} fails {situation}: {cause}{hint}") from error


def _check_sense(snapshot: Snapshot, routes: Ints, bound: int | None) -> None:
    result = score(snapshot, routes)
    for cav in np.flatnonzero((routes != NO_HOP) & (result.link < 0)):
        raise ValueError(
            f"next_hop[{cav}] is {routes[cav]}, but CAV {cav} has no link to it (RSU k is node n_cavs + k)"
        )
    walker = np.flatnonzero(~result.reached)
    for _ in range(snapshot.n_cavs):
        walker = routes[walker][routes[walker] != NO_HOP]
    if len(walker):
        raise ValueError(f"the route of CAV {walker[0]} is a loop")
    served = max(result.served.sum(), score(snapshot, Greedy().decide(snapshot).next_hop).served.sum())
    if bound is not None and bound < served:
        raise ValueError(f"bound is {bound}, but {served} CAVs can be served; a bound must hold for every routing")


def _trials() -> Iterator[tuple[str, Snapshot]]:
    street = _street(8, 2)
    yield "a street of CAVs between two RSUs", street
    yield "no CAV", _street(0, 2)
    yield "no RSU", _street(3, 0)
    yield "no link", _street(3, 1, range_m=1)
    yield "one CAV", _street(1, 1)
    yield "zero demands", replace(street, demand_mbps=np.zeros(8))
    yield "RSUs that are full", replace(street, rsu_capacity_mbps=np.array([0.0, 12.0]))
    yield "links too thin to use", replace(street, link_capacity_mbps=street.link_capacity_mbps / 20)
    yield "a hop limit", replace(street, max_hops=2)
    yield "routes in force whose links are gone", street.with_routes(np.full(8, 9))


def _street(n: int, r: int, range_m: float = 120) -> Snapshot:
    """Return CAVs 50 m apart, with an RSU at one end or at both."""
    x_m = 50.0 * np.concatenate((np.arange(1, n + 1), [0, n + 1][:r]))
    xy_m = np.column_stack((x_m, np.zeros(n + r)))
    distance_m = np.abs(x_m[:n, None] - x_m)
    tails, heads = np.nonzero((distance_m > 0) & (distance_m < range_m))
    snr_db = 20 * np.log10(4 * range_m / distance_m[tails, heads])
    return Snapshot(
        time_s=0.0,
        cav_ids=tuple(f"v{cav}" for cav in range(n)),
        cav_xy_m=xy_m[:n],
        cav_velocity_mps=np.tile([10.0, 0.0], (n, 1)),
        demand_mbps=np.resize([5.0, 10.0, 15.0, 20.0], n),
        rsu_ids=tuple(f"rsu{rsu}" for rsu in range(r)),
        rsu_xy_m=xy_m[n:],
        rsu_capacity_mbps=np.full(r, 45.0),
        link_from=tails,
        link_to=heads,
        link_capacity_mbps=20 * np.log2(1 + 10 ** (snr_db / 10)),
        link_snr_db=snr_db,
        link_class=np.zeros(len(tails), np.int64),
        routes=np.full(n, NO_HOP),
    )
