"""Acts as integers, which is how corpora store them and compiled code reads them."""

from collections.abc import Iterable
from enum import IntEnum

from dialgym.domain.acts import DONT_CARE, Act
from dialgym.errors import DialgymError


class Kind(IntEnum):
    """The kinds of act that the tracker and the user know. An `Act` has the name in lower case."""

    INFORM = 0
    REQUEST = 1
    CONFIRM = 2
    BYE = 3
    HELLO = 4
    REPEAT = 5
    # The user's alone.
    AFFIRM = 6
    NEGATE = 7
    DENY = 8
    REQALTS = 9
    THANKYOU = 10
    # The system's alone.
    IMPLICIT_CONFIRM = 11
    SELECT = 12
    OFFER = 13
    CANTHELP = 14
    REQMORE = 15
    # The user's, on a trip: to turn to a topic, and to wish for the same as before.
    SEEK = 16
    SAME = 17


# An act's code is one int64: value << VALUE_SHIFT | slot << SLOT_SHIFT | kind.
SLOT_SHIFT, VALUE_SHIFT, FIELD_MASK = 16, 32, 0xFFFF
NO_SLOT = FIELD_MASK
NO_VALUE, ANY_VALUE, FIRST_VALUE = 0, 1, 2


class Vocabulary:
    """Numbers for kinds, slots and each slot's values. It grows to take any act it is given."""

    def __init__(self, slots: Iterable[str] = ()) -> None:
        self.kinds = [kind.name.lower() for kind in Kind]
        self.slots: list[str] = []
        self._values: dict[int, list[str]] = {NO_SLOT: ["", DONT_CARE]}
        self._kind_numbers = {kind: number for number, kind in enumerate(self.kinds)}
        self._slot_numbers = {"": NO_SLOT}
        self._value_numbers: dict[tuple[int, str], int] = {}
        for slot in slots:
            self.slot_number(slot)

    def values(self, slot: int) -> list[str]:
        """A slot's values by number: no value, "don't care", then the real ones."""
        return self._values[slot]

    def slot_number(self, slot: str) -> int:
        if slot not in self._slot_numbers:
            number = _append("slots", self.slots, slot)
            self._slot_numbers[slot], self._values[number] = number, ["", DONT_CARE]
        return self._slot_numbers[slot]

    def value_number(self, slot: int, value: str) -> int:
        if value in ("", DONT_CARE):
            return ANY_VALUE if value else NO_VALUE
        values = self._values[slot]
        number = self._value_numbers.setdefault((slot, value), len(values))
        if number == len(values):
            values.append(value)
        return number

    def kind_number(self, kind: str) -> int:
        if kind not in self._kind_numbers:
            self._kind_numbers[kind] = _append("kinds of act", self.kinds, kind)
        return self._kind_numbers[kind]

    def encode(self, act: Act) -> int:
        slot = self.slot_number(act.slot)
        value = self.value_number(slot, act.value)
        return value << VALUE_SHIFT | slot << SLOT_SHIFT | self.kind_number(act.kind)

    def decode(self, code: int) -> Act:
        slot = code >> SLOT_SHIFT & FIELD_MASK
        return Act(
            self.kinds[code & FIELD_MASK],
            "" if slot == NO_SLOT else self.slots[slot],
            self._values[slot][code >> VALUE_SHIFT],
        )

    def decode_all(self, codes: Iterable[int]) -> tuple[Act, ...]:
        return tuple(self.decode(int(code)) for code in codes)


def _append(what: str, names: list[str], name: str) -> int:
    if len(names) == NO_SLOT:
        raise DialgymError(f"more than {NO_SLOT:,} different {what}, the last being {name!r}")
    names.append(name)
    return len(names) - 1
