"""The co-simulation platform."""
