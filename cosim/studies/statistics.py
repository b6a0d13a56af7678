"""Means and 95% intervals. The seed is the unit: steps of one run, and runs of one seed, are not independent."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

LEVEL = 0.95


def per_seed(grid: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """Average the columns over whatever `by` does not tell apart, for each agent and seed.

    A seed with a gap among those runs gets no figure, since the mean of the rest would be of another mix of settings.
    """
    groups = grid.groupby([*by, "agent", "seed"], dropna=False, sort=False)
    return groups[list(columns)].mean(skipna=False).reset_index()


def intervals(seeds: pd.DataFrame, by: Sequence[str], columns: Sequence[str], name: str) -> pd.DataFrame:
    """Return a row per group and column, which is told in `name`, with Student's t interval over the group's rows."""
    groups = seeds.groupby(list(by), dropna=False, sort=False)[list(columns)]
    means = groups.mean()
    count, mean, deviation = (table.to_numpy(float).ravel() for table in (groups.count(), means, groups.std()))
    half = stdtrit(count - 1, (1 + LEVEL) / 2) * deviation / np.sqrt(np.maximum(count, 1))
    table = means.index.repeat(len(columns)).to_frame(index=False)
    table[name] = np.tile(list(columns), len(means))
    table = table.assign(seeds=count.astype(int), mean=mean, low=mean - half, high=mean + half)
    return table[count > 0].reset_index(drop=True)


def paired(seeds: pd.DataFrame, by: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Return the interval of each agent's gain over each one before it, from the seeds that both have."""
    gains, bases = [], []
    for baseline, agent in combinations(seeds["agent"].unique(), 2):
        theirs = seeds[seeds["agent"] == baseline].drop(columns="agent")
        both = seeds[seeds["agent"] == agent].merge(theirs, on=[*by, "seed"], suffixes=("", "'"))
        own, base = both[list(metrics)], both[[f"{metric}'" for metric in metrics]].set_axis(list(metrics), axis=1)
        names = both[[*by, "agent"]].assign(baseline=baseline)
        gains.append(names.join(own - base))
        bases.append(names.join(base.where(own.notna())))
    pair = [*by, "agent", "baseline"]
    if not gains:
        return pd.DataFrame(columns=[*pair, "metric", "seeds", "mean", "low", "high", "relative"])
    gain, base = (intervals(pd.concat(tables), pair, metrics, "metric") for tables in (gains, bases))
    return gain.assign(relative=gain["mean"] / base["mean"].where(base["mean"] != 0))
