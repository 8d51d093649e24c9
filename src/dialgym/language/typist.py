"""From a simulated caller's acts to what they type."""

import re
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from dialgym.domain import Act, Domain, Slot
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.trips import TripDomain
from dialgym.errors import DialgymError, check_choice
from dialgym.language.english import data
from dialgym.language.topics import Topics, kind_slot
from dialgym.tables.cells import fold, name_key

SPLITS = ("train", "test")
TYPOS, CORRECTIONS = 0.1, 0.05

_Item = TypeVar("_Item")

_TEST_EVERY = 3
_SYNONYMS, _FRAGMENTS, _BARE, _CAPITALS = 0.3, 0.7, 0.6, 0.5  # The chance of each.
_LONG_WORD = re.compile(r"[^\W\d_]{5,}")
_ARTICLE = re.compile(r"\ba(?= (?:[aio]|e(?!u)|u[^\Waeiou]{2}))", re.I)
_AT_A_BOUND = re.compile(r"\bat (?=after|before|at )")
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEXT_KEY = {key: (row + row[-2])[at + 1] for row in _KEY_ROWS for at, key in enumerate(row)}


class Typist:
    """Types the acts of any domain's callers, in many wordings.

    Args:
        split: "train" or "test". The two have no sentence pattern in common.
        typos: The share of words of five letters or more that have a slip in them.
        corrections: The chance that a caller first names a wrong value, and then puts it right.
        noun: What callers say that they are looking for, if not the domain's noun.
    """

    def __init__(
        self,
        domain: Domain,
        split: str = "train",
        typos: float = TYPOS,
        corrections: float = CORRECTIONS,
        noun: str | None = None,
    ) -> None:
        check_choice("split", split, SPLITS)
        for name, rate in ("typos", typos), ("corrections", corrections):
            if not (isinstance(rate, int | float) and 0 <= rate <= 1):
                raise DialgymError(f"{name} must be a number from 0 to 1, not {rate!r}")
        self._noun, self._typos, self._corrections = noun or domain.noun, typos, corrections
        self._booking, self._kind = domain.noun == "booking", kind_slot(domain, self._noun)
        if self._kind:
            self._noun = data("typist")["nouns"].get(fold(self._noun), f"{self._noun} of any kind")
        self._sentences: dict[str, list[str]] = {
            kind: [s for n, s in enumerate(every, 1) if (n % _TEST_EVERY == 0) == (split == "test")]
            for kind, every in data("typist")["sentences"].items()
        }
        self._slots = {
            slot.name: _Words(slot) for slot in (*domain.requestable, *domain.informable)
        }

    def __call__(self, acts: Sequence[Act], system: Sequence[Act], random: Random) -> str:
        """One message.

        Args:
            system: What the system has just said. A question may be answered with a fragment.
        """
        kinds = [act.kind for act in acts]
        informs = [act for act in acts if act.kind == "inform"]
        wishes = [act for act in acts if act.kind in ("inform", "same") and act.value != DONT_CARE]
        asked = next((act.slot for act in system if act.kind in ("request", "select")), "")
        parts = [self._sentence(kind, random) for kind in kinds if kind in ("affirm", "negate")]
        if wishes or "seek" in kinds:
            parts.append(self._wishes(wishes, kinds, system, asked, random))
        elif "reqalts" in kinds:
            parts.append(self._sentence("reqalts", random))
        for _, slot, value in informs:
            if value == DONT_CARE:
                kind = "indifferent" if slot == asked and len(acts) == 1 else "dontcare"
                parts.append(self._sentence(kind, random, label=self._slots[slot].label(random)))
        if labels := [self._slots[act.slot].label(random) for act in acts if act.kind == "request"]:
            parts.append(self._sentence("request", random, labels=" and ".join(labels)))
        if "bye" in kinds:
            parts.append(self._sentence("bye", random))
        return self._typed(parts or [self._sentence("filler", random)], random)

    def _sentence(self, kind: str, random: Random, **fields: str) -> str:
        return _pick(self._sentences[kind], random).format_map(fields)

    def _wishes(
        self, wishes: list[Act], kinds: list[str], system: Sequence[Act], asked: str, random: Random
    ) -> str:
        stated = {act.slot: act.value for act in system if act.kind in ("inform", "confirm")}
        misheard = any(stated.get(slot, value) != value for _, slot, value in wishes)
        kind = "instead" if "reqalts" in kinds else "insist" if misheard else "fragment"
        replies = "seek" not in kinds and (asked or stated or kind != "fragment")
        if replies and len(wishes) == 1 and (self._booking or random.random() < _FRAGMENTS):
            return self._fragment(wishes[0], kind, asked, random)
        noun, phrases = self._noun, []
        for _, slot, value in wishes:
            if slot == self._kind and value:
                noun = self._slots[slot].fragment(value, True, random)
            else:
                phrases.append(self._slots[slot].phrase(value, random))
        if self._booking:
            kind = "book" if "seek" in kinds or not wishes else kind
            return self._sentence(kind, random, words=" ".join(phrases))
        before = [phrase[1:] for phrase in reversed(phrases) if phrase[0] == "<"]
        after = [phrase for phrase in phrases if phrase[0] != "<"]
        thing = " ".join(["a", *before, noun, *after])
        if "reqalts" in kinds:
            return self._sentence("instead", random, words=thing)
        return self._sentence("search", random, thing=thing)

    def _fragment(self, wish: Act, kind: str, asked: str, random: Random) -> str:
        words, value = self._slots[wish.slot], wish.value
        bare = random.random() < _BARE and (wish.slot == asked or words.is_plain(value))
        bare |= wish.slot == self._kind
        right = words.fragment(value, bare, random)
        if len(words.values) == 1 or random.random() >= self._corrections:
            return self._sentence(kind, random, words=right)
        other = _pick([other for other in words.values if other != value], random)
        wrong = words.fragment(other, bare, random)
        return self._sentence("correction", random, wrong=wrong, right=right)

    def _typed(self, parts: list[str], random: Random) -> str:
        text = _ARTICLE.sub("an", ", ".join(parts).replace(" ?", "?").replace("?,", "?"))
        text = " ".join(text.split()).replace(" ,", ",")
        if self._typos:
            chance = self._typos
            text = _LONG_WORD.sub(
                lambda word: _slip(word[0], random) if random.random() < chance else word[0], text
            )
        return text[0].upper() + text[1:] if random.random() < _CAPITALS else text.lower()


