"""A stand-in for Prolific, which has no sandbox: its API, its rules and a participant's page."""
