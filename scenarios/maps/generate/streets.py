"""A street plan, made by cutting the district in two again and again and then bending it.

Every cut runs from one street to another, so the plan has no dead ends, and making any cut one-way still leaves a route
from everywhere to everywhere. Points are complex numbers, x + iy in metres.
"""

import cmath
import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely
from numpy.random import Generator

from radio.scene import Floats
from scenarios.schema import MapStyle

Kind = Literal["primary", "secondary", "residential"]

JUNCTION_GAP_M = 24.0  # junctions nearer than this leave no room for a waiting bus, so they become one
LANE_M = 3.2  # SUMO's default
KERB_M = 1.0
BEND_STEP_M = 40.0
ONE_WAY_SHARE = 0.35
_WIDTH_FACTORS = {"primary": 1.6, "secondary": 1.15, "residential": 0.85}


class Street(NamedTuple):
    kind: Kind
    one_way: bool
    lanes: int  # in both directions together
    width_m: float  # from wall to wall
    line: shapely.LineString  # has a vertex at each junction


class Plan(NamedTuple):
    streets: list[Street]
    blocks: list[shapely.Polygon]  # the land between the streets, less their width


@dataclass(eq=False)
class _Cut:
    start: complex
    end: complex
    kind: Kind
    junctions: list[complex] = field(default_factory=list)  # those between its ends


class _Side(NamedTuple):
    start: complex
    end: complex
    cut: _Cut


_Cell = list[_Side]  # convex and anticlockwise


def lay_streets(half_m: float, style: MapStyle, rng: Generator) -> Plan:
    """Return the streets and blocks within a ring road that lies about `half_m` from the origin on each side."""
    corners = [(half_m - 2 * JUNCTION_GAP_M) * corner for corner in (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)]
    cuts = [_Cut(corners[k - 1], corners[k], "secondary") for k in range(4)]
    pending = [[_Side(cut.start, cut.end, cut) for cut in cuts]]
    for cell in pending:  # breadth first, so that a street can carry on from its neighbour's
        if halves := _split(cell, style, rng):
            cuts.append(halves[0][-1].cut)
            pending += halves
    bend = _Bend(style, rng)
    streets = [_street(cut, bend, style, rng) for cut in cuts]
    return Plan(streets, _blocks(streets))


def _split(cell: _Cell, style: MapStyle, rng: Generator) -> list[_Cell]:
    """Return the two halves of a cell, or nothing if it is a block already."""
    across_m = math.sqrt(_area_m2(cell))
    if across_m < style.block_m * rng.uniform(1.15, 1.45):
        return []
    kind: Kind = "residential"
    if across_m > 4.2 * max(style.block_m, 90):
        kind = "primary" if across_m > 7.5 * max(style.block_m, 90) else "secondary"
    for _ in range(20):
        point, heading = _propose(cell, kind, style, rng)
        ends = _ends(cell, point, heading, max(JUNCTION_GAP_M, 0.3 * style.block_m))
        if len(ends) == 2 and (halves := _halves(cell, ends, kind)):
            for index, end in ends:
                cell[index].cut.junctions.append(end)
            return halves
    return []


def _propose(cell: _Cell, kind: Kind, style: MapStyle, rng: Generator) -> tuple[complex, complex]:
    """Return a point and a heading for a cut: across the cell's length, and about square to its longest side."""
    disorder = 1 - style.regularity
    longest = max(cell, key=lambda side: abs(side.end - side.start))
    along = (longest.end - longest.start) / abs(longest.end - longest.start)
    corners = np.array([side.start for side in cell]) / along
    if np.ptp(corners.imag) > np.ptp(corners.real):
        along, corners = along * 1j, corners / 1j
    parts = max(2, round(np.ptp(corners.real) / style.block_m))
    share = (parts + rng.integers(2)) // 2 / parts + disorder * rng.uniform(-0.15, 0.15)
    point = complex(corners.real.min() + share * np.ptp(corners.real), corners.imag.mean())
    skew_rad = disorder * (
        0.3 * rng.uniform(-1, 1) if kind == "residential" else rng.choice([-1, 1]) * rng.uniform(0.4, 1)
    )
    return point * along, along * 1j * cmath.exp(1j * skew_rad)


