"""Plain links, which the researcher hands out and pays for."""
