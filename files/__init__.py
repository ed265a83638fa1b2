"""Files on disk: tables as people save them, atomic writes, and what a command may replace."""
