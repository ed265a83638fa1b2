"""The study file: its schema, its presets, and the plumbing that every other package shares."""
