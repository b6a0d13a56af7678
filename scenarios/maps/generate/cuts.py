"""A plan of straight streets, made by cutting the district in two again and again.

Every cut runs from one street to another, so the plan has no dead ends, and making any cut one-way still leaves a route
from everywhere to everywhere. Points are complex numbers, x + iy in metres.
"""

import cmath
import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

Kind = Literal["primary", "secondary", "residential"]

JUNCTION_GAP_M = 24.0  # junctions nearer than this leave no room for a waiting bus, so they become one
MIN_ANGLE_RAD = math.radians(37)
MIN_HALF_SHARE = 0.2
ATTEMPTS = 20


@dataclass(eq=False)
class Cut:
    start: complex
    end: complex
    kind: Kind
    junctions: set[complex] = field(default_factory=set)  # those between its ends


class _Side(NamedTuple):
    start: complex
    end: complex
    cut: Cut


class _Quarter(NamedTuple):
    """What the side streets between the same main roads have in common."""

    grain: complex  # a unit vector along their grid
    block_m: float


_Cell = list[_Side]  # convex and anticlockwise
_End = tuple[int, complex]  # the index of a side, and a point on it


def cut_district(half_m: float, block_m: float, disorder: float, rng: Generator) -> list[Cut]:
    """Return a square ring road `half_m` from the origin and the streets within it: a plain grid if `disorder` is 0."""
    corners = [half_m * corner for corner in (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)]
    cuts = [Cut(corners[k - 1], corners[k], "secondary") for k in range(4)]
    pending: list[tuple[_Cell, _Quarter | None]] = [([_Side(cut.start, cut.end, cut) for cut in cuts], None)]
    for cell, quarter in pending:  # breadth first, so that a street can carry on from its neighbour's
        kind = _kind(cell, block_m)
        if kind == "residential" and quarter is None:
            quarter = _Quarter(_grain(cell), block_m * (1 + disorder * rng.uniform(-0.25, 0.25)))
        skew_rad = 0.25 * disorder**2 if quarter else min(disorder, 0.8)
        if halves := _split(cell, kind, quarter or _Quarter(_grain(cell), block_m), skew_rad, rng):
            cuts.append(halves[0][-1].cut)
            pending += [(half, quarter) for half in halves]
    return cuts


def _kind(cell: _Cell, block_m: float) -> Kind:
    blocks_across = math.sqrt(_area_m2(cell)) / max(block_m, 90)
    return "primary" if blocks_across > 7.5 else "secondary" if blocks_across > 4.5 else "residential"


def _grain(cell: _Cell) -> complex:
    longest = max((side.end - side.start for side in cell), key=abs)
    return longest / abs(longest)


def _split(cell: _Cell, kind: Kind, quarter: _Quarter, skew_rad: float, rng: Generator) -> list[_Cell]:
    """Return the two halves of a cell, or nothing if it is a block already."""
    if math.sqrt(_area_m2(cell)) < quarter.block_m * rng.uniform(1.15, 1.4):
        return []
    for attempt in range(ATTEMPTS):
        point, heading = _propose(cell, quarter, attempt / ATTEMPTS, rng)
        heading *= cmath.exp(1j * skew_rad * rng.choice([-1, 1]) * rng.uniform(0.4, 1))
        if attempt < ATTEMPTS / 2:
            point = _crossroads(cell, point, heading, 0.35 * quarter.block_m)
        ends = _ends(cell, point, heading)
        if len(ends) == 2 and (halves := _halves(cell, ends, kind)):
            for index, end in ends:
                cell[index].cut.junctions.add(end)
            return halves
    return []


def _propose(cell: _Cell, quarter: _Quarter, freedom: float, rng: Generator) -> tuple[complex, complex]:
    """Return a point and a heading for a cut: across the cell's length, a whole number of blocks from its end."""
    side = cell[rng.integers(len(cell))]
    along = quarter.grain if freedom < 0.5 else _grain([side])  # a wedge may have no sound cut along the grain
    corners = np.array([start for start, _, _ in cell]) / along
    if np.ptp(corners.imag) > np.ptp(corners.real) * (1 + freedom * rng.random()):
        along, corners = along * 1j, corners / 1j
    length_m = np.ptp(corners.real)
    parts = max(2, round(length_m / quarter.block_m))
    share = (parts + rng.integers(2)) // 2 / parts + (0.1 / parts + freedom * 0.3) * rng.uniform(-1, 1)
    return complex(corners.real.min() + share * length_m, corners.imag.mean()) * along, along * 1j


def _crossroads(cell: _Cell, point: complex, heading: complex, reach_m: float) -> complex:
    """Return the junction nearest to either end of a line, so that it carries a street on, or else `point`."""
    offers = [
        (abs(junction - end), junction)
        for index, end in _crossings(cell, point, heading)
        for junction in cell[index].cut.junctions
    ]
    distance_m, junction = min(offers, key=lambda offer: offer[0], default=(0, point))
    return junction if distance_m < reach_m else point


def _crossings(cell: _Cell, point: complex, heading: complex) -> list[_End]:
    crossings = []
    for index, side in enumerate(cell):
        before, after = ((side.start - point) / heading).imag, ((side.end - point) / heading).imag
        if (before < 0) != (after < 0):
            crossings.append((index, side.start + (side.end - side.start) * before / (before - after)))
    return crossings


def _ends(cell: _Cell, point: complex, heading: complex) -> list[_End]:
    """Return a line's crossings, each moved to a junction that is near, and without those near a corner."""
    ends = []
    for index, crossing in _crossings(cell, point, heading):
        start, stop, cut = cell[index]
        nearest = min(cut.junctions, key=lambda junction: abs(junction - crossing), default=crossing)
        end = nearest if abs(nearest - crossing) < JUNCTION_GAP_M else crossing
        if min(abs(end - start), abs(end - stop)) >= JUNCTION_GAP_M:
            ends.append((index, end))
    return ends


def _halves(cell: _Cell, ends: list[_End], kind: Kind) -> list[_Cell]:
    """Return the cells on either side of a cut, or nothing if it would leave a scrap or meet a street too sharply."""
    (i, a), (j, b) = ends
    cut = Cut(a, b, kind)
    first = [cell[i]._replace(start=a), *cell[i + 1 : j], cell[j]._replace(end=b), _Side(b, a, cut)]
    second = [cell[j]._replace(start=b), *cell[j + 1 :], *cell[:i], cell[i]._replace(end=a), _Side(a, b, cut)]
    sharpest = min(abs(math.sin(cmath.phase((b - a) / (cell[k].end - cell[k].start)))) for k in (i, j))
    smallest = min(_area_m2(first), _area_m2(second)) / _area_m2(cell)
    is_sound = sharpest > math.sin(MIN_ANGLE_RAD) and smallest > MIN_HALF_SHARE and abs(b - a) >= JUNCTION_GAP_M
    return [first, second] if is_sound else []


def _area_m2(cell: _Cell) -> float:
    return sum((side.start.conjugate() * side.end).imag for side in cell) / 2