def _ends(cell: _Cell, point: complex, heading: complex, snap_m: float) -> list[tuple[int, complex]]:
    """Return the sides that a line crosses and where, moved to a junction on that side if one is near."""
    ends = []
    for index, side in enumerate(cell):
        before, after = ((side.start - point) / heading).imag, ((side.end - point) / heading).imag
        if (before < 0) != (after < 0):
            end = side.start + (side.end - side.start) * before / (before - after)
            nearest = min(side.cut.junctions, key=lambda junction: abs(junction - end), default=end)
            end = nearest if abs(nearest - end) < snap_m else end
            length_m = abs(side.end - side.start)
            if (
                JUNCTION_GAP_M
                <= ((end - side.start) / (side.end - side.start)).real * length_m
                <= length_m - JUNCTION_GAP_M
            ):
                ends.append((index, end))
    return ends


def _halves(cell: _Cell, ends: list[tuple[int, complex]], kind: Kind) -> list[_Cell]:
    """Return the cells on either side of a cut, or nothing if it would leave a scrap or meet a street too sharply."""
    (i, a), (j, b) = ends
    cut = _Cut(a, b, kind)
    first = [cell[i]._replace(start=a), *cell[i + 1 : j], cell[j]._replace(end=b), _Side(b, a, cut)]
    second = [cell[j]._replace(start=b), *cell[j + 1 :], *cell[:i], cell[i]._replace(end=a), _Side(a, b, cut)]
    sharpest = min(abs(math.sin(cmath.phase((b - a) / (cell[k].end - cell[k].start)))) for k in (i, j))
    smallest = min(_area_m2(first), _area_m2(second)) / _area_m2(cell)
    return [first, second] if sharpest > 0.6 and smallest > 0.2 and abs(b - a) >= JUNCTION_GAP_M else []


def _area_m2(cell: _Cell) -> float:
    return sum((side.start.conjugate() * side.end).imag for side in cell) / 2


class _Bend:
    """A smooth shear along x and then along y, which curves streets but never folds the plane."""

    def __init__(self, style: MapStyle, rng: Generator) -> None:
        self.amplitude_m = (1 - style.regularity) * np.array([24.0, 7.0])
        self.rad_per_m = 2 * np.pi / np.array([900.0, 370.0])
        self.phase_rad = rng.uniform(0, 2 * np.pi, (2, 2))

    def __call__(self, x_m: Floats, y_m: Floats) -> Floats:
        x_m = x_m + np.sin(np.outer(y_m, self.rad_per_m) + self.phase_rad[0]) @ self.amplitude_m
        y_m = y_m + np.sin(np.outer(x_m, self.rad_per_m) + self.phase_rad[1]) @ self.amplitude_m
        return np.column_stack([x_m, y_m]).round(2)


def _street(cut: _Cut, bend: _Bend, style: MapStyle, rng: Generator) -> Street:
    stops = sorted({cut.start, cut.end, *cut.junctions}, key=lambda stop: abs(stop - cut.start))
    straight = shapely.segmentize(shapely.LineString([(stop.real, stop.imag) for stop in stops]), BEND_STEP_M)
    line = shapely.LineString(bend(*shapely.get_coordinates(straight).T)[:: rng.choice([-1, 1])])
    one_way = rng.random() < ONE_WAY_SHARE and cut.kind == "residential"
    lanes = 1 if one_way else 4 if cut.kind == "primary" else 2
    width_m = style.street_width_m * _WIDTH_FACTORS[cut.kind] * rng.uniform(0.85, 1.15)
    return Street(cut.kind, one_way, lanes, max(width_m, lanes * LANE_M + 2 * KERB_M), line)


def _blocks(streets: list[Street]) -> list[shapely.Polygon]:
    stretches, half_width_m = [], []
    for street in streets:
        xy_m = shapely.get_coordinates(street.line)
        stretches.append(np.stack([xy_m[:-1], xy_m[1:]], axis=1))
        half_width_m += [street.width_m / 2] * (len(xy_m) - 1)
    lines = np.asarray(shapely.linestrings(np.concatenate(stretches)))
    paving = shapely.STRtree(shapely.buffer(lines, half_width_m, cap_style="square"))
    blocks = []
    for face in shapely.get_parts(shapely.polygonize(lines)):
        land = face.difference(shapely.union_all(paving.geometries[paving.query(face, "intersects")]))
        blocks += [part.simplify(0.4) for part in shapely.get_parts(land) if part.area > 100]
    return blocks
