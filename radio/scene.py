"""What a channel sees: the fixed scene and the moving vehicles. Lengths are metres in the map's frame."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Footprints:
    """Upright prisms. Each outline is a valid shapely Polygon, whose holes are courtyards; outlines may overlap."""

    outlines: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, object))  # (b,)
    height_m: Floats = field(default_factory=lambda: np.empty(0))  # (b,)

    def __len__(self) -> int:
        return len(self.outlines)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """All that stays the same during a run."""

    buildings: Footprints
    foliage: Footprints = field(default_factory=Footprints)
    rsu_ids: tuple[str, ...]
    rsu_xyz_m: Floats  # (r, 3) the antennas
    carrier_ghz: float = 5.9
    vehicle_blockage: bool = True
    fading: bool = True
    fading_time_s: float = 1.0
    seed: int = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Vehicles:
    """The v vehicles on the road at one instant, in order of arrival. All of them block; only CAVs have radios."""

    time_s: float
    ids: tuple[str, ...]
    keys: Keys  # (v,) `draws.key` of each id
    xy_m: Floats  # (v, 2) the centre of the outline
    heading_rad: Floats  # (v,) anticlockwise from the x axis
    speed_mps: Floats  # (v,)
    size_m: Floats  # (v, 3) length, width, height
    is_cav: Bools  # (v,)
    in_tunnel: Bools  # (v,)

    def __len__(self) -> int:
        return len(self.ids)
