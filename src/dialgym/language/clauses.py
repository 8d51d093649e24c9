"""Cutting a message into clauses, and finding what the caller thinks of each thing in them."""

from dialgym.language.context import Context
from dialgym.language.english import cells, data
from dialgym.language.lexicon import Lexicon
from dialgym.language.mentions import Mention, Stance, at, past
from dialgym.language.quantities import BOUNDS

#: What a stance may be taken on.
TARGETS = frozenset(("value", "noun", "slot", "venue", "earlier", "stranger", *BOUNDS))

_NEGATORS = frozenset(("dont", "cant", "not", "dislike", "except", "no"))
_OPENS: dict[str, Stance] = {
    **dict.fromkeys(_NEGATORS, "refuse"),
    **dict.fromkeys(("any", "dontcare", "optional", "needless"), "free"),
    "lacking": "dropped",
}
_STARTS_A_CLAUSE = frozenset(("subject", "am", "but", "so", "check", "suggest", "exists"))
_ENDS_A_SCOPE = frozenset(("wish", "question", "reqalts", "thankyou", "bye", "back", "restart"))
_FILLING = frozenset(
    ("idle", "degree", "the", "indefinite", "place", "within", "near", "of", "too")
)
_VERBAL = ("dont", "cant", "dontcare")
_TAGS = ("agree", "affirm", "check")
_VENUES = ("venue", "earlier", "stranger")
_LINKS = ("or", "and")
_DIETS = frozenset(cells(data("english")["diets"]))
# How many words may stand between a cue and what it reaches.
_REACH = {"no": 1, "any": 1, "dontcare": 4}
_USUAL_REACH = 7


class Clause:
    """Some mentions between two joints of a message.

    Attributes:
        asks: Whether a question mark ends it.
        checks: Whether it asks about a venue, as "is it cheap" does.
        idle_cues: The negations, and words such as "any", that found nothing to apply to.
    """

    __slots__ = ("asks", "checks", "idle_cues", "kinds", "mentions")

    def __init__(self, mentions: list[Mention], asks: bool = False) -> None:
        self.mentions, self.asks, self.checks = mentions, asks, False
        self.kinds = {mention.kind for mention in mentions}
        self.idle_cues: list[Mention] = []


def split(text: str, mentions: list[Mention]) -> list[Clause]:
    """People leave out punctuation, so a new subject or a word such as "but" also starts one."""
    _join_lists(text, mentions)
    clauses: list[Clause] = []
    current: list[Mention] = []
    valued = False
    for place, mention in enumerate(mentions):
        kind = mention.kind
        fresh = kind in _STARTS_A_CLAUSE or (valued and kind in ("wish", "correction", "question"))
        after_past = valued and at(mentions, place - 1).kind == "past"
        if current and (kind == "pause" or fresh or after_past):
            asks = kind == "pause" and "?" in text[mention.start : mention.end]
            if asks and clauses and all(one.kind in _TAGS for one in current):
                clauses[-1].asks = True  # "It's cheap, right?"
            else:
                clauses.append(Clause(current, asks))
            current, valued = [], False
        if kind != "pause":
            current.append(mention)
            valued |= kind == "value"
    return [*clauses, Clause(current)] if current else clauses


def _join_lists(text: str, mentions: list[Mention]) -> None:
    """The commas of "Indian, Thai or Greek" end no clause. That of "not Indian, Thai" does."""
    for place in reversed(range(1, len(mentions) - 1)):
        mark = mentions[place]
        if mark.kind != "pause" or text[mark.start : mark.end] not in (",", "/"):
            continue
        left, right = mentions[place - 1], past(mentions, place, 1, (*_LINKS, "the"))
        if not _are_alike(left, right):
            continue
        joint = at(mentions, mentions.index(right) + 1)
        continues = joint.kind in _LINKS or (
            joint.kind == "pause" and _are_alike(right, at(mentions, mentions.index(right) + 2))
        )
        earlier = at(mentions, place - 2).kind == "pause" and _are_alike(
            left, at(mentions, place - 3)
        )
        if continues or earlier or mentions[place + 1] is not right or text[mark.start] == "/":
            mark.become("or")


