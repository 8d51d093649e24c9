"""Reward models: from ratings to a reward for every turn."""
