"""The closed loop: the clock, the steps, the agents' turns and the referee."""
