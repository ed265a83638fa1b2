"""This package holds what the tests and the benchmarks share. It imports neither, and is not shipped."""
