"""From path loss to links: the link budget and Shannon's capacity."""

import logging
import math
from dataclasses import dataclass

import numpy as np
import shapely

from radio.channel import Channel, Paths, antennas, in_tunnel
from radio.fading import Fading, headroom_db
from radio.pairs import pair_numbers
from radio.plane import points
from radio.scene import Floats, Ints, Scene, Vehicles

LOS, NLOSV, NLOSB = range(3)
CLASS_NAMES = ("LOS", "NLOSv", "NLOSb")


@dataclass(frozen=True, kw_only=True)
class LinkBudget:
    """What turns a loss into an SNR and a capacity."""

    bandwidth_mhz: float = 800.0
    v2v_power_dbm: float = 0.0
    v2i_power_dbm: float = 0.0
    antenna_gain_dbi: float = 1.0
    noise_figure_db: float = 0.0
    min_snr_db: float = 0.0

    def lossless_snr_db(self, power_dbm: float) -> float:
        """Return the SNR that a transmitter would give over a path without loss."""
        noise_dbm = -174 + 10 * math.log10(self.bandwidth_mhz * 1e6) + self.noise_figure_db
        return power_dbm + 2 * self.antenna_gain_dbi - noise_dbm


@dataclass(frozen=True, eq=False, kw_only=True)
class Links:
    """The m directed links of one instant, sorted by (source, target).

    Nodes are the CAVs, in the order of `Vehicles`, and then the RSUs. A source is always a CAV.
    """

    source: Ints  # (m,)
    target: Ints  # (m,)
    distance_m: Floats  # (m,) antenna to antenna
    link_class: Ints  # (m,) LOS, NLOSV or NLOSB
    loss_db: Floats  # (m,) with the random term
    snr_db: Floats  # (m,)
    capacity_mbps: Floats  # (m,)


class Radio:
    """A channel, the shared random term and a link budget: Vehicles in, Links out."""

    def __init__(self, channel: Channel, scene: Scene, budget: LinkBudget) -> None:
        self._channel, self._scene, self._budget = channel, scene, budget
        self._v2v_snr_db = budget.lossless_snr_db(budget.v2v_power_dbm)
        self._v2i_snr_db = budget.lossless_snr_db(budget.v2i_power_dbm)
        self._fading = Fading(scene) if scene.fading and not getattr(channel, "own_fading", False) else None
        _warn_of_indoor_rsus(scene)
        if hasattr(channel, "prepare"):
            affordable_db = max(self._v2v_snr_db, self._v2i_snr_db) - budget.min_snr_db
            channel.prepare(scene, affordable_db + (headroom_db(scene) if self._fading else 0.0))

    def links(self, vehicles: Vehicles) -> Links:
        """Return the links of one instant, or raise ValueError if the channel breaks its contract."""
        xyz_m = antennas(self._scene, vehicles)
        cavs = len(xyz_m) - len(self._scene.rsu_ids)
        paths = _checked(self._channel.propagate(vehicles), len(xyz_m), type(self._channel).__name__)
        first, second, loss_db, link_class = paths.first, paths.second, paths.loss_db, paths.link_class
        if self._fading:
            loss_db = loss_db + self._fading.term_db(vehicles, points(xyz_m), first, second, link_class)
        snr_db = np.where(second < cavs, self._v2v_snr_db, self._v2i_snr_db) - loss_db
        is_below = in_tunnel(self._scene, vehicles)
        closes = (snr_db >= self._budget.min_snr_db) & (first < cavs) & (is_below[first] == is_below[second])
        source, target, path = _directed(first, second, closes.nonzero()[0], cavs, len(xyz_m))
        apart_m = xyz_m.take(source, axis=0) - xyz_m.take(target, axis=0)
        snr_db = snr_db[path]
        return Links(
            source=source,
            target=target,
            distance_m=np.sqrt(np.einsum("ij,ij->i", apart_m, apart_m)),
            link_class=link_class[path],
            loss_db=loss_db[path],
            snr_db=snr_db,
            capacity_mbps=self._budget.bandwidth_mhz * np.log2(1 + np.exp(snr_db * (math.log(10) / 10))),
        )


def _directed(first: Ints, second: Ints, kept: Ints, cavs: int, radios: int) -> tuple[Ints, Ints, Ints]:
    """Return the source, target and pair of each direction in which the kept pairs run, sorted."""
    both_ways = kept[second[kept] < cavs]
    source = np.concatenate([first[kept], second[both_ways]])
    target = np.concatenate([second[kept], first[both_ways]])
    order = (source * radios + target).argsort()
    return source[order], target[order], np.concatenate([kept, both_ways])[order]


def _checked(paths: object, radios: int, name: str) -> Paths:
    """Return a channel's paths as fresh arrays with first < second, or say how they break the contract."""
    if not isinstance(paths, Paths):
        raise ValueError(f"channel {name} returned {type(paths).__name__}; propagate must return Paths")
    arrays = {field: np.asarray(values) for field, values in vars(paths).items()}
    for field, values in arrays.items():
        if values.ndim != 1 or values.shape != arrays["first"].shape:
            raise ValueError(f"channel {name}: {field} has shape {values.shape}; give each field one entry a pair")
        kinds, wanted = ("iuf", "real numbers") if field == "loss_db" else ("iu", "integers")
        if len(values) and values.dtype.kind not in kinds:
            raise ValueError(f"channel {name}: {field} holds {values.dtype}; it must hold {wanted}")
    a, b, link_class = (arrays[field].astype(np.int64) for field in ("first", "second", "link_class"))
    first, second, loss_db = np.minimum(a, b), np.maximum(a, b), arrays["loss_db"].astype(np.float64)
    pair = np.sort(pair_numbers(first, second))
    faults = {
        f"names a radio outside 0 to {radios - 1}; number the CAVs and then the RSUs": (first < 0) | (second >= radios),
        "joins a radio to itself; leave it out": first == second,
        "has a loss that is negative or not a number; give a loss in dB, not a gain": ~(loss_db >= 0),
        "has a class that is none of LOS (0), NLOSv (1) and NLOSb (2)": (link_class < LOS) | (link_class > NLOSB),
    }
    for fault, is_faulty in faults.items():
        if np.count_nonzero(is_faulty):
            raise ValueError(f"channel {name}: the pair ({a[is_faulty][0]}, {b[is_faulty][0]}) {fault}")
    if len(twice := pair[1:][pair[1:] == pair[:-1]]):
        raise ValueError(f"channel {name}: the pair {divmod(int(twice[0]), 2**32)} comes twice; give it one way round")
    return Paths(first=first, second=second, loss_db=loss_db, link_class=link_class)


def _warn_of_indoor_rsus(scene: Scene) -> None:
    sites = shapely.STRtree([shapely.Point(xyz_m) for xyz_m in scene.rsu_xyz_m])
    building, rsu = sites.query(scene.buildings.outlines, predicate="contains")
    for k in np.unique(rsu[scene.rsu_xyz_m[rsu, 2] <= scene.buildings.height_m[building]]):
        logging.getLogger("cosim").warning(
            "RSU %s stands inside a building, whose walls block all its links; move it to the street", scene.rsu_ids[k]
        )
