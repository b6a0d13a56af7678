"""Starting SUMO on a scenario's map."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from cosim.traffic import window
from cosim.traffic.fleet import Fleet, ScenarioFleet, SteadyFleet
from cosim.traffic.sumo import Refused, Sumo, TrafficError, start_sumo
from cosim.traffic.traffic import Traffic
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.schema import Scenario

__all__ = ["Traffic", "TrafficError", "open_traffic"]

_QUIET = ("--no-step-log", "--no-warnings", "--duration-log.disable")
_UNVALIDATED = ("--xml-validation=never", "--xml-validation.net=never", "--xml-validation.routes=never")


def _check_not_empty(sumo: Sumo, scenario: Scenario, city: CityMap) -> None:
    moment = f"traffic.warm_up_s = {scenario.traffic.warm_up_s:g} after its begin time"
    if not sumo.api.simulation.getMinExpectedNumber():
        raise InputError(f"{city.origin}: no vehicle is left at {moment}; shorten the warm-up, or check its routes")
    if not sumo.api.vehicle.getIDCount():
        fix = "if its traffic starts later, set <begin> in it"
        logging.getLogger("cosim").warning("%s: no vehicle is on the road yet at %s; %s", city.origin, moment, fix)


@contextmanager
def open_traffic(scenario: Scenario, city: CityMap, gui: bool = False) -> Iterator[Traffic]:
    """Start SUMO on the map and warm the traffic up. However the block ends, SUMO ends with it."""
    if gui and not os.environ.get("DISPLAY"):
        raise InputError("--gui: DISPLAY is not set; run it on a desktop, over ssh -X or under xvfb-run")
    fleet: Fleet = ScenarioFleet(scenario, city) if city.source == "sumo" else SteadyFleet(scenario, city)
    options = [*fleet.options, f"--seed={scenario.seed}", "--random=false", *_QUIET, *_UNVALIDATED]
    options += window.OPTIONS if gui else ()
    try:
        with start_sumo(options, scenario.traffic.interface == "libsumo", gui) as sumo:
            traffic = Traffic(sumo, fleet, scenario, city, gui)
            if city.source == "sumo":
                _check_not_empty(sumo, scenario, city)
            yield traffic
    except Refused as error:
        raise InputError(f"{city.origin}: SUMO refused it: {error}") from None
