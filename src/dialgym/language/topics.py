"""Acts that name their topic, and the understanding of a caller who goes from topic to topic."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.domain.trips import TripDomain
from dialgym.language.english import data
from dialgym.language.plain_wishes import PlainUnderstanding
from dialgym.tables.cells import fold, name_key

BOOKING = " booking"

_WORD = re.compile(r"[^\W\d_]+")
_BOOKS = ("book", "booking", "booked", "reserve", "reserved", "reservation")
_SAME = re.compile(r"\b(?:(?:in|on|at|for|with|from|to) )?(?:the )?same ((?:[a-z]+ ?){1,3})", re.I)
_ALIKE = 0.8  # One slip in a word of five letters leaves this much of it.


def with_topic(topic: str, acts: Iterable[Act]) -> tuple[Act, ...]:
    """A topic's own acts as a trip has them: `offer(hotel=The Ivy) inform(hotel area=north)`."""
    names = {"": "", "name": topic}
    return tuple(Act(kind, names.get(slot, f"{topic} {slot}"), value) for kind, slot, value in acts)


def kind_slot(domain: Domain, noun: str) -> str:
    """The slot that has the noun among its values, as a hotel's type has "hotel"; or ""."""
    slots = (slot for slot in domain.informable if fold(noun) in map(fold, slot.values))
    return next((slot.name for slot in slots), "")


class Topics:
    """Tells the topic of a trip's acts."""

    def __init__(self, domain: TripDomain) -> None:
        self._slots = {
            with_topic(topic, [Act("", slot)])[0].slot: (topic, slot)
            for topic, own in domain.topics.items()
            for slot in own.vocabulary().slots
        }

    def of(self, acts: Iterable[Act]) -> str:
        """The topic of the first act that has one, or ""."""
        return next((self._slots[act.slot][0] for act in acts if act.slot in self._slots), "")

    def own_acts(self, topic: str, acts: Iterable[Act]) -> tuple[Act, ...]:
        """Those of the acts that are about this topic or about none, as its own domain has them."""
        placed = ((act, self._slots.get(act.slot, (topic, ""))) for act in acts)
        return tuple(Act(act.kind, slot, act.value) for act, (of, slot) in placed if of == topic)


class TripUnderstanding:
    """Finds a message's topic by its nouns, and then reads it with that topic's own domain."""

    def __init__(self, domain: TripDomain) -> None:
        self._topics = Topics(domain)
        self._readers = {topic: PlainUnderstanding(own) for topic, own in domain.topics.items()}
        self._nouns = {
            noun: part for part, own in domain.parts.items() for noun in _nouns_of(part, own)
        }
        others = data("typist")["labels"]
        self._labels = {
            topic: {
                fold(label): slot.name
                for slot in own.informable
                for label in (
                    slot.name,
                    slot.label,
                    *slot.aliases,
                    *others.get(name_key(slot.name), ()),
                )
                if label
            }
            for topic, own in domain.topics.items()
        }

    def __call__(self, text: str, system: Sequence[Act], topic: str) -> tuple[Hypothesis, ...]:
        """The likeliest meanings, best first.

        Args:
            system: What the system has just said.
            topic: The topic so far, or "".
        """
        new, text = self._topic_in(text, topic)
        if not new:
            return (Hypothesis(()),)
        first = [Act("seek", "name")] * (new != topic)
        while same := _SAME.search(text):
            slot, rest = self._slot_in(new, same[1].split())
            first += [Act("same", slot)] if slot else []
            text = f"{text[: same.start()]}{rest} {text[same.end() :]}"
        context = self._topics.own_acts(new, system) if new == topic else (Act("hello"),)
        heard = self._readers[new](text, context) or (Hypothesis(()),)
        return tuple(Hypothesis(with_topic(new, (*first, *acts)), p) for acts, p in heard)

    def _topic_in(self, text: str, topic: str) -> tuple[str, str]:
        """The topic, and the text without the word that asks for a booking."""
        words, lower = [*_WORD.finditer(text)], text.lower()
        nouns = [noun for noun in self._nouns if " " in noun and noun in lower]
        nouns += filter(None, (_closest(word[0].lower(), [*self._nouns]) for word in words))
        part = self._nouns[nouns[0]] if nouns else topic.removesuffix(BOOKING)
        for word in words if part else ():
            if _closest(word[0].lower(), _BOOKS):
                return part + BOOKING, f"{text[: word.start()]}want{text[word.end() :]}"
        return part if nouns else topic, text

    def _slot_in(self, topic: str, words: list[str]) -> tuple[str, str]:
        """The slot that the first of these words name, or ""; and the words that are left."""
        labels = self._labels[topic]
        for count in range(len(words), 0, -1):
            if (label := " ".join(words[:count]).lower()) in labels:
                return labels[label], " ".join(words[count:])
        for count in range(1, len(words) + 1):
            if label := _closest(" ".join(words[:count]).lower(), [*labels]):
                return labels[label], " ".join(words[count:])
        return "", " ".join(words)


def _nouns_of(part: str, domain: Domain) -> list[str]:
    """The words that show that a caller has turned to this part."""
    known, nouns = data("typist"), [part, domain.noun]
    for slot in domain.informable:
        if slot.name == kind_slot(domain, part):
            nouns += [*slot.values, *(word for words in slot.synonyms.values() for word in words)]
    nouns += [word for noun in nouns for word in known["synonyms"].get(fold(noun), ())]
    return [*map(fold, nouns), *known["nouns"].get(fold(part), "").split()[-1:]]


def _closest(word: str, known: Sequence[str]) -> str:
    if word in known or len(word) < 4:
        return word if word in known else ""
    alike = [other for other in known if other[0] == word[0] and len(other) > 4]
    return next(iter(get_close_matches(word, alike, 1, _ALIKE)), "")
