"""A person's way into the study and out of it: arrival, admission, consent and withdrawal."""
