"""Finding a domain's values and slots, and the cue phrases of English, in a line of text."""

import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialgym.domain import Domain, Slot
from dialgym.domain.acts import DONT_CARE

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[$£€¥]+|\*+|[+#<>%]|[,.;!?\n]+")
_UNSPOKEN = re.compile(r"[\u0300-\u036f'’`]")
_PAUSE = "|"

# How far a guess is trusted, beside an exact match's 1.
_ONE_TYPO, _TWO_TYPOS, _SHORT_TYPO, _PART_OF_VALUE = 0.9, 0.75, 0.6, 0.8


class Meaning(NamedTuple):
    """What a phrase stands for: a "value", a "slot", or a cue such as "affirm"."""

    kind: str
    slot: str = ""
    value: str = ""
    confidence: float = 1.0


class Mention(NamedTuple):
    """A phrase found at words start:end. A value may have several meanings, all of one kind."""

    kind: str
    meanings: tuple[Meaning, ...]
    start: int
    end: int
    clause: int
    key: str
    confidence: float


class Lexicon:
    """Every phrase that means something in a domain."""

    def __init__(self, domain: Domain) -> None:
        english = _english()
        self._numbers = {word: str(n) for n, word in enumerate(english["numbers"].split())}
        self._ordinary = frozenset(english["ordinary"].split())
        self._meanings: dict[str, tuple[Meaning, ...]] = {}
        self._spellings: set[str] = set()
        slots = (*domain.informable, *domain.requestable, Slot("name"))
        #: For each slot that is either so or not, such as parking: its "yes" and "no" values.
        self.switches = {s.name: found for s in domain.informable if (found := self._truths(s))}
        self._cues = self._group(
            (phrase, Meaning(kind))
            for kind, row in english["cues"].items()
            for phrase in _cells(row)
        )
        # A phrase keeps the meaning that it is given first.
        self._add(self._own_values(domain))
        self._add((name, Meaning("slot", slot.name)) for slot in slots for name in _names(slot))
        self._meanings = self._cues | self._meanings
        self._add(self._english_values(domain))
        self._add(self._english_names(slots))
        self._add(self._value_parts(domain))
        self._add_plurals()
        self._spellings |= {key for key in self._meanings if key.isalpha()}
        self._spellings -= self._ordinary
        self._choices = sorted(word for word in self._spellings if len(word) > 3)
        self._add_venues(domain)
        self._keys = sorted(self._meanings)
        self._respell = lru_cache(maxsize=4096)(self._nearest_spelling)

    def find(self, text: str) -> list[Mention]:
        """The phrases in a text, left to right, the longest first where they overlap."""
        typed = _words(text)
        words, trust = [*typed], [1.0] * len(typed)
        for place, word in enumerate(typed):
            words[place], trust[place] = self._respell(word)
        mentions, start, clause, has_typos = [], 0, 0, words != typed
        while start < len(words):
            clause += words[start] == _PAUSE
            # As typed first: "gastro" in "gastro pub", or a word of a venue's name, is no typo.
            (end, key), confidence = self._longest(typed, start), 1.0
            if has_typos and (respelt := self._longest(words, start))[0] > end:
                end, key = respelt
                confidence = min(trust[start:end])
            if key:
                meanings = self._meanings[key]
                mentions.append(
                    Mention(meanings[0].kind, meanings, start, end, clause, key, confidence)
                )
            start = max(end, start + 1)
        return mentions

    def needs_context(self, mention: Mention) -> bool:
        """Whether a value such as "4", "no" or "light" is too common a word to stand alone."""
        key = mention.key
        return key in self._ordinary or key in self._cues or key.isdigit() or key in _LETTERS

    def as_cue(self, mention: Mention) -> Mention:
        """What a value's words mean when they do not name the value."""
        meanings = self._cues.get(mention.key, (Meaning(""),))
        return mention._replace(kind=meanings[0].kind, meanings=meanings)

    def _longest(self, words: Sequence[str], start: int) -> tuple[int, str]:
        found, key = (start, ""), ""
        for end in range(start, len(words)):
            key = self._extend(key, words[end])
            place = bisect_left(self._keys, key)
            if place == len(self._keys) or not self._keys[place].startswith(key):
                break
            if key in self._meanings:
                found = end + 1, key
        return found

    def _extend(self, key: str, word: str) -> str:
        """Keys have no spaces, except between numbers: "1 2" is not "12"."""
        word = self._numbers.get(word, word)
        return f"{key} {word}" if key[-1:].isdigit() and word[0].isdigit() else key + word

    def _key(self, phrase: str, pauses: bool = False) -> str:
        key = ""
        for word in _words(phrase):
            if pauses or word != _PAUSE:
                key = self._extend(key, word)
        return key.strip(_PAUSE)

    def _nearest_spelling(self, word: str) -> tuple[str, float]:
        known = word in self._spellings or word in self._ordinary or word in self._meanings
        if known or len(word) < 3 or not word.isalpha():
            return word, 1.0
        edits = 1 if len(word) < 8 else 2
        for spelling, distance, _ in process.extract(
            word, self._choices, scorer=OSA.distance, score_cutoff=edits
        ):
            # Few typos change the first letter, but many other words do: "youth", "feast".
            if spelling[0] == word[0] or len(word) > 6 or sorted(spelling) == sorted(word):
                if min(len(word), len(spelling)) < 5 and spelling in self._cues:
                    continue
                trust = _SHORT_TYPO if len(word) < 4 else _ONE_TYPO if distance == 1 else _TWO_TYPOS
                return spelling, trust
        return word, 1.0

    def _group(self, entries: Iterable[tuple[str, Meaning]]) -> dict[str, tuple[Meaning, ...]]:
        grouped: dict[str, dict[Meaning, None]] = defaultdict(dict)
        for phrase, meaning in entries:
            self._spellings.update(_words(phrase))
            for key in {self._key(phrase), self._key(phrase, pauses=True)} - {""}:
                grouped[key][meaning] = None
        return {key: tuple(meanings) for key, meanings in grouped.items()}

    def _add(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self._meanings = self._group(entries) | self._meanings

    def _truths(self, slot: Slot) -> dict[str, str]:
        truths = {word: truth for truth, row in _english()["truth"].items() for word in _cells(row)}
        truths |= {"1": "yes", "0": "no"}
        keys = [self._key(value) for value in slot.values]
        if not set(keys) <= set(truths):
            return {}
        return {truths[key]: value for key, value in zip(keys, slot.values, strict=True)}

    def _own_values(self, domain: Domain) -> Iterator[tuple[str, Meaning]]:
        for slot in domain.informable:
            for value in () if slot.name in self.switches else slot.values:
                yield value, Meaning("value", slot.name, value)
            for value, synonyms in slot.synonyms.items():
                yield from ((synonym, Meaning("value", slot.name, value)) for synonym in synonyms)

    def _english_values(self, domain: Domain) -> Iterator[tuple[str, Meaning]]:
        rows = self._rows_by_key("values")
        for slot in domain.informable:
            for value in slot.values:
                for synonym in rows.get(self._key(value), ()):
                    yield synonym, Meaning("value", slot.name, value)
            for name, *phrases in map(_cells, _english()["indifferent"]):
                if name in self._english_row(slot):
                    yield from ((p, Meaning("value", slot.name, DONT_CARE)) for p in phrases)

    def _english_names(self, slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
        for slot in slots:
            yield from ((name, Meaning("slot", slot.name)) for name in self._english_row(slot))

    def _english_row(self, slot: Slot) -> list[str]:
        rows = self._rows_by_key("slots")
        return next((rows[key] for key in map(self._key, _names(slot)) if key in rows), [])

    def _rows_by_key(self, table: str) -> dict[str, list[str]]:
        return {self._key(cell): row for row in map(_cells, _english()[table]) for cell in row}

    def _value_parts(self, domain: Domain) -> Iterator[tuple[str, Meaning]]:
        """A telling word stands for its whole value: "asian" for "asian oriental"."""
        for slot in domain.informable:
            for value in slot.values:
                for word in _words(value):
                    if len(word) > 3 and word.isalpha() and word not in self._ordinary:
                        yield word, Meaning("value", slot.name, value, _PART_OF_VALUE)

    def _add_plurals(self) -> None:
        for key, meanings in list(self._meanings.items()):
            other = key.removesuffix("s") if key.endswith("s") else f"{key}s"
            if len(key) > 3 and key not in self._cues and other not in self._ordinary:
                self._meanings.setdefault(other, meanings)

    def _add_venues(self, domain: Domain) -> None:
        """Names are matched exactly, so that "The Copper Kettle Centre" names no area."""
        for venue in domain.venues:
            name = venue["name"][0]
            words = [word for word in _words(name) if word != _PAUSE]
            if not self._ordinary.issuperset(words) and any(map(str.isalpha, words)):
                for phrase in (words, words[words[0] == "the" :]):
                    key = self._key(" ".join(phrase))
                    self._meanings.setdefault(key, (Meaning("value", "name", name),))


_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyz")


@cache
def _english() -> dict[str, Any]:
    return tomllib.loads((files("dialgym.language") / "data" / "english.toml").read_text("utf-8"))


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.split(",")]


def _names(slot: Slot) -> list[str]:
    return [name for name in (slot.name, slot.label, *slot.aliases) if name]


def _words(text: str) -> list[str]:
    """Words without case, accents or apostrophes. Punctuation that ends a clause is a pause."""
    plain = _UNSPOKEN.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("&", " and ")
    return [_PAUSE if token[0] in ",.;!?\n" else token for token in _TOKEN.findall(plain)]
