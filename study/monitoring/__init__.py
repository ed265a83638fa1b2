"""The researcher's view of a running study, for `status` and the dashboard. It holds no worker's ID."""
