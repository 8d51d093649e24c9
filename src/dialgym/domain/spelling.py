"""The ways in which people and other toolkits spell the same name, act or value."""

import re
import unicodedata

from dialgym.domain.acts import DONT_CARE, Act

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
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
    """Text with single spaces, and with each accented letter as one character."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What two spellings of a value or an id share: all but letter case and spacing."""
    return tidy(text).casefold()


def name_key(name: str) -> str:
    """What two spellings of a slot or column share: `Price Range` is `price_range`."""
    return _NOT_ALPHANUMERIC.sub("", fold(name)) or name.strip()


def standard_act(act: Act) -> Act | None:
    """The act with its kind and "don't care" as dialgym spells them; None if it marks silence."""
    kind = _KINDS.get(name_key(act.kind), act.kind)
    slot, value = tidy(act.slot).lower(), tidy(act.value)
    if kind == "request" and slot == "slot" and value:
        slot, value = value.lower(), ""
    elif kind == "request" and value == "?":
        value = ""
    elif name_key(value) in _DONT_CARE and slot != "name":
        value = DONT_CARE
    return Act(kind, "" if slot == "this" else slot, value) if kind else None
