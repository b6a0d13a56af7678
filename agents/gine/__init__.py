"""The papers' learned agents: what the network reads, what it is taught, and how its scores become routes."""
