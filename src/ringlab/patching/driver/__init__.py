"""Leads the driver to the simulated nodes. All else in the driver runs as it is."""
