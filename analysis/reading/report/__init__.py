"""The reports of a reading study and of the retrieval benchmark."""
