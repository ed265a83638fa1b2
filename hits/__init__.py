"""Marketplaces behind one interface, their fees, and their local stand-ins."""
