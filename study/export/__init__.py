"""From the store to the tables that `analyze` reads. Nothing here reads the table of workers."""
