"""Choosing sites for RSUs, from the map and its traffic."""
