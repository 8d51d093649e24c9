"""Which slot a time or a number is meant for, and what it comes to there."""

from collections.abc import Iterator
from itertools import pairwise

from dialgym.domain.notation import CURRENCIES, DAY, kind_of
from dialgym.domain.quantities import TIME
from dialgym.language.comparisons import is_link, relation_at
from dialgym.language.context import Context
from dialgym.language.english import cells, data
from dialgym.language.gauges import Gauge
from dialgym.language.mentions import BOUNDS, REACH, Mention, Numeral, after, at, before
from dialgym.language.times import DAWN, HOUR, NOON, hour_meant
from dialgym.language.values import is_pronoun

_DEADLINES = frozenset(cells(data("english")["deadlines"]))
_OF_TIME = frozenset(cells(data("english")["of_time"]))
_TO_A_PARTNER = frozenset(
    ("pause", "correction", "no", "not", "or", "and", "but", "subject", "over", "under", "least")
) | {"most", "of", "idle"}
_TO_ITS_SLOT = frozenset(("or_more", "or_less", "or", "and", "of", "number"))
_SLIGHT = frozenset(("pause", "idle", "no", "negate", "agree", "affirm", "subject", "then", "the"))
_AMENDING = _SLIGHT | {"correction", "suggest", "wish", "not", "number", "thankyou"}
_BEFORE_ONE = frozenset(("at", "for", "leaveat", "arriveby"))
_NEAR = 4


def place_amounts(mentions: list[Mention], context: Context) -> None:
    """Make each amount a value of its slot, and give words such as "later" theirs."""
    gauges, claimed = context.lexicon.gauges, set[Mention]()
    _share_marks(mentions)
    for place, mention in enumerate(mentions):
        if _is_an_amount(mentions, place, context):
            readings = {
                slot: value
                for slot, gauge in gauges.items()
                if not (gauge.scale == TIME and _is_a_count(mentions, place, context))
                and (value := _read(mentions, place, gauge, context))
            }
        elif mention.slot in gauges and mention.kind not in ("slot", "spending"):
            meant = {one.slot: one.value for one in mention.meanings}
            readings = {slot: meant[slot] for slot in gauges if slot in meant}
        else:
            continue
        named = [one for one in _named(mentions, place, claimed, context) if one[0] in readings]
        named.sort(key=lambda one: not gauges[one[0]].is_plausible(readings[one[0]]))
        claimed.update(word for _, word in named[:1])
        slots = (*(slot for slot, _ in named), *_implied(mentions, place, readings, context))
        if slot := next((slot for slot in slots if slot in readings), ""):
            mention.become("value" if mention.numeral else mention.kind, slot, readings[slot])
        elif mention.numeral and mention.numeral.unit:
            mention.become("unknown", context.lexicon.details.get(_measured(mention.numeral), ""))
    for word in claimed:
        if word.kind == "spending":
            word.kind = "slot"


def _is_an_amount(mentions: list[Mention], place: int, context: Context) -> bool:
    """Not so the 2 of "2 people", nor the "one" of "one moment" and "one that leaves at 9"."""
    mention, following = mentions[place], at(mentions, place + 1)
    if not mention.numeral or following.kind == "unit":
        return False
    if not is_pronoun(mention) or relation_at(mentions, place)[0]:
        return True
    if following.kind == "slot" and following.slot not in context.lexicon.times:
        return True
    is_last = following.kind in ("pause", "thankyou") or following.key == "please"
    return is_last and (not place or at(mentions, place - 1).key in _BEFORE_ONE)


def _share_marks(mentions: list[Mention]) -> None:
    """In "500 to 700 pounds" and "7 or 8pm", what follows the second is said of the first too."""
    amounts = [place for place, mention in enumerate(mentions) if mention.numeral]
    for first, second in pairwise(amounts):
        one, other = mentions[first].numeral, mentions[second].numeral
        if not (one and other and is_link(mentions, first, second)) or one.is_marked:
            continue
        if other.unit and one.number is not None:
            mentions[first].numeral = Numeral(one.number, other.unit, None)
        elif other.is_settled and one.clock is not None and other.clock is not None:
            clock = one.clock + NOON * (one.clock + NOON <= other.clock)
            mentions[first].numeral = Numeral(None, "", clock, is_settled=True)


def _is_a_count(mentions: list[Mention], place: int, context: Context) -> bool:
    """As in "at 9 for 2", "with 2 bikes" and "under 200", which are no times."""
    numeral, lead = mentions[place].numeral, at(mentions, place - 1)
    if not numeral or numeral.is_marked or lead.key == "at":
        return False
    if (relation := relation_at(mentions, place))[0]:
        return relation[1].kind in ("under", "over") and relation[1].key not in _OF_TIME
    is_party = lead.key == "for" and context.asked not in context.lexicon.times
    return is_party or at(mentions, place + 1).kind in ("unknown", "person")


