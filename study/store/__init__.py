"""The study's database, on SQLite or PostgreSQL."""
