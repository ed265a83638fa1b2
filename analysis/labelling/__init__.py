"""The analysis of people labelling items, with or without a model's help."""
