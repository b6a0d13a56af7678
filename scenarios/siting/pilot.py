"""Where a SUMO scenario's own vehicles drive: seen in a short run of plain SUMO, in a process of its own."""

import logging
import subprocess
from collections import Counter
from collections.abc import Generator
from contextlib import closing, suppress
from xml.etree import ElementTree

import numpy as np

from radio.scene import Floats
from scenarios.maps.city import CityMap
from scenarios.maps.map_file import top_level
from scenarios.sumo_programs import command, environment

WATCH_S = 300  # a run's default duration
PERIOD_S = 3
PARKED_S = 150  # a vehicle that stands in one spot for this long is not in a queue
PATIENCE_S = 86_400  # how long to wait for the first vehicle


def pilot_positions(city: CityMap, warm_up_s: float) -> Floats:
    """Return the positions (n, 2) of vehicles on surface roads, at even times from the first after the warm-up."""
    logging.getLogger("cosim").info("%s: watching its traffic, to find sites for the RSUs", city.origin)
    surface = set(city.edges.ids.tolist()) - set(city.tunnel_edges)
    seen: Counter[tuple[str, float, float]] = Counter()
    watched_s = 0
    with closing(_moments(city, warm_up_s)) as moments:
        for count, moment in enumerate(moments):
            seen.update(
                (vehicle.attrib["id"], float(vehicle.attrib["x"]), float(vehicle.attrib["y"]))
                for vehicle in moment.iter("vehicle")
                if vehicle.get("lane", "").rpartition("_")[0] in surface
            )
            watched_s += PERIOD_S * bool(seen)
            if watched_s >= WATCH_S or count * PERIOD_S > PATIENCE_S:
                break
    driving = [spot[1:] for spot in seen.elements() if seen[spot] * PERIOD_S < PARKED_S]
    return np.array(driving, float).reshape(-1, 2)


def _moments(city: CityMap, warm_up_s: float) -> Generator[ElementTree.Element, None, None]:
    """Yield SUMO's floating car data. It is stopped from outside, since an earlier `--end` would condense flows."""
    from sumolib.miscutils import parseTime

    begin = ElementTree.parse(city.sumo_file).find(".//begin")
    begin_s = warm_up_s + (0 if begin is None else parseTime(begin.attrib["value"]))
    line = command(
        *("sumo", "-c", city.sumo_file, "--seed=0", "--random=false", "--no-step-log", "--no-warnings"),
        *("--xml-validation=never", "--xml-validation.net=never", "--xml-validation.routes=never"),
        *("--fcd-output=stdout", "--fcd-output.attributes=x,y,lane", "--device.ssm.file=NUL"),
        *(f"--device.fcd.begin={begin_s}", f"--device.fcd.period={PERIOD_S}", "--device.fcd.probability=1"),
    )
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment()) as sumo:
        assert sumo.stdout is not None
        try:
            with suppress(ElementTree.ParseError):  # SUMO gave up; the run itself will report why
                yield from top_level(sumo.stdout)
        finally:
            sumo.kill()
