"""The runner: corpora, tasks, the store, the server, recruitment, payment and the command line."""
