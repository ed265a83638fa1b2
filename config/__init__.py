"""The study file: its schema, its presets, and the file plumbing that every other package shares."""
