"""Checking and launching a study, keeping its quotas filled, and reporting its status."""
