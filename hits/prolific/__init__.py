"""This package reaches Prolific through its REST API."""
