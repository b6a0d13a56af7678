"""Traffic: SUMO, stepped through the TraCI API and read as immutable arrays."""
