"""This package checks and launches a study, keeps its quotas filled, and reports its status."""
