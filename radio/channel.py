"""The contract that every channel keeps, ours or a user's.

A channel is a class. Its constructor takes its options as keywords, is cheap, and raises `ValueError` for whatever is
missing. It has `propagate`, and may also have:

- `prepare(scene, max_loss_db)`, called once before the first step. `max_loss_db` already allows for the random term:
  a pair with a greater loss can never have a link, and may be left out.
- `own_fading = True`, if its losses include a random term of their own in place of the shared one. It must then leave
  that term out where `scene.fading` is off.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from radio.draws import key
from radio.scene import Bools, Floats, Ints, Keys, Scene, Vehicles

ANTENNA_ABOVE_ROOF_M = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Paths:
    """The losses between p pairs of radios, each pair once, in any order and either way round.

    Radios are numbered as `antennas` lists them. Pairs of RSUs, pairs with one end in a tunnel and infinite losses are
    allowed, and give no link.
    """

    first: Ints  # (p,)
    second: Ints  # (p,)
    loss_db: Floats  # (p,) between isotropic antennas
    link_class: Ints  # (p,) LOS, NLOSV or NLOSB, of `radio.links`


class Channel(Protocol):
    """A propagation model."""

    def propagate(self, vehicles: Vehicles) -> Paths:
        """Return the losses between the radios at this instant."""


def antennas(scene: Scene, vehicles: Vehicles) -> Floats:
    """Return the (n, 3) positions of all radios: the CAVs, in the order of `vehicles`, and then the RSUs."""
    cavs = np.flatnonzero(vehicles.is_cav)
    xyz_m = np.empty((len(cavs) + len(scene.rsu_ids), 3))
    xyz_m[: len(cavs), :2] = vehicles.xy_m[cavs]
    xyz_m[: len(cavs), 2] = vehicles.size_m[cavs, 2] + ANTENNA_ABOVE_ROOF_M
    xyz_m[len(cavs) :] = scene.rsu_xyz_m
    return xyz_m


def in_tunnel(scene: Scene, vehicles: Vehicles) -> Bools:
    """Return whether each radio is below ground."""
    return np.concatenate([vehicles.in_tunnel[vehicles.is_cav], np.zeros(len(scene.rsu_ids), np.bool_)])


def radio_keys(scene: Scene, vehicles: Vehicles) -> Keys:
    """Return the key of each radio's id, for random draws."""
    return np.concatenate([vehicles.keys[vehicles.is_cav], _rsu_keys(scene.rsu_ids)])


@lru_cache(maxsize=16)
def _rsu_keys(ids: tuple[str, ...]) -> Keys:
    return np.array([key(f"rsu/{name}") for name in ids], np.uint64)
