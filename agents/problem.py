"""The relay problem: what an agent sees and what it answers.

Nodes are numbered CAVs first, in order of arrival, then RSUs: with n CAVs, RSU k is node n + k.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NO_HOP = -1
"""The next hop of a CAV that has no route."""


def sealed(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """Return the values in an array that cannot be made writeable, because its memory is a bytes object."""
    array = np.asarray(values, dtype)
    if type(array.base) is bytes and array.flags.c_contiguous:
        return array
    return np.ndarray(array.shape, dtype, array.tobytes())


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """One instant of the network, with n CAVs, r RSUs and m directed links, sorted by (from, to).

    Every array is read-only. A figure that the source of the snapshot does not know is NaN, and such a class is -1.
    """

    time_s: float
    cav_ids: tuple[str, ...]
    cav_xy_m: Floats  # (n, 2)
    cav_velocity_mps: Floats  # (n, 2)
    demand_mbps: Floats  # (n,)
    rsu_ids: tuple[str, ...]
    rsu_xy_m: Floats  # (r, 2)
    rsu_capacity_mbps: Floats  # (r,)
    link_from: Ints  # (m,) a CAV
    link_to: Ints  # (m,) a CAV or an RSU
    link_capacity_mbps: Floats  # (m,)
    link_snr_db: Floats  # (m,)
    link_class: Ints  # (m,) 0 LOS, 1 NLOSv, 2 NLOSb
    routes: Ints  # (n,) this agent's next hops in force; their links may be gone
    max_hops: int | None = None  # the longest route that the referee accepts; a direct link is one hop

    def __post_init__(self) -> None:
        for name, dtype in _ARRAYS.items():
            object.__setattr__(self, name, sealed(getattr(self, name), dtype))

    @property
    def n_cavs(self) -> int:
        return len(self.cav_ids)

    @property
    def n_rsus(self) -> int:
        return len(self.rsu_ids)

    @property
    def n_links(self) -> int:
        return len(self.link_from)

    @property
    def node_ids(self) -> tuple[str, ...]:
        return self.cav_ids + self.rsu_ids


_ARRAYS = {
    name: np.dtype(np.float64 if kind == Floats else np.int64)
    for name, kind in Snapshot.__annotations__.items()
    if kind in (Floats, Ints)
}


@dataclass(frozen=True, eq=False)
class Decision:
    """A next hop (a node number, or NO_HOP) for each CAV, and optionally a proven upper bound on the CAVs served."""

    next_hop: Ints  # (n,)
    bound: int | None = None


class Agent(Protocol):
    """Chooses relays. An agent may also have `reset(seed)`, which is called before each run."""

    def decide(self, snapshot: Snapshot) -> Decision | None:
        """Return the routes for this snapshot, or None to keep the old ones."""
