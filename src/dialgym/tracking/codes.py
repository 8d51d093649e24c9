"""Coded acts in compiled code. With S informable slots, slot S is the venue's name."""

from dialgym.compiled import inlined
from dialgym.domain.vocabulary import FIELD_MASK, SLOT_SHIFT, VALUE_SHIFT, Kind


@inlined
def pack(kind: Kind, slot: int, value: int) -> int:
    return value << VALUE_SHIFT | slot << SLOT_SHIFT | kind.value


@inlined
def unpack(code: int) -> tuple[int, int, int]:
    """An act's kind, slot and value."""
    return code & FIELD_MASK, code >> SLOT_SHIFT & FIELD_MASK, code >> VALUE_SHIFT


@inlined
def fingerprint(code: int) -> int:
    """A hash whose sum over acts identifies an utterance, whatever their order."""
    mixed = (code + 1) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 29
