"""The anytime agent, and its search as a plain function."""

from functools import cache
from time import perf_counter
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from agents.anytime.handover import hand_over
from agents.anytime.solver import Solver
from agents.anytime.stability import LastHops
from agents.problem import NO_HOP, Decision, Snapshot
from agents.samples import street

# From this budget on, the search gets a share of it, and OR-Tools the rest.
_HANDOVER_MS, _SEARCH_SHARE = 500, 0.3


class Anytime:
    """Local search with a proven bound; it stops when they meet, or when its budget is spent."""

    def __init__(
        self,
        budget_ms: Annotated[float, Field(gt=0, le=86_400_000)] = 5.0,
        effort: Annotated[int, Field(ge=0)] | None = None,
    ) -> None:
        self.budget_ms = budget_ms
        self.effort = effort
        self._last_hops = LastHops()
        _load_kernels()

    def reset(self, seed: int) -> None:
        self._last_hops = LastHops()

    def decide(self, snapshot: Snapshot) -> Decision:
        began_s = perf_counter()
        last_hops = self._last_hops.recall(snapshot) if _has_routes(snapshot) else None
        solver = Solver(snapshot)
        if self.effort is None:
            # Steadying the routes at the end takes less time than this start did.
            closing_s = 0.0 if last_hops is None else perf_counter() - began_s
            self._spend_budget(solver, began_s + self.budget_ms / 1000 - closing_s)
        else:
            _advance_by(solver, self.effort)
        return solver.decision(last_hops)

    def _spend_budget(self, solver: Solver, end_s: float) -> None:
        if self.budget_ms >= _HANDOVER_MS:
            _advance_until(solver, end_s - (1 - _SEARCH_SHARE) * self.budget_ms / 1000)
            parts = solver.open_parts().tolist()
            for turn, part in enumerate(parts):
                hand_over(solver, part, (end_s - perf_counter()) / (len(parts) - turn))
        _advance_until(solver, end_s)


def improve(snapshot: Snapshot, start: ArrayLike, effort: int) -> Decision:
    """Search from the start's next hops for at most `effort` rounds. The same arguments give the same decision.

    The start need not be feasible. Its next hops are kept where that costs no CAV.
    """
    snapshot = snapshot.with_routes(start)
    solver = Solver(snapshot)
    _advance_by(solver, effort)
    return solver.decision(snapshot.routes if _has_routes(snapshot) else None)


def _has_routes(snapshot: Snapshot) -> bool:
    return bool(np.count_nonzero(snapshot.routes != NO_HOP))


def _advance_by(solver: Solver, rounds: int) -> None:
    for _ in range(rounds):
        if solver.advance():
            break


def _advance_until(solver: Solver, end_s: float) -> None:
    """Begin no round that would end too late, going by the one before."""
    before_s = now_s = perf_counter()
    while 2 * now_s - before_s < end_s and not solver.advance():
        before_s, now_s = now_s, perf_counter()


@cache
def _load_kernels() -> None:
    """Call every kernel once, or the first hard snapshot of a run would be charged for compiling some."""
    snapshot = street(8, 2)
    solver = Solver(snapshot)
    solver.advance()
    solver.prove(1)
    solver.decision(snapshot.routes)
