"""Tables in, tables and figures out. No database and no web."""
