"""A policy in the Gymnasium environment: each CAV sends to its best neighbour among those one hop nearer to an RSU."""

import gymnasium
import numpy as np


def policy(observation):
    capacity_mbps = observation["capacity_mbps"]  # a row per CAV; a column per CAV, then per RSU
    n_cavs, n_nodes = capacity_mbps.shape
    action = np.full(n_cavs, -1)
    frontier = np.arange(n_cavs, n_nodes)
    while len(frontier):
        offers = capacity_mbps[:, frontier]
        joining = np.flatnonzero((action < 0) & offers.any(axis=1))
        action[joining] = frontier[offers[joining].argmax(axis=1)]
        frontier = joining
    return action


if __name__ == "__main__":
    with gymnasium.make("cosim.gym:Relay-v0", scenario="demo") as env:
        observation, _ = env.reset(seed=1)
        over = False
        while not over:
            observation, reward, _, over, _ = env.step(policy(observation))
        print(f"connectivity {env.unwrapped.figures()['connectivity']:.1%}")
