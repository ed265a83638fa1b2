"""These scripts measure crowdtrial against its targets. Run one with `python -m bench.NAME`."""
