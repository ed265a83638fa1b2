"""Reviewing submissions and paying for them. The rules that decide who is owed what are in `rules`."""
