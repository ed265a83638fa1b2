"""Outcomes and their comparisons, for every kind of task."""
