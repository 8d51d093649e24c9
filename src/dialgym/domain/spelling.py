"""The ways in which people and other toolkits spell the same act or value."""

from dialgym.domain.acts import DONT_CARE, Act
from dialgym.tables.cells import name_key, tidy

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


def is_dont_care(value: str) -> bool:
    return name_key(value) in _DONT_CARE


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
