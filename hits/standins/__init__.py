"""A stand-in is a local imitation of a marketplace, for rehearsals and tests."""
