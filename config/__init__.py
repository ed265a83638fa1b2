"""The study file: its schema, the default texts of `[pages.strings]`, its presets, and upgrading it."""
