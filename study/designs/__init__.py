"""What each person saw, did and was promised, and the protocol that a live launch freezes."""
