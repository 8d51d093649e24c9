"""Evaluating agents that read words and call tools."""
