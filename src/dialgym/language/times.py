"""Talk of times beyond plain bounds: parts of the day, "an hour later", "when does it leave?"."""

from dialgym.domain.acts import DONT_CARE
from dialgym.domain.notation import kind_of
from dialgym.domain.quantities import TIME, amount_of, parts_of
from dialgym.language.context import Context
from dialgym.language.english import cells, data
from dialgym.language.mentions import KIND_OF_RELATION, REACH, Mention, after, at
from dialgym.language.routes import BEFORE_A_PLACE, OF_VERBS

HOUR, DAWN, NOON = 60, 4 * 60, 12 * 60
_MEALS = frozenset(cells(data("english")["vague_times"]))
_PERIODS = {name: cells(row) for name, row in data("english")["periods"]["hours"].items()}


def settle_times(mentions: list[Mention], context: Context) -> None:
    """The last step in reading times, once each has its slot and its kind of bound."""
    _spell_out_periods(mentions, context)
    _add_delays(mentions, context)
    _move_bounds(mentions, context)
    _settle_verbs(mentions, context)
    for place, cue in enumerate(mentions):
        word = at(mentions, place + 1)  # "Before lunch" is quoted as a bound that it cannot use.
        if cue.key in ("before", "after", "by") and cue.kind != "idle" and word.key in _MEALS:
            cue.become("unknown")
            word.become("unknown")


def hour_meant(mentions: list[Mention], place: int, clock: int, context: Context) -> int:
    """Whether "5:30" is in the morning or the afternoon."""
    if clock >= NOON:
        return clock
    near = mentions[max(place - REACH, 0) : place + REACH]
    if periods := [one for one in near if one.kind == "period"]:
        period = min(periods, key=lambda one: abs(one.start - mentions[place].end))
        return clock + NOON * ((amount_of(TIME, _PERIODS[period.value][0]) or 0) >= NOON)
    times = context.lexicon.times
    said = [one.value for one in near if one.kind == "value" and one.slot in times]
    stated = [value for slot in times for value in context.values(slot, "search")]
    for value in (*reversed(said), *stated):
        other = amount_of(TIME, value.rpartition(" ")[2]) or 0
        for meant in clock, clock + NOON:
            if meant >= DAWN and -3 * HOUR <= meant - other <= 6 * HOUR:
                return meant
    is_late_enough = any(context.lexicon.gauges[slot].high > NOON for slot in times)
    return clock + NOON * (clock < 7 * HOUR and is_late_enough)


def _spell_out_periods(mentions: list[Mention], context: Context) -> None:
    """On its own, "in the morning" is two bounds. Beside a time, it only tells which is meant."""
    times = context.lexicon.times
    is_timed = any(one.numeral and one.slot in times for one in mentions)
    for place, mention in reversed([*enumerate(mentions)]):
        if mention.kind != "period":
            continue
        if is_timed:
            mention.become("idle")
            continue
        first, last = _PERIODS[mention.value]
        mention.become("at_least", mention.slot, first)
        mentions.insert(place + 1, mention.echo("at_most", mention.slot, last))


def _add_delays(mentions: list[Mention], context: Context) -> None:
    """The bound in "an hour later" is measured from the time that the system has just given."""
    for place, delay in enumerate(mentions):
        step, numeral = at(mentions, place + 1), delay.numeral
        if not (numeral and numeral.number and step.slot in context.lexicon.times) or step.value:
            continue
        (kind, size), given = kind_of(numeral.unit), context.values(step.slot, "inform")
        if kind == "duration" and step.kind in ("above", "below") and any(given):
            sign = 1 if step.kind == "above" else -1
            time = max(0, (amount_of(TIME, given[0]) or 0) + sign * numeral.number * size)
            value = context.lexicon.gauges[step.slot].write(time)
            step.become("at_least" if sign > 0 else "at_most", step.slot, value)
            delay.become("idle")


def _move_bounds(mentions: list[Mention], context: Context) -> None:
    """After "I meant arriving", the bounds that were taken for the departure are the arrival's."""
    times, old = context.lexicon.times, context.bounded
    named = [mention for mention in mentions if mention.slot in times]
    corrects = any(mention.kind in ("correction", "no") for mention in mentions)
    if not (corrects and old in times and named and all(m.kind == "slot" for m in named)):
        return
    if any(mention.kind in ("when", "question", "check") for mention in mentions):
        return
    if verb := next((mention for mention in named if mention.slot != old), None):
        parts = [part for wish in context.values(old, "search") for part in parts_of(wish)]
        moved = [verb.echo(KIND_OF_RELATION.get(word, "value"), verb.slot, v) for word, v in parts]
        mentions[:] = [verb.echo("value", old, DONT_CARE), *moved]


def _settle_verbs(mentions: list[Mention], context: Context) -> None:
    """In "what leaves from Ely?", "leaves" asks for no time, as it does after "when"."""
    lexicon = context.lexicon
    verbs = [m for m in mentions if m.kind == "slot" and m.slot in lexicon.times]
    asks_when = [m for m in mentions if m.kind == "when"]
    timed = {mention.slot for mention in mentions if mention.numeral}
    for verb in (verb for verb in verbs if verb.slot not in timed):
        following = after(mentions, mentions.index(verb), BEFORE_A_PLACE)
        end = OF_VERBS.get(lexicon.concepts[verb.slot], "")
        if any(m.kind == "where" for m in mentions) and end in lexicon.route:
            verb.become("slot", lexicon.route[end])
        elif following.kind in ("value", "unknown") and following.slot and not asks_when:
            verb.become("idle")
        elif following.value in context.values(following.slot, "inform"):
            following.become("idle")  # "When does it get to Ely?"
    for word in asks_when:
        word.become("question")
        if context.offered and not (verbs or timed):
            mentions.insert(mentions.index(word) + 1, word.echo("slot", lexicon.times[0]))
