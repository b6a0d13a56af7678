"""A channel of your own: `cosim run demo --channel examples/my_channel.py:LogDistance`."""

import numpy as np

from cosim import LOS, Paths, Scene, Vehicles, antennas


class LogDistance:
    """Free space for the first metre, and a power law beyond it."""

    def __init__(self, exponent: float = 2.2) -> None:
        self.exponent = exponent

    def prepare(self, scene: Scene, max_loss_db: float) -> None:
        self.scene = scene

    def propagate(self, vehicles: Vehicles) -> Paths:
        xyz_m = antennas(self.scene, vehicles)
        first, second = np.triu_indices(len(xyz_m), 1)
        distance_m = np.maximum(np.linalg.norm(xyz_m[first] - xyz_m[second], axis=1), 1)
        loss_db = 32.45 + 20 * np.log10(self.scene.carrier_ghz) + 10 * self.exponent * np.log10(distance_m)
        return Paths(first=first, second=second, loss_db=loss_db, link_class=np.full(len(first), LOS))
