"""The anytime agent, and its search as a plain function."""

from functools import cache
from time import perf_counter
from typing import Annotated

from numpy.typing import ArrayLike
from pydantic import Field

from agents.anytime.handover import hand_over
from agents.anytime.solver import Solver
from agents.anytime.stability import closest_to
from agents.problem import Decision, Snapshot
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
        _load_kernels()

    def decide(self, snapshot: Snapshot) -> Decision:
        if self.effort is not None:
            return improve(snapshot, snapshot.routes, self.effort)
        began_s = perf_counter()
        solver = Solver(snapshot, snapshot.routes)
        # Putting old routes back at the end takes less than half as long as this start did.
        end_s = began_s + self.budget_ms / 1000 - (perf_counter() - began_s) / 2
        if self.budget_ms >= _HANDOVER_MS:
            _advance_until(solver, began_s + _SEARCH_SHARE * self.budget_ms / 1000)
            parts = solver.open_parts().tolist()
            for turn, part in enumerate(parts):
                hand_over(solver, part, (end_s - perf_counter()) / (len(parts) - turn))
        _advance_until(solver, end_s)
        return solver.decision()


def improve(snapshot: Snapshot, start: ArrayLike, effort: int) -> Decision:
    """Search from the start's next hops for at most `effort` rounds. The same arguments give the same decision.

    The start need not be feasible. Its next hops are kept where that costs no CAV.
    """
    solver = Solver(snapshot, snapshot.with_routes(start).routes)
    for _ in range(effort):
        if solver.advance():
            break
    return solver.decision()


def _advance_until(solver: Solver, end_s: float) -> None:
    """Begin no round that would end too late, going by the one before."""
    before_s = now_s = perf_counter()
    while 2 * now_s - before_s < end_s and not solver.advance():
        before_s, now_s = now_s, perf_counter()


@cache
def _load_kernels() -> None:
    """Call every kernel once, or the first hard snapshot of a run would be charged for compiling some."""
    snapshot = street(8, 2)
    solver = Solver(snapshot, snapshot.routes)
    solver.advance()
    solver.prove(1)
    closest_to(snapshot, solver.best_routes(), snapshot.routes)
