"""Scripts that measure crowdtrial against its targets. Run one with `python -m bench.NAME`."""
