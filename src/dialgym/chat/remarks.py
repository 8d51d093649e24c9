"""What a person needs to be told, beside the system's own acts."""

from collections.abc import Iterator

from dialgym.chat.call import Call
from dialgym.chat.directory import Search
from dialgym.domain import Act
from dialgym.language.mentions import EXTREMES

_ECHOED = frozenset(("foreign", "language", "book", "aside", "restart"))


def voiced(call: Call, acts: tuple[Act, ...], exhausted: bool = False) -> tuple[Act, ...]:
    """The acts to put into words: what could not be used, what was searched for, and `acts`.

    Args:
        exhausted: The caller wants another venue, and there is none.
    """
    if not acts:
        return (Act("repeat"),)
    kind, search = acts[0].kind, call.search
    is_repeated = acts == call.system and Act("repeat") not in call.meant
    if exhausted:
        again = [acts[0]._replace(kind="fallback") if kind == "offer" else Act("retry")]
        said = Act("exhausted"), *search.acts("exhausted"), *again
        acts = *said, *(act for act in acts if act.kind == "bye")
    elif kind == "offer":
        lead = _before_an_offer if call.is_offer(acts) else _before_an_answer
        acts = *lead(call, acts[0].value), *acts
    elif kind == "canthelp" and Act("negate") not in call.meant and Act("bye") not in acts:
        suggestion = call.suggestion()
        if (
            suggestion and is_repeated and not call.changed
        ):  # Once is enough to say that nothing matches.
            acts = (Act("no_venue"),) if call.asked else ()
        acts = *acts, *suggestion
    elif kind == "reqmore" and is_repeated and Act("thankyou") not in call.meant:
        acts = (Act("menu"),)
    elif kind == "request" and call.changed and any(search):
        acts = *_stated(search, "implicit_confirm"), *acts
    elif kind == "request" and call.asked and not call.offers.current:
        acts = Act("no_venue"), *acts
    return *_unusable(call, acts), *acts, *search.avoiding()


def _unusable(call: Call, acts: tuple[Act, ...]) -> Iterator[Act]:
    # An opening such as "I'm after a restaurant" has no acts, and needs no apology.
    opening = any(act.kind in ("hello", "open") for act in call.system)
    is_unplaced = len({act.slot for act in acts if act.kind == "select"}) > 1
    if not (call.meant or opening or is_unplaced or Act("bye") in acts):
        yield Act("repeat")
    for act in call.meant:
        if act.kind == "unknown" and act.slot != "name":
            yield act._replace(kind="unused")
        elif act.kind in _ECHOED and act not in acts:
            yield act


def _before_an_answer(call: Call, name: str) -> Iterator[Act]:
    """The yes or no to "is it cheap?"."""
    checks = [act for act in call.meant if act.kind == "confirm"]
    if len(checks) == 1 and checks[0].slot not in call.directory.switches:
        values = call.directory.values_of(name, checks[0].slot)
        yield from [Act("affirm" if checks[0].value in values else "negate")] if values else []


def _before_an_offer(call: Call, name: str) -> Iterator[Act]:
    search = call.search
    # Where one value of each slot was asked for, the venue's description says as much.
    plain = [*map(len, search.wanted.values())] == [1] * len(call.directory.slots)
    plain &= not search.order
    if call.offers.meant:
        yield Act("chosen")
        return
    if name == call.offers.current and Act("repeat") not in call.meant:
        yield Act("still")
    if search != call.offers.search and any(search) and not plain:
        yield from _stated(search, "search")


def _stated(search: Search, kind: str) -> Iterator[Act]:
    if search.wanted or search.avoided:
        yield from search.acts(kind) or [Act(kind)]
    if search.order and search.order.kind in EXTREMES:
        yield search.order