def _read(mentions: list[Mention], place: int, gauge: Gauge, context: Context) -> str:
    """An amount as a value of one gauge, or "" if it cannot be one."""
    numeral = mentions[place].numeral
    assert numeral
    if gauge.scale == TIME:
        if numeral.clock is None:
            return ""
        clock = (
            numeral.clock
            if numeral.is_settled
            else hour_meant(mentions, place, numeral.clock, context)
        )
        is_after_midnight = clock < min(gauge.low, DAWN, gauge.high + 2 * HOUR - DAY)
        return gauge.write(clock + DAY * is_after_midnight)
    if numeral.number is None:
        return ""
    if not numeral.unit:
        return gauge.write(numeral.number)
    (kind, size), (own_kind, own_size) = kind_of(numeral.unit), kind_of(gauge.unit)
    if not gauge.unit:  # Its name must tell what it measures, and its amounts in what.
        if _measured(numeral) != gauge.concept:
            return ""
        is_same = gauge.is_plausible(gauge.write(numeral.number))
        own_kind, own_size = kind, size if is_same else 1
    return gauge.write(numeral.number * size / own_size) if kind == own_kind else ""


def _measured(numeral: Numeral) -> str:
    """The kind of slot that an amount's unit suits."""
    kind = kind_of(numeral.unit)[0]
    return "price range" if kind in CURRENCIES else kind


def _named(
    mentions: list[Mention], place: int, claimed: set[Mention], context: Context
) -> Iterator[tuple[str, Mention]]:
    """The slots that words near an amount name, each with its word, the likeliest first."""
    lexicon, mention = context.lexicon, mentions[place]
    is_deadline = _is_deadline(mentions, place)
    later = after(mentions, place, _TO_ITS_SLOT)
    if mention.numeral and later is at(mentions, place + 1) and later.slot not in lexicon.times:
        is_taken = before(mentions, place).kind == "slot" and mentions[place - 1] not in claimed
        yield from [(later.slot, later)] if later.kind == "slot" and not is_taken else []
    is_near = True
    for distance, word in enumerate(reversed(mentions[max(0, place - REACH) : place])):
        is_near &= distance < _NEAR
        if word.kind in ("slot", "spending", "below", "above"):
            # A verb of leaving or arriving reaches over the stations and the day.
            slot = lexicon.time_at.get(word.slot, word.slot) if is_near else word.slot
            if (is_near and word not in claimed) or slot in lexicon.times:
                yield slot, word
                break
        elif word.kind == "value" and word.slot in lexicon.time_at:
            goal = lexicon.concepts[word.slot] == "destination"
            if goal and is_near and before(mentions, place - distance - 1).key == "in":
                yield lexicon.time_at[word.slot], word  # "A meeting in Ely at 10"
            if (goal and is_deadline) or (not goal and _arrives_before(mentions, word, context)):
                break
        is_near &= word.kind not in ("slot", "value", "pause")
    if later.kind == "slot":
        yield lexicon.time_at.get(later.slot, later.slot), later


def _arrives_before(mentions: list[Mention], station: Mention, context: Context) -> bool:
    """In "get to Ely from Leeds after 9", the time is no longer that of getting there."""
    verb = before(mentions, mentions.index(station), _SLIGHT | {"value", "of", "within"})
    return context.lexicon.concepts.get(verb.slot) == "arrives"


def _is_deadline(mentions: list[Mention], place: int) -> bool:
    return relation_at(mentions, place)[1].key in _DEADLINES


def _implied(
    mentions: list[Mention], place: int, readings: dict[str, str], context: Context
) -> Iterator[str]:
    """The slots that an amount may be meant for, though no word names them."""
    mention, gauges = mentions[place], context.lexicon.gauges
    kind, cue = relation_at(mentions, place)
    is_marked = not mention.numeral or mention.numeral.is_marked
    is_counting = at(mentions, place + 1).kind == "unknown"
    if not is_marked and is_counting:
        return
    likely = [slot for slot, value in readings.items() if gauges[slot].is_plausible(value)]
    is_timed = cue.key == "at" or after(mentions, place, ("within", "the")).kind == "period"
    timely = [s for s in likely if gauges[s].scale == TIME or gauges[s].concept == "year"]
    partner = before(mentions, place, _TO_A_PARTNER | {"slot"})
    suiting = timely if cue.key in _OF_TIME else likely  # "Under £30, after 6"
    if partner.numeral and partner.slot in suiting and cue.key != "by":
        yield partner.slot  # "3 stars, sorry 4"
    if context.asked in likely or not likely:
        yield context.asked
    if cue.key == "for" and not is_marked:
        yield from (slot for slot in likely if gauges[slot].concept == "people")
    is_bare = all(other.kind in _AMENDING or other.numeral for other in mentions)
    if not (is_marked or kind or is_timed or (is_bare and context.bounded)):
        return
    if (is_timed or cue.key in _OF_TIME) and not is_marked:
        likely = timely
    elif kind and cue.key not in _DEADLINES and not is_marked:  # "Up to 200" is likelier a price.
        likely.sort(key=lambda slot: gauges[slot].scale == TIME)
    for slot in likely:
        is_ceiling = kind in ("below", "at_most")
        agrees = kind not in BOUNDS or is_ceiling == (gauges[slot].usual == "at_most")
        if slot == context.bounded and agrees:
            yield slot
    if cue.key in _DEADLINES:
        yield from (slot for slot in likely if gauges[slot].concept == "arrives")
    yield from likely or (readings if is_marked else ())
