"""The researcher's console: web pages that call `study.api`, as the commands do."""
