"""A study's task on a worker. It is apart from the rest so that a worker loads neither pandas nor Matplotlib."""

from cosim.loop.run import run
from cosim.studies.store import Record
from scenarios.maps.city import CityMap
from scenarios.schema import Scenario


def play(scenario: Scenario, city: CityMap | None) -> dict[str, Record]:
    """Run the scenario, and return each agent's record."""
    result = run(scenario, city)
    shared = {key: value for key, value in result.summary.items() if key != "agents"}
    agents = result.summary["agents"]
    return {name: Record(shared | {"figures": figures}, result.rows[name]) for name, figures in agents.items()}
