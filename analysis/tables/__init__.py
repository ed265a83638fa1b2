"""Reading and checking a folder of study tables."""