def _are_alike(one: Mention, other: Mention) -> bool:
    same_slot = one.slot == other.slot or one.kind == "slot"
    return one.kind == other.kind and one.kind in TARGETS and same_slot


def take_stances(clauses: list[Clause], lexicon: Lexicon, context: Context) -> None:
    """Set each target's stance: first by the cues that reach it, then by its clause's mood."""
    for number, clause in enumerate(clauses):
        if not clause.kinds.isdisjoint(_OPENS) or "bad" in clause.kinds:
            _reach_forward(clause, lexicon, context)
            topic = clauses[number - 1] if number else None
            clause.idle_cues = [c for c in clause.idle_cues if not _reach_back(c, clause, topic)]
        if clause.mentions[0].kind == "but" and number:
            _except_after_any(clause, clauses[number - 1], context)
        _apply_mood(clause, clauses, lexicon, context)


def _reach_forward(clause: Clause, lexicon: Lexicon, context: Context) -> None:
    mentions = clause.mentions
    cue: Mention | None = None
    last: Mention | None = None  # The latest target of the cue.
    gap = 0
    for place, mention in enumerate(mentions):
        kind = mention.kind
        if kind == "bad":
            clause.idle_cues.append(mention)
        elif kind in _OPENS:
            negated = cue is not None and last is None and cue.kind in ("dont", "cant", "not")
            listing = last is not None and at(mentions, place - 1).kind in _LINKS
            if (negated or listing) and kind in ("any", "no"):  # "I don't want any Indian"
                continue
            if negated and kind == "except":  # "I don't eat anything but Thai"
                clause.idle_cues.pop()
                cue = None
                continue
            cue, last, gap = mention, None, 0
            clause.idle_cues.append(mention)
        elif cue is None:
            continue
        elif kind in TARGETS or kind == "unknown":
            if last is not None and not _continues_list(mentions, place, last):
                cue = cue if kind == "slot" and mention.slot == last.slot else None
            elif _takes(cue, mentions, place, lexicon):
                if last is None and (kind != "unknown" or cue.kind != "dontcare"):
                    clause.idle_cues.remove(cue)
                mention.stance, last = (
                    _stance_under(cue, mention, clause, lexicon, context),
                    mention,
                )
            elif kind == "unknown" and _is_its_verb(cue, mentions, place):
                mention.become("idle")
            elif kind != "unknown" and not _is_generic(mentions, place, lexicon):
                cue = None
        elif last is None:
            gap += kind != "degree"
            own_verb = (
                kind in ("wish", "question") and (gap == 1 or cue.kind in _VERBAL) and gap < 4
            )
            that_one = kind == "place" and at(mentions, place - 1).kind == "that"
            too_far = gap > _REACH.get(cue.kind, _USUAL_REACH) or (cue.kind == "no" and gap)
            if too_far or that_one or (kind in _ENDS_A_SCOPE and not own_verb):
                cue = None


def _continues_list(mentions: list[Mention], place: int, last: Mention) -> bool:
    """ "Not Thai or Indian" refuses both, but "not Thai Indian" is a correction."""
    link = past(mentions, place, -1, (*_FILLING, "any", "no", "that", "it_is", "wish")).kind
    return link == "or" or (link == "and" and _are_alike(last, mentions[place]))


def _is_generic(mentions: list[Mention], place: int, lexicon: Lexicon) -> bool:
    """Whether a word only says what is talked of: "I don't want a hotel in the north"."""
    mention = mentions[place]
    general = mention.kind == "noun" or (
        mention.kind == "slot" and mention.slot not in lexicon.switches
    )
    return general and past(mentions, place, 1, (*_FILLING, "that", "it_is")).kind == "value"


