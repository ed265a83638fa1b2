"""Labelled documents, read from files, folders and archives."""
