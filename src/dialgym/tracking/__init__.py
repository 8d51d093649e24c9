"""What the system knows of a dialogue, and what it may do next."""

from dialgym.tracking.manager import DialogueManager
from dialgym.tracking.summary import Summary

__all__ = ["DialogueManager", "Summary"]
