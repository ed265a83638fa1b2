"""From the store to the tables that `analyze` reads."""
