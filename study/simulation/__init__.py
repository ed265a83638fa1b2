"""Simulated workers, who use the real routes on a virtual clock."""
