"""Rewards that are fitted to a rated corpus."""
