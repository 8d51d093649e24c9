"""What a person needs to be told, beside the system's own acts."""

from collections.abc import Iterator

from dialgym.chat.call import Call
from dialgym.domain import Act


def voiced(call: Call, acts: tuple[Act, ...], exhausted: bool = False) -> tuple[Act, ...]:
    """The acts to put into words: what could not be used, what was searched for, and `acts`.

    Args:
        exhausted: The caller wants another venue, and there is none.
    """
    if not acts:
        return (Act("repeat"),)
    kind, search = acts[0].kind, call.search
    if exhausted:
        again = [act._replace(kind="fallback") for act in acts if act.kind == "offer"]
        said = Act("exhausted"), *search.acts("exhausted"), *again
        acts = *said, *(act for act in acts if act.kind == "bye")
    elif kind == "offer":
        acts = *_before_an_offer(call, acts), *acts
    elif kind == "canthelp" and Act("negate") not in call.meant and Act("bye") not in acts:
        acts = *acts, *call.suggestion()
    elif kind == "request" and call.changed and (search.wanted or search.avoided):
        acts = *(search.acts("implicit_confirm") or [Act("implicit_confirm")]), *acts
    elif kind == "request" and any(act.kind == "request" for act in call.meant):
        acts = Act("no_venue"), *acts
    return *_unusable(call, acts), *acts, *search.avoiding()


def _unusable(call: Call, acts: tuple[Act, ...]) -> Iterator[Act]:
    if not call.meant and acts[-1].kind != "bye":
        yield Act("repeat")
    for kind, slot, value in call.meant:
        if kind in ("foreign", "language", "book", "aside") or (
            kind == "restart" and acts[0].kind != kind
        ):
            yield Act(kind, slot, value)
        elif kind == "unknown" and slot != "name":
            yield Act("unused", slot, value)


def _before_an_offer(call: Call, acts: tuple[Act, ...]) -> Iterator[Act]:
    name, search, slots = acts[0].value, call.search, call.directory.slots
    checks = [act for act in call.meant if act.kind == "confirm"]
    if not slots.keys() <= {act.slot for act in acts}:  # An answer.
        for _, slot, value in checks if len(checks) == 1 else ():
            if (
                values := call.directory.values_of(name, slot)
            ) and slot not in call.directory.switches:
                yield Act("affirm" if value in values else "negate")
    elif call.offers.meant:
        yield Act("chosen")
    elif search != call.offers.search:
        # Where one value of each slot was asked for, the venue's description says as much.
        plain = len(search.acts("")) == len(search.wanted) == len(slots)
        if not plain and (search.wanted or search.avoided):
            yield from search.acts("search") or [Act("search")]
