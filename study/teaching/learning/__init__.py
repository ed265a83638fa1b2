"""Classifiers that learn from a participant's labels, and the queries that they put."""
