"""Which end of a journey a place is: "from Ely to Leeds", "Ely to Leeds", "not Ely, Leeds"."""

from itertools import pairwise

from dialgym.language.context import Context
from dialgym.language.english import cells, data, everyday_words
from dialgym.language.mentions import BOUNDS, Mention, at, before

_ENDS: dict[str, str] = {
    word: end for end, row in data("english")["ends"].items() for word in cells(row)
}
OF_VERBS = {"leaves": "departure", "arrives": "destination"}
BEFORE_A_PLACE = frozenset(("the", "within", "verb", "idle", "of", "not", "wish", "correction"))
_SAME_END = frozenset(("or", "correction", "no", "negate", "not", "but", "than"))
_NEAR = 4


def place_stations(mentions: list[Mention], context: Context) -> None:
    """Leave each station only the slot that is meant, if the words or the context tell."""
    route = context.lexicon.route
    stations = [p for p, m in enumerate(mentions) if m.kind == "value" and m.slot in route.values()]
    ends = {place: _end_named(mentions, place, context) for place in stations}
    pairs = [*pairwise(stations)]
    for first, second in pairs:
        is_plain = second == first + 2 and ends[first] == ends[second]  # "To travel Ely to Leeds"
        if (is_plain or not ends[first]) and not _shares_an_end(mentions, first, second):
            ends[first] = _opposite(ends[second]) or "departure"
    for place in stations:
        ends[place] = ends[place] or _end_refused(mentions, place, context)
    for first, second in pairs:
        if _shares_an_end(mentions, first, second):
            ends[first], ends[second] = ends[first] or ends[second], ends[second] or ends[first]
        else:
            ends[second] = ends[second] or _opposite(ends[first])
    unsettled = [slot for slot in route.values() if not context.values(slot, "search")]
    open_end = unsettled[0] if len(unsettled) == 1 else context.asked
    open_end = context.asked if context.asked in route.values() else open_end
    for place, end in ends.items():
        _put(mentions[place], route.get(end, "") if end else open_end, context)
    _mark_strange_places(mentions, context)
    if not (stations or any(m.numeral or m.kind in BOUNDS for m in mentions)):
        _answer_which_end(mentions, context)


def _end_named(mentions: list[Mention], place: int, context: Context) -> str:
    """The end that the words before a place name: "from", "arriving in", "the destination is"."""
    for earlier in range(place - 1, max(place - _NEAR, 0) - 1, -1):
        word = mentions[earlier]
        is_change = word.key == "to" and before(mentions, earlier, ("it_is",)).kind in (
            "correction",
            "slot",
        )
        meant = context.lexicon.concepts.get(word.slot, "") if word.kind == "slot" else ""
        if word.key in _ENDS and not (is_change and _is_renaming(mentions, earlier, context)):
            word.kind = "of" if word.kind == "over" else word.kind  # An arrow bounds nothing.
            return _ENDS[word.key]
        if (end := OF_VERBS.get(meant, meant)) in OF_VERBS.values():
            return end
        if word.kind == "am" and mentions[earlier + 1].key in ("in", "at"):
            return "departure"
        if word.kind not in BEFORE_A_PLACE:
            break
    return ""


def _is_renaming(mentions: list[Mention], place: int, context: Context) -> bool:
    """The "to" of "change the departure to Ely" and "change it to Ely" names no end."""
    word = before(mentions, place)
    return word.slot in context.lexicon.route.values() or word.key.startswith("change")


def _shares_an_end(mentions: list[Mention], first: int, second: int) -> bool:
    """Two places are choices for one end, or one corrects the other."""
    is_refused = before(mentions, first, ("idle", "of")).kind == "not"
    return is_refused or any(word.kind in _SAME_END for word in mentions[first:second])


def _end_refused(mentions: list[Mention], place: int, context: Context) -> str:
    """The end at which the system has a place that the caller now turns down."""
    if before(mentions, place).kind not in ("not", "no"):
        return ""
    for end, slot in context.lexicon.route.items():
        if mentions[place].value in context.values(slot, "inform", "search", "confirm"):
            return end
    return ""


def _opposite(end: str) -> str:
    return {"departure": "destination", "destination": "departure"}.get(end, "")


def _put(station: Mention, slot: str, context: Context) -> None:
    if slot in context.lexicon.route.values():
        moved = (meaning._replace(slot=slot) for meaning in station.meanings)
        own = [meaning for meaning in station.meanings if meaning.slot == slot]
        station.meanings = tuple(own or moved)


def _mark_strange_places(mentions: list[Mention], context: Context) -> None:
    """Give "Paris" in "from Paris" its slot, so that the chat says that it knows no such place."""
    route = context.lexicon.route
    for place, mention in enumerate(mentions):
        if mention.kind != "unknown" or mention.key in everyday_words() or mention.slot:
            continue
        is_verb = at(mentions, place - 2).kind == "wish" or at(mentions, place - 1).key == "for"
        end = "" if is_verb else _end_named(mentions, place, context)
        if at(mentions, place + 1).key == "to" and at(mentions, place + 2).slot in route.values():
            end = end or "departure" * (at(mentions, place - 1).kind in ("pause", "place"))
        is_answer = context.asked in route.values() and len(mentions) == 1
        slot = context.asked if is_answer else route.get(end, "")
        if slot and all(other.slot != slot or other.kind != "value" for other in mentions):
            mention.become("unknown", slot)


def _answer_which_end(mentions: list[Mention], context: Context) -> None:
    """A bare "from" answers "from Ely, or to Ely?"."""
    choices = {act.slot: act.value for act in context.acts if act.kind == "select"}
    for place in reversed(range(len(mentions) if len(choices) > 1 else 0)):
        slot = context.lexicon.route.get(_end_named(mentions, place + 1, context), "")
        if slot in choices:
            mentions[place].become("value", slot, choices[slot])
            mentions[place].key = choices[slot]
            return
