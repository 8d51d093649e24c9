"""Agents. Each is also a plugin in the entry-point group `dialgym.agents`."""
