"""From another tool's flat table of answers to a tables folder."""
