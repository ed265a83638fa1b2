"""A participant's way from arrival to a code, whatever the kind of task."""
