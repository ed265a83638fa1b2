"""This package puts the marketplaces behind one interface, with their fees and their local stand-ins."""
