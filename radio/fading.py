"""The random term that all channels share: GEMV²'s small-scale variation, made smooth in time."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import shapely

from radio.channel import radio_keys
from radio.draws import mix, stream
from radio.grid import Grid, build_grid, in_cells, row_items
from radio.jit import kernel, step
from radio.plane import Points, clamp, dot, points
from radio.scene import Floats, Ints, Keys, Scene, Vehicles

# GEMV²'s figures by link class. Sigmas are [V2V or V2I, class, least or greatest].
RANGE_M = np.array([500.0, 400.0, 300.0])
SIGMA_DB = np.array([[[3.3, 5.2], [3.8, 5.3], [4.1, 6.8]], [[1.0, 3.4], [1.0, 4.2], [1.9, 4.7]]])
# Vmax and Smax, per squared range: the largest ellipse filled with 1,000 vehicles a km², and half covered.
MOST_VEHICLES = math.pi / 4 * 1e-3
MOST_COVER = math.pi / 4 * 0.5
CELL_M = 25.0

# Draws come from a table of quantiles: far quicker than Box and Muller's method, and bounded, so culling is exact.
QUANTILE_BITS = 12
QUANTILES = np.array([NormalDist().inv_cdf((k + 0.5) / 2**QUANTILE_BITS) for k in range(2**QUANTILE_BITS)])
MOST_SIGMAS = float(QUANTILES[-1])


class Draws(NamedTuple):
    """All that fixes the standard normal draw of each pair at one instant."""

    keys: Keys  # (n,) of the radios
    cavs: int
    knot_keys: Keys  # (2,) of the knots before and after the instant
    weights: tuple[float, float]  # of those knots; their squares sum to 1
    quantiles: Floats


class Clutter(NamedTuple):
    """What widens the random term."""

    vehicles: Grid
    footprints: Grid
    area_before_m2: Floats  # the area of all footprints before each of the grid's items


def headroom_db(scene: Scene) -> float:
    """Return the most that the random term can take off a loss."""
    return MOST_SIGMAS * float(SIGMA_DB.max()) if scene.fading else 0.0


class Fading:
    """The random term of one run."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        outlines = np.concatenate([scene.buildings.outlines, scene.foliage.outlines])
        self._footprints = build_grid(points(shapely.get_coordinates(shapely.centroid(outlines))), CELL_M)
        self._area_before_m2 = np.concatenate([[0.0], np.cumsum(shapely.area(outlines)[self._footprints.items])])

    def term_db(self, vehicles: Vehicles, xy: Points, first: Ints, second: Ints, link_class: Ints) -> Floats:
        """Return what to add to each pair's loss, for radios at `xy`."""
        term_db = np.zeros(len(first))
        if self._scene.fading:
            clutter = Clutter(build_grid(points(vehicles.xy_m), CELL_M), self._footprints, self._area_before_m2)
            _terms(self._draws(vehicles), clutter, xy, first, second, link_class, term_db)
        return term_db

    def ceiling_db(self, vehicles: Vehicles, first: Ints, second: Ints, max_loss_db: float) -> Floats:
        """Narrow the `max_loss_db` of `prepare` to what each pair can afford with its draw at this instant."""
        ceiling_db = np.full(len(first), max_loss_db - headroom_db(self._scene))
        if self._scene.fading:
            _allow_for_draws(self._draws(vehicles), first, second, ceiling_db)
        return ceiling_db

    def _draws(self, vehicles: Vehicles) -> Draws:
        knot, share = divmod(round(vehicles.time_s / self._scene.fading_time_s, 9), 1)
        knot_keys = np.array([stream(self._scene.seed, f"fading/{int(knot) + k}") for k in range(2)])
        keys = radio_keys(self._scene, vehicles)
        weights = math.cos(math.pi / 2 * share), math.sin(math.pi / 2 * share)
        return Draws(keys, len(keys) - len(self._scene.rsu_ids), knot_keys, weights, QUANTILES)


@step
def _draw(draws: Draws, i: int, j: int) -> float:
    a, b = draws.keys[i], draws.keys[j]
    pair = mix(a if a < b else b, b if a < b else a)
    draw = 0.0
    for knot in range(2):
        draw += draws.weights[knot] * draws.quantiles[mix(draws.knot_keys[knot], pair) >> (64 - QUANTILE_BITS)]
    return clamp(draw, -MOST_SIGMAS, MOST_SIGMAS)


@kernel
def _allow_for_draws(draws: Draws, first: Ints, second: Ints, ceiling_db: Floats) -> None:
    for k in range(len(first)):
        draw = _draw(draws, first[k], second[k])
        kind = int((first[k] >= draws.cavs) | (second[k] >= draws.cavs))
        ceiling_db[k] -= draw * (SIGMA_DB[kind, 2, 1] if draw < 0 else SIGMA_DB[kind, 0, 0])


@kernel
def _terms(
    draws: Draws, clutter: Clutter, xy: Points, first: Ints, second: Ints, link_class: Ints, term_db: Floats
) -> None:
    for k in range(len(first)):
        i, j, range_m = first[k], second[k], RANGE_M[link_class[k]]
        kind = int((i >= draws.cavs) | (j >= draws.cavs))
        others = _sum_in_ellipse(clutter.vehicles, None, xy[i], xy[j], range_m) - (2 - kind)
        area_m2 = _sum_in_ellipse(clutter.footprints, clutter.area_before_m2, xy[i], xy[j], range_m)
        crowding = math.sqrt(clamp(others / (range_m * range_m * MOST_VEHICLES), 0.0, 1.0))
        cover = math.sqrt(clamp(area_m2 / (range_m * range_m * MOST_COVER), 0.0, 1.0))
        least_db, greatest_db = SIGMA_DB[kind, link_class[k], 0], SIGMA_DB[kind, link_class[k], 1]
        term_db[k] = _draw(draws, i, j) * (least_db + (greatest_db - least_db) * (crowding + cover) / 2)


@step
def _sum_in_ellipse(grid: Grid, sum_before: Floats | None, a: complex, b: complex, path_m: float) -> float:
    """Count the items, or sum their weights, in the cells whose centres lie in the ellipse with foci a and b."""
    a, b = in_cells(grid, a), in_cells(grid, b)
    centre, focus = (a + b) * 0.5, (b - a) * 0.5
    major2 = (path_m / grid.cell_m) * (path_m / grid.cell_m) / 4
    minor2, tall2 = major2 - dot(focus, focus), major2 - focus.real * focus.real
    if minor2 <= 0:
        return 0.0
    tall, lean, width = math.sqrt(tall2), focus.real * focus.imag / tall2, math.sqrt(major2 * minor2) / tall2
    total, rows = 0.0, float(grid.rows)
    for row in range(int(clamp(centre.imag - tall + 0.5, 0.0, rows)), int(clamp(centre.imag + tall + 0.5, 0.0, rows))):
        y = row + 0.5 - centre.imag
        middle, half = centre.real + lean * y + 0.5, width * math.sqrt(abs(tall2 - y * y))
        start, stop = row_items(grid, row, middle - half, middle + half)
        total += stop - start if sum_before is None else sum_before[stop] - sum_before[start]
    return total
