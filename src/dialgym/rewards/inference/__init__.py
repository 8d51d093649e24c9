"""Regression, Gaussian processes and planning. They know nothing of dialogues."""
