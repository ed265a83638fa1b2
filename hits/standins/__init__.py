"""Local stand-ins for the marketplaces, for rehearsals and tests."""
