"""Environments for language models: the caller's words come in, and tool calls go out."""

from dialgym.envs.text.conversing import TextPolicy, converse
from dialgym.envs.text.env import TextEnv
from dialgym.envs.text.tasks import RestaurantsTextEnv, TripsTextEnv

__all__ = ["RestaurantsTextEnv", "TextEnv", "TextPolicy", "TripsTextEnv", "converse"]
