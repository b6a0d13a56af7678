"""The learned agents against their targets, on the reference snapshots. About a minute."""

import time

import numpy as np
import pandas as pd
import torch

from agents.gine.features import graph_of
from agents.gine.labels import label
from agents.gine.scorer import Scorer
from benchmarks.common import print_table, reference
from cosim.learning.evaluate import make_agents, summarise, tally_links, try_agent
from cosim.learning.shards import Example
from models.network import Gine

FILES = ("sparse", "small", "medium", "narrow", "large")
SOLVER_FILES = ("sparse", "small", "narrow")


def against_pyg(agent, snapshots, repeats=10):
    """Return the milliseconds of whole decisions and of bare PyG forward passes, taken in turns."""
    torch.set_num_threads(1)
    weights = agent.scorer.weights
    model, ours, theirs = Gine.trained(weights), [], []
    graphs = [graph_of(snapshot, weights.architecture.features) for snapshot in snapshots]
    for _ in range(repeats):
        ours += try_agent(agent, snapshots)["latency_ms"].tolist()
        for snapshot, graph in zip(snapshots[:: repeats // 2], graphs[:: repeats // 2], strict=True):
            np.testing.assert_allclose(model(graph).sigmoid(), agent.scorer(snapshot), atol=1e-3)
        for graph in graphs:
            started = time.perf_counter()
            model(graph)
            theirs.append(1e3 * (time.perf_counter() - started))
    return np.array(ours), np.array(theirs)


def main():
    data = {name: reference(name) for name in FILES}
    agents = make_agents(("shortest-hop", "greedy", "gine", "gine-repair", "gp-milp"), None)
    table = pd.DataFrame(
        {
            (name, file): summarise(try_agent(agent, data[file][0]), data[file][1])
            for name, agent in agents.items()
            for file in (SOLVER_FILES if name == "gp-milp" else FILES)
        }
    )
    tally = tally_links(Scorer(), [Example(snapshot, *label(snapshot)) for snapshot in data["sparse"][0]])
    with torch.inference_mode():
        ours_ms, pyg_ms = against_pyg(agents["gine"], data["medium"][0])
    p99_ms, speed_up = np.percentile(ours_ms, 99), np.median(pyg_ms) / np.median(ours_ms)

    rows = [
        ("Link F1 at 0.5, sparse", "0.98", f"{tally.at(0.5).f1:.4f}", tally.at(0.5).f1 >= 0.98),
        ("Link recall at 0.15, sparse", "0.995", f"{tally.at(0.15).recall:.4f}", tally.at(0.15).recall >= 0.995),
    ]

    def share(agent, figure, title, **targets):
        for file, target in targets.items():
            value = table[agent, file][figure]
            if isinstance(target, str):
                rival = table[target, file][figure]
                rows.append(
                    (f"`{agent}`, {title}, {file}", f"above `{target}`: {rival:.1%}", f"{value:.1%}", value > rival)
                )
            else:
                rows.append((f"`{agent}`, {title}, {file}", f"{target:.0%}", f"{value:.1%}", value >= target))

    share("gine", "reached", "reached ÷ optimum", sparse=0.99, small=0.95, medium=0.95)
    share("gine", "served", "served ÷ optimum", **dict.fromkeys(("small", "medium", "narrow"), "shortest-hop"))
    share("gine-repair", "served", "served ÷ optimum", sparse=0.99, small=0.99, medium=0.99)
    share("gine-repair", "served", "served ÷ optimum", medium="greedy", narrow="greedy")
    share("gp-milp", "optimal", "equal to the optimum", sparse=0.99)
    share("gp-milp", "served", "served ÷ optimum", small=0.99)
    share("gp-milp", "under_30_ms", "under 30 ms", sparse=1, small=0.9)
    rows.append(("`gine`, whole decision, p99, medium, one core", "5 ms", f"{p99_ms:.2f} ms", p99_ms < 5))
    medians = f"{speed_up:.1f}× ({np.median(ours_ms):.2f} against {np.median(pyg_ms):.1f} ms)"
    rows.append(("The same against a PyG forward pass, medians", "3×", medians, speed_up >= 3))
    print_table(("", "Target", "Measured", "Met"), [(*row[:3], "yes" if row[3] else "**no**") for row in rows])

    def cell(name, file):
        return "{served:.1%}, {p50_ms:.2f} ms".format(**table[name, file]) if (name, file) in table else ""

    cells = [(f"`{name}`", *(cell(name, file) for file in FILES)) for name in agents]
    print_table(("Served ÷ optimum, median time", *FILES), cells)


if __name__ == "__main__":
    main()
