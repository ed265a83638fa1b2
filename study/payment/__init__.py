"""Reviewing work and paying for it, through a ledger."""
