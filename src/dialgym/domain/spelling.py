"""The ways in which people and other toolkits spell the same name, act or value."""

import math
import re
import unicodedata

from dialgym.domain.acts import DONT_CARE, Act

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\u200b]")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]*)?")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNKNOWN = re.compile(
    r"[?\-–—]*|n/a|n\.a\.?|<?na>?|nan|null|\\n|unknown|not available|#n/a|#name\?|#[a-z/0]+!"
)
_DONT_CARE = {"dontcare", "donotcare", "doesntmatter", "any", "nopreference"}
_KIND_SPELLINGS = {
    "inform": "provide",
    "request": "ask req",
    "confirm": "explconf expconf explicitconfirm explicitconfirmation",
    "implicit_confirm": "implconf impconf implicitconfirmation iconfirm",
    "bye": "goodbye close closing",
    "hello": "welcomemsg welcome greet greeting hi",
    "repeat": "",
    "affirm": "yes",
    "negate": "no",
    "deny": "",
    "reqalts": "requestalts requestalternatives reqalt",
    "thankyou": "thanks thank",
    "select": "",
    "offer": "recommend",
    "canthelp": "cannothelp nooffer nomatch",
    "reqmore": "requestmore",
    "": "null silence",
}
_KINDS = {
    spelling: kind
    for kind, others in _KIND_SPELLINGS.items()
    for spelling in (kind.replace("_", ""), *others.split())
}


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


def is_dont_care(value: str) -> bool:
    return name_key(value) in _DONT_CARE


def read_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The number in a cell, with a decimal point or comma. None for text, and for 1,234."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    text = fold(cell).replace("−", "-")
    if not _NUMBER.fullmatch(text) or (not decimal_comma and _MAYBE_THOUSANDS.fullmatch(text)):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def standard_act(act: Act) -> Act | None:
    """The act with its kind and "don't care" as dialgym spells them; None if it marks silence."""
    kind = _KINDS.get(name_key(act.kind), act.kind)
    slot, value = _unquoted(act.slot).lower(), _unquoted(act.value)
    if kind == "inform" and slot.endswith("!") and value:
        kind, slot = "deny", slot[:-1].rstrip()
    if kind == "request" and slot == "slot" and value:
        slot, value = value.lower(), ""
    elif kind == "request" and value == "?":
        value = ""
    elif is_dont_care(value) and slot != "name":
        value = DONT_CARE
    return Act(kind, "" if slot == "this" else slot, value) if kind else None


def _unquoted(text: str) -> str:
    return tidy(text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text)
