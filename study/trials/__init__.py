"""One trial from its start to its score, whatever the kind of task."""
