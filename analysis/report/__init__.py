"""What a report is made of, and writing it out. Nothing here knows a kind of task."""
