"""This package reviews submissions and pays for them. The rules that decide who is owed what are in `rules`."""
