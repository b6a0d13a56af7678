"""Maps: from OSM data or a SUMO scenario to a road net and building footprints in one frame."""
