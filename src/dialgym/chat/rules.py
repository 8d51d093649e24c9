"""The turns that no policy can take: help, questions about other venues, and clarifications."""

from collections.abc import Sequence

from dialgym.chat.call import Call, is_tied
from dialgym.domain import Act, Hypothesis

_QUESTIONS = ("request", "confirm", "select")
_MOST_OPTIONS, _MOST_NAMES = 8, 4
_UNUSABLE = frozenset(("unknown", "aside", "foreign", "language", "book"))
# Acts that ask nothing of the policy.
_INERT = _UNUSABLE | {"help", "restart", "hello", "thankyou"}


def reply_by_rule(call: Call, heard: Sequence[Hypothesis]) -> tuple[Act, ...]:
    """The system's acts, or none if this turn is the policy's."""
    acts = _about_a_venue(call) or _clarification(call, heard)
    return acts or (_about_the_chat(call) if is_sure(heard) else ())


def is_sure(heard: Sequence[Hypothesis]) -> bool:
    """Whether the best reading of a message is likelier than all the others together."""
    return bool(heard) and heard[0].confidence > 0.5


def is_leaving(call: Call) -> bool:
    kinds = {act.kind for act in call.meant} - {"thankyou"}
    return "bye" in kinds or (kinds == {"negate"} and Act("reqmore") in call.system)


def answer(call: Call, name: str) -> tuple[Act, ...]:
    return Act("offer", "name", name), *call.directory.facts(name, call.asked)


def _about_a_venue(call: Call) -> tuple[Act, ...]:
    names = call.offers.meant
    for kind, slot, value in call.meant:
        if (kind, slot) == ("unknown", "name") and not names:
            return Act("no_such", slot, value), *_follow_up(call)
    if names is None:
        return ()
    if not names:
        return Act("no_earlier"), *_follow_up(call)
    if len(names) > 1:
        listed = names if len(names) <= _MOST_NAMES else [""]
        return tuple(Act("which", "name", name) for name in listed)
    return answer(call, names[0]) if call.asked else call.directory.offer(names[0], call.search)


def _clarification(call: Call, heard: Sequence[Hypothesis]) -> tuple[Act, ...]:
    slots = call.directory.slots
    if call.wishes.beyond:
        kind, slot, value = call.wishes.beyond[0]
        return Act(f"none_{kind}", slot, value), *_follow_up(call)
    if is_tied(heard):
        first, second = (
            [
                act
                for act in one.acts
                if act not in other.acts and act.kind == "inform" and act.slot in slots
            ]
            for one, other in (heard[:2], heard[1::-1])
        )
        if (
            first
            and second
            and (first[0].slot == second[-1].slot or first[0].value == second[-1].value)
        ):
            return first[0]._replace(kind="select"), second[-1]._replace(kind="select")
        if first or second:
            return tuple(act._replace(kind="confirm") for act in first or second)
    for kind, slot, _ in call.meant:
        is_step = kind in ("above", "below") and slot in call.directory.journey_times
        if is_step and slot not in call.search.wanted:  # "Not too early" has nothing to go by.
            return (Act("request", slot),)
        if kind == "options" or (kind == "reqalts" and _is_stuck(call)):
            slot = slot if slot in slots else call.slot_to_change()
            found = call.offers.matches(call.search.without(slot))
            values = call.directory.values_among(found, slot)[:_MOST_OPTIONS]
            return *(Act("options", slot, value) for value in values), Act("request", slot)
        if kind == "unknown" and slot in slots:
            return (Act("request", slot),)
    return ()


def _is_stuck(call: Call) -> bool:
    return not (call.changed or call.directory.matching(call.search))


def _about_the_chat(call: Call) -> tuple[Act, ...]:
    kinds, said = {act.kind for act in call.meant}, {act.kind for act in call.system}
    if kinds - {"thankyou"} == {"affirm"} and "reqmore" in said:
        return (Act("menu"),)
    if kinds == {"repeat"} and "offer" in said:
        return call.system if call.offers.is_acceptable(call.search) else ()
    if not kinds <= (_INERT if "confirm" in said else _INERT | {"affirm", "negate"}):
        return ()
    if "restart" in kinds:
        return Act("restart"), Act("open")
    if "help" in kinds:
        return Act("help"), *_follow_up(call)
    return _follow_up(call) if kinds & _UNUSABLE and said.isdisjoint(_QUESTIONS) else ()


def _follow_up(call: Call) -> tuple[Act, ...]:
    """The question that is still open, if there is one."""
    pending = () if call.changed else tuple(a for a in call.system if a.kind in _QUESTIONS)
    return pending or (Act("prompt" if call.offers.current else "open"),)
