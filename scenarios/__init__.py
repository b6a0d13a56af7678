"""Scenario files, their schema, and the world built from one: maps, traffic demand and RSU sites."""
