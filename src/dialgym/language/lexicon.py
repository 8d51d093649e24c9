"""Finding a domain's values, slots and venues, and the cue phrases of English, in a text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialgym.domain import Domain, Slot
from dialgym.domain.quantities import TIME
from dialgym.language import phrases
from dialgym.language import slots as english_slots
from dialgym.language.english import (
    PAUSE,
    cells,
    data,
    everyday_words,
    idle_words,
    plain,
    tokens,
    words,
)
from dialgym.language.gauges import gauges_of
from dialgym.language.mentions import Meaning, Mention
from dialgym.language.names import Names
from dialgym.language.numerals import Numerals

# How far a guess is trusted, beside an exact match's 1.
_ONE_TYPO, _TWO_TYPOS, _SHORT_TYPO, _PART_OF_VALUE = 0.9, 0.75, 0.6, 0.8
_LETTERS_PER_TYPO = 4
_LONGEST_BY_CHANCE = 5  # Short words run together by chance: "are a" is not "area".

_Entries = Iterable[tuple[str, Meaning]]


class Lexicon:
    """Every phrase that means something in a domain.

    Attributes:
        switches: For each slot that is either so or not, such as parking: its "yes" and "no".
        ranks: For each slot whose values are words with an order: where each stands.
        gauges: The slots whose values are numbers or times. `times` names the latter.
        concepts: What English takes each slot for, such as "leaves", or "".
        details: The slots that can only be asked for, by what English takes each for.
        route: The slots for a journey's "departure" and "destination", if it has them.
        time_at: For each of those, the slot for the time there.
        address: The slot that "where" asks for, or "".
    """

    def __init__(self, domain: Domain) -> None:
        informable = domain.informable
        self.informable = frozenset(domain.informable_names)
        self.switches = {s.name: found for s in informable if (found := english_slots.truths(s))}
        self.ranks = {s.name: order for s in informable if (order := english_slots.ranks(s))}
        self.gauges = gauges_of(domain)
        self.times = [slot for slot, gauge in self.gauges.items() if gauge.scale == TIME]
        self.concepts = {slot.name: english_slots.concept(slot) for slot in informable}
        named = {concept: slot for slot, concept in self.concepts.items()}
        details = (slot for slot in domain.requestable if slot.name not in self.informable)
        self.details = {english_slots.concept(slot): slot.name for slot in details}
        verbs = {"departure": "leaves", "destination": "arrives"}
        self.route = {end: named[end] for end in verbs if end in named}
        self.time_at = {slot: named.get(verbs[end], "") for end, slot in self.route.items()}
        self._numerals = Numerals(self.gauges) if self.gauges else None
        self._numbers = {word: str(n) for n, word in enumerate(data("words")["numbers"].split())}
        self._everyday, self._idle = everyday_words(), idle_words()
        self._meanings: dict[str, tuple[Meaning, ...]] = {}
        self._spellings: set[str] = set()
        self._spaced: set[str] = set()
        self.noun = self._key(domain.noun)
        slots = (*informable, *domain.requestable, Slot("name"))
        self.address = next(
            (s.name for s in slots if "address" in english_slots.english_names(s)), ""
        )
        cues = data("english")["cues"]
        self._cues = self._group((p, Meaning(kind)) for kind in cues for p in cells(cues[kind]))
        # A phrase keeps the meaning that it is given first.
        self._add(self._own_values(informable))
        self._add(phrases.own_names(slots))
        self._own_words = set(self._meanings)
        self._add(phrases.slot_phrases(informable, domain.noun))
        self._meanings = self._cues | self._meanings
        self._add(phrases.synonyms(informable))
        self._add(
            (n, Meaning("slot", s.name)) for s in slots for n in english_slots.english_names(s)
        )
        self._add(self._value_parts(informable))
        self._add(phrases.groups(informable))
        self._add(
            (phrase, known)
            for phrase, other in phrases.synonyms(map(phrases.other_values, informable))
            for known in self._meanings.get(self._key(other.value), [other])
        )
        self._add(phrases.unsearchable(domain.requestable))
        self._add([(domain.noun, Meaning("place"))])
        self._add_plurals()
        self._spellings |= {key for key in self._meanings if key.isalpha()}
        self._spellings -= self._everyday - self._own_words
        self._choices = sorted(word for word in self._spellings if len(word) > 3)
        self._everyday_choices: dict[str, list[str]] = defaultdict(list)
        for word in sorted(word for word in self._everyday if len(word) > 5):
            self._everyday_choices[word[0]].append(word)
        names = [venue["name"][0] for venue in domain.venues]
        self._add_venues(names)
        self._names = Names(names)
        self._keys = sorted(self._meanings)
        self._respell = lru_cache(maxsize=4096)(self._nearest_spelling)
        self._look_up = lru_cache(maxsize=16384)(self._begins_a_phrase)

    def find(self, text: str) -> list[Mention]:
        """The whole text as phrases, left to right, the longest first where they overlap."""
        found = tokens(text)
        typed = [plain(token[0]) for token in found]
        respelt = [self._respell(word) for word in typed]
        meant = [word for word, _ in respelt]
        mentions, start, has_typos = [], 0, meant != typed
        while start < len(typed):
            # As typed first: "gastro" in "gastro pub", or a word of a venue's name, is no typo.
            (end, key), trust = self._longest(typed, start), 1.0
            if has_typos and (other := self._longest(meant, start))[0] > end:
                end, key = other
                trust = min(trust for _, trust in respelt[start:end])
            if typed[start] not in self._idle and (part := self._name_part(typed, start, end)):
                (end, meanings), kind, key = part, "part", typed[start]
                trust = 1.0 if end > start + 1 or key in self._names else _ONE_TYPO
            elif key:
                meanings = self._meanings[key]
                kind = meanings[0].kind
            else:
                end, key, meanings = start + 1, self._extend("", meant[start]), ()
                kind = self._kind_of_word(key)
            span = found[start].start(), found[end - 1].end()
            mentions.append(Mention(kind, meanings, key, *span, trust))
            start = end
        if self._numerals:
            self._numerals.mark(text, mentions)
        return mentions

    def needs_context(self, key: str) -> bool:
        """Whether a value such as "4", "no" or "light" is too common a word to stand alone."""
        short = len(key) < _LONGEST_BY_CHANCE and key in self._idle
        return short or key in self._cues or key.isdigit() or (len(key) == 1 and key.isalpha())

    def demote(self, mention: Mention) -> None:
        """Give a value's words the meaning that they have when they do not name it."""
        cue = self._cues.get(mention.key)
        mention.become(cue[0].kind if cue else self._kind_of_word(mention.key))

    def _kind_of_word(self, word: str) -> str:
        if word == PAUSE:
            return "pause"
        if word[0].isdigit():
            return "number"
        fragment = len(word) < 3 and word.isascii() and word not in self._everyday
        adverb = word.endswith(data("words")["adverb"]) and word not in self._everyday
        return "idle" if word in self._idle or fragment or adverb else "unknown"

    def _name_part(
        self, typed: Sequence[str], start: int, beyond: int
    ) -> tuple[int, tuple[Meaning, ...]] | None:
        """Words of a venue's name, if they reach past `beyond` and one means nothing else."""
        end, names = self._names.longest(typed, start)
        run = typed[start:end] if end > beyond else ()
        if not any(map(self._is_telling, run)):
            return None
        return end, tuple(Meaning("venue", "name", name) for name in self._names.some(names))

    def _is_telling(self, word: str) -> bool:
        meanings = self._meanings.get(self._respell(word)[0])
        means_no_other = not meanings or meanings[0].kind == "venue"
        return len(word) > 2 and word not in self._idle and means_no_other

    def _longest(self, words: Sequence[str], start: int) -> tuple[int, str]:
        found, key = (start, ""), ""
        for end in range(start, len(words)):
            key = self._extend(key, words[end])
            if not self._look_up(key):
                break
            deliberate = end == start or len(key) > _LONGEST_BY_CHANCE or key in self._spaced
            if deliberate and key in self._meanings:
                found = end + 1, key
        return found

    def _begins_a_phrase(self, key: str) -> bool:
        place = bisect_left(self._keys, key)
        return place < len(self._keys) and self._keys[place].startswith(key)

    def _extend(self, key: str, word: str) -> str:
        """Keys have no spaces, except between numbers: "1 2" is not "12"."""
        word = self._numbers.get(word, word)
        return f"{key} {word}" if key[-1:].isdigit() and word[0].isdigit() else key + word

    def _key(self, phrase: str, pauses: bool = False) -> str:
        key = ""
        for word in words(phrase):
            if pauses or word != PAUSE:
                key = self._extend(key, word)
        return key.strip(PAUSE)

    def _nearest_spelling(self, word: str) -> tuple[str, float]:
        vocabularies = self._spellings, self._everyday, self._idle, self._meanings, self._names
        if any(word in known for known in vocabularies) or len(word) < 3 or not word.isalpha():
            return word, 1.0
        edits = max(1, len(word) // _LETTERS_PER_TYPO)
        choices = self._choices + self._everyday_choices.get(word[0], [])
        near = process.extract(word, choices, scorer=OSA.distance, score_cutoff=edits)
        for spelling, distance, _ in near:
            # Few typos change the first letter, but many other words do: "youth", "feast".
            swapped = sorted(spelling) == sorted(word)
            if spelling[0] == word[0] or len(word) > 6 or swapped:
                if min(len(word), len(spelling)) < 5 and spelling in self._cues and not swapped:
                    continue
                trust = _SHORT_TYPO if len(word) < 4 else _ONE_TYPO if distance == 1 else _TWO_TYPOS
                return spelling, trust
        # A value may be cut short, as "veg" is.
        longer = [spelling for spelling in self._own_words if spelling.startswith(word)]
        return (longer[0], _SHORT_TYPO) if len(longer) == 1 else (word, 1.0)

    def _group(self, entries: _Entries) -> dict[str, tuple[Meaning, ...]]:
        grouped: dict[str, dict[Meaning, None]] = defaultdict(dict)
        for phrase, meaning in entries:
            keys = {self._key(phrase), self._key(phrase, pauses=True)} - {""}
            self._spellings.update(spelt := words(phrase))
            self._spaced.update(keys if len(spelt) > 1 else ())
            for key in keys:
                grouped[key][meaning] = None
        return {key: tuple(meanings) for key, meanings in grouped.items()}

    def _add(self, entries: _Entries) -> None:
        self._meanings = self._group(entries) | self._meanings

    def _own_values(self, slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
        for slot in slots:
            for value in (
                () if slot.name in self.switches or slot.name in self.gauges else slot.values
            ):
                yield value, Meaning("value", slot.name, value)
            for value, synonyms in slot.synonyms.items():
                yield from ((synonym, Meaning("value", slot.name, value)) for synonym in synonyms)

    def _value_parts(self, slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
        """A telling word stands for its whole value: "asian" for "asian oriental"."""
        for slot in slots:
            for value in () if slot.name in self.gauges else slot.values:
                spelt = words(value)
                for start in range(1, len(spelt) - 1):  # "Liverpool Street" for that of London.
                    if not self._idle.intersection(spelt[start:]):
                        yield " ".join(spelt[start:]), Meaning("value", slot.name, value)
                for word in spelt:
                    if len(word) > 3 and word.isalpha() and word not in self._everyday:
                        yield word, Meaning("value", slot.name, value, _PART_OF_VALUE)

    def _add_plurals(self) -> None:
        idle_stems = self._idle & self._everyday
        for key, meanings in list(self._meanings.items()):
            other = key.removesuffix("s") if key.endswith("s") else f"{key}s"
            if len(key) > 3 and key not in self._cues and other not in idle_stems:
                self._meanings.setdefault(other, meanings)

    def _add_venues(self, names: Iterable[str]) -> None:
        """A whole name comes before its words, so that "Copper Kettle Centre" names no area."""
        for name in names:
            spelt = [word for word in words(name) if word != PAUSE]
            bare = spelt[1:] if spelt[:1] == [data("words")["article"]] else spelt
            if (len(bare) > 1 or not self._idle.issuperset(bare)) and any(map(str.isalpha, bare)):
                for phrase in (spelt, bare):
                    key = self._key(" ".join(phrase))
                    self._spaced.add(key)
                    self._meanings.setdefault(key, (Meaning("venue", "name", name),))
