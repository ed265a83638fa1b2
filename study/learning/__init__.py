"""Classifiers that learn from labelled documents and words. Any kind of task may use them."""
