"""A cache as quick as a dictionary, for the loops that look up every utterance of a corpus."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """A dictionary that computes a missing value from its key, and keeps it."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        self[key] = value = self._compute(key)
        return value
