"""Hand-made networks and scripted agents, played through the real loop."""

import json

import cosim

TINY = {"map.size_m": 400, "traffic.vehicles": 40, "traffic.cav_share": 0.5, "traffic.warm_up_s": 20, "duration_s": 8}
TINY |= {"rsus.count": 2, "agents": ["greedy"], "decision.latency": 5}


def tiny(**overrides):
    """A small generated district. Double underscores in keywords stand for dots."""
    return cosim.load_scenario("demo", TINY | dotted(overrides))


def dotted(overrides):
    return {key.replace("__", "."): value for key, value in overrides.items()}


def line(links, cavs="a", rsus="R", demand_mbps=10, link_mbps=100, rsu_mbps=100):
    """A snapshot whose ids are letters: links="aR ba" links a to R and b to a."""
    return {
        "name": links,
        "cavs": [{"id": cav, "x_m": k, "y_m": 0, "demand_mbps": demand_mbps} for k, cav in enumerate(cavs)],
        "rsus": [{"id": rsu, "x_m": k, "y_m": 9, "capacity_mbps": rsu_mbps} for k, rsu in enumerate(rsus)],
        "links": [{"from": ends[0], "to": ends[1], "capacity_mbps": link_mbps} for ends in links.split()],
    }


def write_lines(path, lines):
    path.write_text("".join(json.dumps(one) + "\n" for one in lines))
    return path


class FirstLink:
    """Sends each CAV over its first link, and notes what it was shown."""

    def __init__(self, silent_at=()):
        self.seen, self.silent_at = [], silent_at

    def decide(self, snapshot):
        self.seen.append(snapshot)
        if snapshot.time_s in self.silent_at:
            return None
        next_hop = [cosim.NO_HOP] * snapshot.n_cavs
        for cav, hop in reversed(list(zip(snapshot.link_from, snapshot.link_to, strict=True))):
            next_hop[cav] = hop
        return cosim.Decision(next_hop)

    @property
    def times_s(self):
        return [snapshot.time_s for snapshot in self.seen]


def play(folder, lines, agent=None, latency=0, **overrides):
    """Run one agent, named "it", on the lines; the first also serves as the step before time 0."""
    path = write_lines(folder / "staged.jsonl", lines)
    scenario = cosim.load_scenario(path, {"agents": ["it"], "decision.latency": latency} | dotted(overrides))
    return cosim.run(scenario, agents={"it": agent or FirstLink()})
