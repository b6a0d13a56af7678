"""What sumo-gui shows besides the traffic."""

from pathlib import Path
from typing import Any

from scenarios.maps.city import CityMap
from scenarios.rsus import Rsus

OPTIONS = (
    *("--start", "--quit-on-end", "--window-size=1100,900"),
    f"--gui-settings-file={Path(__file__).with_name('view.xml')}",
)
FRAME_S = 0.1  # a pause after each step. SUMO's own --delay would also slow the warm-up.
_GROUND, _BUILDING, _FOLIAGE, _RSU = (255, 255, 255), (222, 216, 206), (196, 222, 184), (0, 140, 70)


def draw_world(api: Any, city: CityMap, rsus: Rsus) -> None:
    """Add the RSUs and, unless a SUMO scenario brings its own, the buildings and woods."""
    for number, (x_m, y_m, _) in enumerate(rsus.xyz_m.tolist()):
        api.poi.add(f"v2x-cosim-{number}", x_m, y_m, _RSU, poiType=rsus.ids[number], layer=200)
    if city.source == "sumo":
        return
    shapes = [(wood.exterior, _FOLIAGE, -3) for wood in city.foliage.outlines]
    shapes += [(building.exterior, _BUILDING, -2) for building in city.buildings.outlines]
    shapes += [(yard, _GROUND, -1) for building in city.buildings.outlines for yard in building.interiors]
    for number, (ring, colour, layer) in enumerate(shapes):
        api.polygon.add(str(number), list(ring.coords), colour, fill=True, layer=layer)
