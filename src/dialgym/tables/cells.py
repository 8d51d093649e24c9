"""The ways in which people type the same name, number or gap in a cell."""

import math
import re
import unicodedata

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\u200b]")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]*)?")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNKNOWN = re.compile(
    r"[?\-–—]*|n/a|n\.a\.?|<?na>?|nan|null|\\n|unknown|not available|#n/a|#name\?|#[a-z/0]+!"
)


def tidy(text: str) -> str:
    """Text with single spaces, no control codes, and each accented letter as one character."""
    return " ".join(unicodedata.normalize("NFC", _CONTROLS.sub("", text)).split())


def fold(text: str) -> str:
    """What two spellings of a value or an id share: all but letter case and spacing."""
    if text.isascii() and text.isprintable():
        return " ".join(text.lower().split())
    return unicodedata.normalize("NFKC", tidy(text)).casefold().replace("’", "'")


def name_key(name: str) -> str:
    """What two spellings of a slot or column share: `Price Range` is `price_range`."""
    return _NOT_ALPHANUMERIC.sub("", fold(name)) or name.strip()


def is_unknown(cell: str) -> bool:
    """Whether a cell is empty, or says that it has no value: `?`, `n/a`, `#REF!`."""
    return bool(_UNKNOWN.fullmatch(fold(cell)))


def read_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The number in a cell, with a decimal point or comma. None for text, and for 1,234."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    text = fold(cell).replace("−", "-")
    if not _NUMBER.fullmatch(text) or (not decimal_comma and _MAYBE_THOUSANDS.fullmatch(text)):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None
