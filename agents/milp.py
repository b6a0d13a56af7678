"""The papers' mixed-integer program, and its restriction to direct links."""

from typing import Annotated

import numpy as np
from pydantic import Field

from agents.problem import NO_HOP, Bools, Decision, Ints, Snapshot
from agents.program import Program, Solver
from agents.scoring import served_routes

# CP-SAT knows whole numbers only, so its flows count bit/s.
_BITS_PER_MBIT = 1e6


class Milp:
    """The papers' MILP: the optimum, if the solver has the time."""

    def __init__(
        self,
        time_limit_s: Annotated[float, Field(gt=0, le=86_400)] = 11.0,
        solver: Solver = "scip",
        threads: Annotated[int, Field(ge=1, le=64)] = 1,
    ) -> None:
        self.time_limit_s = time_limit_s
        self.solver = solver
        self.threads = threads

    def decide(self, snapshot: Snapshot) -> Decision | None:
        return self.solve(snapshot, np.ones(snapshot.n_links, np.bool_))

    def solve(self, snapshot: Snapshot, keep: Bools) -> Decision | None:
        """Solve over the kept links (m,) alone. There is a bound only if all were kept, as it covers no others."""
        tails, heads = snapshot.link_from[keep], snapshot.link_to[keep]
        next_hop = np.full(snapshot.n_cavs, NO_HOP)
        if not (heads >= snapshot.n_cavs).any():
            return Decision(next_hop, 0 if keep.all() else None)
        program, active = _formulate(snapshot, keep, whole_flows=self.solver == "cp-sat")
        solution = program.maximise(self.solver, self.time_limit_s, self.threads)
        if solution is None:
            return None
        chosen = solution.values[active] > 0.5
        next_hop[tails[chosen]] = heads[chosen]
        # Within its tolerance a solver may overfill a capacity; the referee has the last word.
        return Decision(served_routes(snapshot, next_hop), solution.bound if keep.all() else None)


class OneHop(Milp):
    """The papers' baseline: the MILP with direct links only."""

    def decide(self, snapshot: Snapshot) -> Decision | None:
        return self.solve(snapshot, snapshot.link_to >= snapshot.n_cavs)


def _formulate(snapshot: Snapshot, keep: Bools, whole_flows: bool) -> tuple[Program, Ints]:
    """Return equations 1 to 5 of the GINE paper, with the variables that tell which links are active."""
    n, tails, heads = snapshot.n_cavs, snapshot.link_from[keep], snapshot.link_to[keep]
    # Rates beyond what can ever flow are clipped: beside binary variables they would let constraints slip.
    demand = np.minimum(snapshot.demand_mbps, 2 * snapshot.rsu_capacity_mbps.max() + 1)
    capacity = np.minimum(snapshot.link_capacity_mbps[keep], demand.sum())
    rsu_capacity = np.minimum(snapshot.rsu_capacity_mbps, demand.sum())
    if whole_flows:
        demand = np.floor(demand * _BITS_PER_MBIT)
        capacity, rsu_capacity = np.ceil(capacity * _BITS_PER_MBIT), np.ceil(rsu_capacity * _BITS_PER_MBIT)
    cavs, links, relayed, direct = np.arange(n), np.arange(len(tails)), heads < n, heads >= n

    program = Program()
    connected = program.variables(np.ones(n), whole=True, counted=True)
    active = program.variables(np.ones(len(links)), whole=True)
    flow = program.variables(capacity, whole=whole_flows)
    inflow = (heads[relayed], flow[relayed], -1)
    program.require(np.zeros(n), (tails, flow, 1), inflow, (cavs, connected, -demand), equal=True)
    program.require(np.zeros(len(links)), (links, flow, 1), (links, active, -capacity))
    program.require(rsu_capacity, (heads[direct] - n, flow[direct], 1))
    program.require(np.zeros(n), (tails, active, 1), (cavs, connected, -1), equal=True)
    _order_relays(program, snapshot.hop_limit, connected, active[relayed], tails[relayed], heads[relayed])
    return program, active


def _order_relays(program: Program, hop_limit: int, connected: Ints, active: Ints, tails: Ints, heads: Ints) -> None:
    """A relay is itself connected, and comes later in an order (Miller-Tucker-Zemlin) whose length limits the hops."""
    rows = np.arange(len(active))
    order = program.variables(np.full(len(connected), hop_limit - 1), whole=True)
    program.require(np.zeros(len(rows)), (rows, active, 1), (rows, connected[heads], -1))
    terms = (rows, order[tails], 1), (rows, order[heads], -1), (rows, active, hop_limit)
    program.require(np.full(len(rows), hop_limit - 1), *terms)
