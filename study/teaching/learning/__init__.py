"""From a participant's standing labels to their classifier and the queries that it puts."""
