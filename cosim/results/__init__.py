"""What a run leaves: its figures, its files and its plots."""
