"""Rewards that are learnt while the agent talks."""
