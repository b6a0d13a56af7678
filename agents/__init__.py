"""The relay problem and the agents that solve it."""
