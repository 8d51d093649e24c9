"""What a reward sees of a dialogue."""
