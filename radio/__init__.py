"""Geometry and channels: Vehicles in, Links out."""
