"""Studies: a grid of runs on a Dask cluster, stored run by run, with intervals over seeds."""
