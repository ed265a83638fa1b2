"""The pay rules are pure functions from records and terms to dues, budget and places.

Nothing here touches a database or a marketplace.
"""
