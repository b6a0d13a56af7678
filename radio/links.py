"""From path loss to links: the link budget and Shannon's capacity."""

from dataclasses import dataclass

from radio.scene import Floats, Ints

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
