"""What the system knows of a dialogue, and what it may do next."""
