"""Publishing places on a marketplace and collecting what comes back."""