def _takes(cue: Mention, mentions: list[Mention], place: int, lexicon: Lexicon) -> bool:
    mention = mentions[place]
    if cue.kind in ("any", "dontcare"):
        return mention.kind == "slot"
    if mention.kind == "unknown":
        is_verb = _is_its_verb(cue, mentions, place)
        describes = at(mentions, place + 1).kind in ("value", "unknown")
        return cue.kind != "no" and not (is_verb or describes)
    if cue.kind == "no":
        return (
            mention.kind in ("value", "noun", "venue")
            or mention.slot in lexicon.informable
            and mention.kind == "slot"
        )
    return not _is_generic(mentions, place, lexicon)


def _is_its_verb(cue: Mention, mentions: list[Mention], place: int) -> bool:
    """An unknown word between "can't" and a value, such as "abide", says no more than "like"."""
    follows = cue.kind in _VERBAL and past(mentions, place, -1, ("degree",)) is cue
    return follows and past(mentions, place, 1, _FILLING).kind in TARGETS


def _stance_under(
    cue: Mention, mention: Mention, clause: Clause, lexicon: Lexicon, context: Context
) -> Stance:
    stance, disliking = _OPENS[cue.kind], not clause.kinds.isdisjoint(("wish", "that"))
    if cue.kind == "needless" and mention.kind != "slot":
        return "refuse"
    is_property = mention.kind == "slot" and mention.slot not in lexicon.switches
    if is_property and cue.kind in ("dont", "cant", "not", "no") and not disliking:
        # "I don't have a price range", but not "I can't change the area".
        return "free" if cue.kind == "no" or "indefinite" in clause.kinds else "dropped"
    if cue.kind == "no" and mention.kind == "value":
        # "No Thai" may be the answer "no", and then a wish.
        value, slot = mention.meanings[0].value, mention.slot
        if (checked := context.values(slot, "confirm", "select")) and value not in checked:
            cue.become("negate")
            return "wish"
        stated = context.values(slot, "inform", "canthelp", "confirm", "select")
        if (stated or "confirm" in context.kinds) and value not in stated:
            return "doubt" if cue.start == 0 else stance
    return stance


def _reach_back(cue: Mention, clause: Clause, topic: Clause | None) -> bool:
    """As in "Indian is out", "the price doesn't matter" and "Chinese? No thanks"."""
    mentions = clause.mentions[: clause.mentions.index(cue)]
    named = not TARGETS.isdisjoint(mention.kind for mention in mentions)
    if not named and topic and topic.kinds <= TARGETS | _FILLING | {*_LINKS, "suggest"}:
        slots_only = "value" not in topic.kinds and _OPENS.get(cue.kind) == "free"
        if topic.asks or slots_only or (cue.kind == "bad" and not mentions):
            mentions = topic.mentions
    stance, found = _OPENS.get(cue.kind, "refuse"), None
    for mention in reversed(mentions):
        if mention.kind in TARGETS:
            names_its_slot = found and found.kind == "slot" and found.slot == mention.slot
            if found and not (names_its_slot or _are_alike(found, mention)):
                break
            if not _yields_to(cue, mention, mentions is not None and not named):
                break
            mention.stance, found = stance, mention
        elif mention.kind not in ("verb", "degree", "place", "the", *_LINKS) and cue.kind != "bad":
            break
    return found is not None


def _yields_to(cue: Mention, mention: Mention, is_topic: bool) -> bool:
    if mention.stance != "wish" or cue.kind in ("except", "lacking"):
        return False
    takes_values = cue.kind not in ("any", "dontcare", "optional") and (
        cue.kind != "no" or is_topic
    )
    return mention.kind == "slot" or takes_values


def _except_after_any(clause: Clause, before: Clause, context: Context) -> None:
    """ "Any food but Indian" is a refusal, and "any area, but Indian" is a wish."""
    waived = {mention.slot for mention in before.mentions if mention.stance == "free"}
    waived |= {m.slot for m in before.mentions if m.kind == "value" and m.key in _ANYWHERE}
    if any(cue.kind == "any" for cue in before.idle_cues):
        waived.add(context.asked)
    first = past(clause.mentions, 0, 1, _FILLING)
    if first.kind == "value" and first.slot in waived:
        for mention in clause.mentions:
            if mention.kind == "value" and mention.slot == first.slot:
                mention.stance = "refuse"


