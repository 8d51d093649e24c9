"""Means over all dialogues, from predictions for all and ratings of a random few."""
