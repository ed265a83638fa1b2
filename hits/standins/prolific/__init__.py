"""Prolific has no sandbox, so this stand-in has its API, its rules and a participant's page."""
