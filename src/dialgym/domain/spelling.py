"""The ways in which people and other toolkits spell the same act or value."""

from collections.abc import Iterable
from functools import lru_cache

from dialgym.domain.acts import DONT_CARE, Act, OwnName, format_acts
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
    kind = str(act.kind) if isinstance(act.kind, OwnName) else _standard_kind(act.kind)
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


@lru_cache(maxsize=4096)
def own_name(kind: str) -> str:
    """The kind, marked if reading it would otherwise respell it, as `greet` becomes `hello`."""
    return kind if _standard_kind(kind.lower()) == kind else OwnName(kind)


def named_acts(name: str, entities: Iterable[tuple[str, str]] = ()) -> str:
    """A bot's intent, action or tool call, in the notation of acts and under its own name."""
    kind = own_name(name)
    return format_acts([Act(kind, slot, value) for slot, value in entities] or [Act(kind)])


def _standard_kind(kind: str) -> str:
    return _KINDS.get(name_key(kind), kind)


def _unquoted(text: str) -> str:
    return tidy(text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text)