class TripTypist:
    """Types each topic of a trip with a `Typist` of its own. The settings are that one's."""

    def __init__(self, domain: TripDomain, split: str, typos: float, corrections: float) -> None:
        self._topics = Topics(domain)
        self._typists = {
            topic: Typist(own, split, typos, corrections, topic if topic in domain.parts else None)
            for topic, own in domain.topics.items()
        }

    def __call__(self, acts: Sequence[Act], system: Sequence[Act], random: Random) -> str:
        topic = self._topics.of(acts) or next(iter(self._typists))
        own = self._topics.own_acts
        return self._typists[topic](own(topic, acts), own(topic, system), random)


class _Words:
    """The ways to name one slot, and to wish for its values."""

    def __init__(self, slot: Slot) -> None:
        known, key = data("typist"), name_key(slot.name)
        self.values = slot.values
        self._labels = [slot.label or slot.name, *slot.aliases, *known["labels"].get(key, ())]
        # A synonym that is another of the slot's values would say something else.
        own = {fold(value) for value in slot.values}
        self._synonyms = {
            value: [*slot.synonyms.get(value, ())]
            + [word for word in known["synonyms"].get(fold(value), ()) if word not in own]
            for value in slot.values
        }
        self._switch = bool(own) and own <= {"yes", "no"}
        phrases = known["phrases"]
        self._phrases = phrases.get(key) or phrases["amount" if slot.scale else "other"]
        self._same = phrases["same"].get(key) or phrases["same"]["other"]
        self._plain = key in known["plain"] and not self._switch

    def label(self, random: Random) -> str:
        return _pick(self._labels, random)

    def is_plain(self, value: str) -> bool:
        """Whether the value says by itself what it is about, as "4" and "yes" do not."""
        return self._plain and not value.isdigit()

    def phrase(self, value: str, random: Random) -> str:
        """The wish as it follows a noun or, if it begins with "<", as it stands before one.

        Without a value, it is a wish for the same as before.
        """
        phrases = self._phrases if value else self._same
        if value and self._switch:
            phrases = data("typist")["phrases"][fold(value)]
        phrase: str = _pick(phrases, random)
        phrase = phrase.format(value=self._value(value, random), label=self.label(random))
        return _AT_A_BOUND.sub("", phrase).replace(" 1 people", " 1 person")

    def fragment(self, value: str, bare: bool, random: Random) -> str:
        if bare and value and not self._switch:
            return self._value(value, random)
        phrase = self.phrase(value, random).removeprefix("<")
        return f"one {phrase}" if phrase.startswith(("that ", "whose ")) else phrase

    def _value(self, value: str, random: Random) -> str:
        synonyms = self._synonyms.get(value)
        return _pick(synonyms, random) if synonyms and random.random() < _SYNONYMS else value


def _pick(items: Sequence[_Item], random: Random) -> _Item:
    # Of Random's methods, only `random` is promised to stay the same from one Python to the next.
    return items[int(random.random() * len(items))]


def _slip(word: str, random: Random) -> str:
    """Drop a letter, double it, swap it with the next, or hit the key beside it."""
    at = _pick(range(1, len(word) - 1), random)
    one, two = word[at], word[at + 1]
    slips = two, one + one + two, two + one, _NEXT_KEY.get(one, one) + two
    return word[:at] + _pick(slips, random) + word[at + 2 :]
