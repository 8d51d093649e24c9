"""Finding venues by part of their name, or by a misspelt one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import nsmallest

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialgym.language.english import PAUSE, everyday_words, idle_words, words

_SHORTEST_MISSPELT = 4
_MOST_CANDIDATES = 16


class Names:
    """An index of the words in venues' names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._holders: dict[str, set[str]] = defaultdict(set)
        for name in names:
            for word in words(name):
                if word != PAUSE:
                    self._holders[word].add(name)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in filter(str.isalpha, sorted(self._holders)):
            self._by_initial[word[0]].append(word)
        self._holders_of = lru_cache(maxsize=4096)(self._find_holders)

    def __contains__(self, word: object) -> bool:
        return word in self._holders

    @staticmethod
    def some(names: set[str]) -> list[str]:
        """A few of the names, always the same ones."""
        return nsmallest(_MOST_CANDIDATES, names)

    def longest(self, typed: Sequence[str], start: int) -> tuple[int, set[str]]:
        """Where the longest run of words that are all in one name ends, and the names with it."""
        end, names = start, self._holders_of(typed[start], False)
        while names and end + 1 < len(typed):
            if not (fewer := names & self._holders_of(typed[end + 1], True)):
                break
            end, names = end + 1, fewer
        return (end + 1 if names else start), names

    def _find_holders(self, word: str, continues: bool) -> set[str]:
        """A word that continues a name is more readily taken for a typo than one that starts it."""
        for spelling in (word, word.removesuffix("s")):
            if spelling in self._holders:
                return self._holders[spelling]
        if len(word) + continues < _SHORTEST_MISSPELT or word in (
            idle_words() if continues else everyday_words()
        ):
            return set()
        choices, edits = self._by_initial.get(word[0], ()), 1 if len(word) < 7 else 2
        near = process.extract(
            word.removesuffix("s"), choices, scorer=OSA.distance, score_cutoff=edits
        ) or process.extract(word, choices, scorer=OSA.distance, score_cutoff=edits)
        return set().union(*(self._holders[spelling] for spelling, _, _ in near))
