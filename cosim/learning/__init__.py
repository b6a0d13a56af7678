"""Datasets of labelled snapshots, training on them, and evaluating the result."""
