"""The server that participants and the researcher visit."""
