"""The phrases that English has for a domain's slots and values."""

from collections.abc import Iterable, Iterator

from dialgym.domain import Slot
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.quantities import TIME
from dialgym.language import slots as english_slots
from dialgym.language.english import cells, data
from dialgym.language.mentions import EXTREMES, Meaning
from dialgym.tables.cells import name_key


def other_values(slot: Slot) -> Slot:
    """The slot with the values that callers may wish for and the domain lacks."""
    others = [value.lower() for value in english_slots.entry("other_values", slot)]
    return Slot(slot.name, tuple(others))


def synonyms(slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
    rows = english_slots.rows("values")
    for slot in slots:
        seen: list[list[str]] = []
        for value in (
            () if english_slots.truths(slot) or english_slots.scale_of(slot) else slot.values
        ):
            row = rows.get(name_key(value), [value])
            if row not in seen:
                seen.append(row)
                yield from ((synonym, Meaning("value", slot.name, value)) for synonym in row)


def own_names(slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
    """A slot may be called "to", but the word is far likelier not to name it."""
    small = {word for row in data("english")["ends"].values() for word in cells(row)}
    for slot in slots:
        names = (name for name in english_slots.own_names(slot) if name.lower() not in small)
        yield from ((name, Meaning("slot", slot.name)) for name in names)


def slot_phrases(slots: Iterable[Slot], noun: str) -> Iterator[tuple[str, Meaning]]:
    for slot in slots:
        for table, meaning in _meanings(slot):
            for phrase in english_slots.entry(table, slot):
                yield phrase.format(noun=noun), meaning
        if english_slots.scale_of(slot) == TIME:
            for period, row in data("english")["periods"]["words"].items():
                yield from ((word, Meaning("period", slot.name, period)) for word in cells(row))


def unsearchable(details: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
    """Words such as "cheaper", where callers can only ask for the price."""
    for slot in details:
        yield from ((p, Meaning("slot", slot.name)) for p in english_slots.entry("detail", slot))
        for table in "below", "lowest":
            yield from (
                (p, Meaning("unknown", slot.name)) for p in english_slots.entry(table, slot)
            )


def _meanings(slot: Slot) -> Iterator[tuple[str, Meaning]]:
    """Each table that goes by slot, with what its phrases mean for this one."""
    name, ranks = slot.name, english_slots.ranks(slot)
    yield "indifferent", Meaning("value", name, DONT_CARE)
    yield "unknowable", Meaning("unknown", name)
    yield "needless", Meaning("idle")
    yield "reverse", Meaning("reverse")
    if not (ranks or english_slots.scale_of(slot)):
        return
    top = max(ranks, key=ranks.__getitem__, default="highest")
    yield from ((kind, Meaning(kind, name)) for kind in ("below", "above"))
    yield from ((kind, Meaning(kind, name, top)) for kind in ("excess", "spending"))
    if not ranks:
        yield from ((kind, Meaning(kind, name)) for kind in EXTREMES)
        yield "asking", Meaning("when")
        yield "limit", Meaning("slot", name)
    elif not top[0].isalpha():  # Words such as "expensive" name values, where a slot has words.
        yield "highest", Meaning("value", name, top)


def groups(slots: Iterable[Slot]) -> Iterator[tuple[str, Meaning]]:
    for slot in slots:
        name = english_slots.concept(slot)
        for phrase, members in data("english")["groups"].get(name, {}).items():
            for value in slot.values:
                if name_key(value) in cells(members):
                    yield phrase, Meaning("value", slot.name, value)
