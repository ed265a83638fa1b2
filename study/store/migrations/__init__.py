"""The migrations of a study's database, which Alembic runs in order."""
