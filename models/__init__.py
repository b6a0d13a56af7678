"""The GINE network, its training and its shipped weights. It knows tensors only."""