_ANYWHERE = frozenset(("anywhere", "wherever"))


def _apply_mood(clause: Clause, clauses: list[Clause], lexicon: Lexicon, context: Context) -> None:
    mentions, kinds = clause.mentions, clause.kinds
    opener = past(
        mentions, -1, 1, ("idle", "but", "so", "and", "agree", "no", "negate", "correction")
    )
    states = context.offered and opener.kind == "it_is" and kinds.isdisjoint(("wish", "cant"))
    about_one = states or not kinds.isdisjoint(_VENUES)
    clause.checks = "check" in kinds or (about_one and clause.asks) or _asks_of_a_venue(clause)
    bygone = "past" in kinds and "wish" not in kinds
    for place, mention in enumerate(mentions):
        if mention.kind == "slot" and mention.slot in lexicon.switches:
            if clause.checks or _asks_of_a_switch(clause):
                mention.stance = "check"
            elif states and mention.stance == "refuse":  # "It doesn't have parking"
                mention.stance = "wish"
        elif mention.kind in ("value", "noun") or (mention.kind in BOUNDS and clause.checks):
            if clause.checks:
                mention.stance = "check"
            elif "language" in kinds and mention.stance != "check":
                mention.stance = "dropped"
            elif _is_aside(clause, place):
                mention.stance = "aside"
            elif bygone and not any("again" in other.kinds for other in clauses):
                mention.stance = "refuse"
            elif states and mention.stance in ("wish", "refuse"):
                _remark_on_venue(mention, lexicon, context)


def _asks_of_a_venue(clause: Clause) -> bool:
    """ "Is the first one cheap", "does the hotel have parking"."""
    mentions = clause.mentions
    for place, mention in enumerate(mentions if "verb" in clause.kinds else ()):
        subject = past(mentions, place, 1, ("the", "that"))
        definite = subject.kind == "place" and subject is not at(mentions, place + 1)
        opens = not any(earlier.kind in TARGETS | {"question"} for earlier in mentions[:place])
        if mention.kind == "verb" and opens and (subject.kind in _VENUES or definite):
            return True
    return False


def _asks_of_a_switch(clause: Clause) -> bool:
    """ "Is there parking?" asks about a venue, and "is there one with parking?" for one."""
    questioning = clause.asks or not clause.kinds.isdisjoint(("exists", "suggest", "question"))
    keys = {mention.key for mention in clause.mentions if mention.kind == "place"} - {"there"}
    seeking = keys or not clause.kinds.isdisjoint(
        ("indefinite", "wish", "value", "noun", "reqalts")
    )
    unqualified = all(mention.stance == "wish" for mention in clause.mentions)
    return questioning and not seeking and (unqualified or "any" in clause.kinds)


def _is_aside(clause: Clause, place: int) -> bool:
    """ "My French friend", "I am Italian", "usually I go for Thai"."""
    mentions, mention = clause.mentions, clause.mentions[place]
    if mention.stance != "wish" or mention.meanings[0].value in _DIETS:
        return False
    before, after = at(mentions, place - 1), at(mentions, place + 1)
    of_a_person = before.kind == "am" or (
        before.kind == "verb" and at(mentions, place - 2).kind == "person"
    )
    return after.kind == "person" or of_a_person or "habit" in clause.kinds


def _remark_on_venue(mention: Mention, lexicon: Lexicon, context: Context) -> None:
    """ "That isn't cheap" wants it so, and "that's expensive" wants less. The rest is chat."""
    ranks, (_, slot, value, _) = lexicon.ranks.get(mention.slot, {}), mention.meanings[0]
    too_high = value in ranks and value.isalpha() and ranks[value] == max(ranks.values())
    if mention.stance == "refuse":
        mention.stance = "dropped" if too_high else "wish"
    elif too_high:
        mention.become("below", slot, value)
        mention.key = "too"
    elif value in context.values(slot, "inform"):
        mention.stance = "dropped"
