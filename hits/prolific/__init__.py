"""Prolific, through its REST API."""
