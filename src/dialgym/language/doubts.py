"""A value is a wish only if the words around it are understood. Otherwise the chat asks."""

from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.english import everyday_words
from dialgym.language.mentions import BOUNDS, REACH, TARGETS, Mention, after, before
from dialgym.language.negation import NEGATIVE

# What shows that the value after it is asked for.
_ASKING = frozenset(("wish", "suggest", "exists", "choices", "question", "correction", "again"))
_TURNING = frozenset(("wary", "over", "past", "bye", "done", "leave"))
# After these, an unknown word describes what is wanted, as in "a snug place near Jesus Green".
_DESCRIBING = _ASKING | {"indefinite", "within", "near", "the", "any", "hello"}
_PREDICATE = frozenset(("slot", "verb", "degree", "too", "idle"))
_POINTING = frozenset(("that", "it_is", "there", "place"))
_SUBJECTS = frozenset(("subject", "am"))
_SOME = frozenset(("a", "an", "some"))
_APPROVING = _ASKING | {"agree", "affirm", "also", "needed", "more"}


def mark_doubts(clauses: list[Clause], repeats: bool) -> None:
    """Put in doubt each wish that may be a refusal. A message `repeats` if it has "again"."""
    for number, clause in enumerate(clauses):
        wishes = [
            mention
            for mention in clause.mentions
            if mention.kind == "value" and mention.stance == "wish" and mention.value != DONT_CARE
        ]
        if not wishes or (repeats and clause.has("past")):
            continue
        is_search = clause.has(*BOUNDS) or any(wish.slot != wishes[0].slot for wish in wishes)
        turning = _turning_words(clause, is_search)
        is_led = number > 0 and _leads_into(clauses[number - 1], clause)
        is_last = clause is clauses[-1]
        is_disowned = not (is_search or is_last) and _takes_back(clauses[number + 1], clause)
        for wish in wishes:
            if is_led or is_disowned or _is_turned(clause, wish, turning):
                wish.stance = "doubt"


def _turning_words(clause: Clause, is_search: bool) -> list[Mention]:
    """Negations that reached nothing, wary words, and unknown ones that may be verbs.

    In a search such as "cheap Thai byob", an unknown word without a subject is one more wish.
    """
    turning = [cue for cue in clause.loose if cue.kind in NEGATIVE]
    for place, mention in enumerate(clause.mentions):
        if mention.kind in _TURNING:
            turning.append(mention)
        elif mention.kind == "unknown" and not (mention.slot or mention.key in everyday_words()):
            lead = before(clause.mentions, place, ("unknown", "idle", "degree", "and")).kind
            if lead in _SUBJECTS or not (is_search or lead in _DESCRIBING):
                turning.append(mention)
    return turning


def _is_turned(clause: Clause, wish: Mention, turning: list[Mention]) -> bool:
    """The nearest telling word before it decides: "we abhor Thai", "we want Thai".

    With none, any turning word does, or a verdict that is not known to approve: "Thai is useless".
    """
    mentions, place = clause.mentions, clause.mentions.index(wish)
    is_negated = any(cue in turning and cue.start < wish.start for cue in clause.loose)
    for earlier in reversed(range(max(place - REACH, 0), place)):
        mention, is_beside = mentions[earlier], earlier == place - 1
        if mention in turning:  # Between two values, "over" only ranks them.
            return mention.kind != "over" or not any(map(wish.is_like, mentions[:earlier]))
        if mention.key == "like" and before(mentions, earlier, ("slot", "idle")).stance == "refuse":
            return True  # "No hot food like Thai"
        asks = mention.kind in _ASKING or (is_beside and mention.key in _SOME)  # "Murder a curry"
        is_apart = mention.kind == "value" and not (is_beside or mention.is_like(wish))
        if is_apart or (asks and not is_negated):
            predicate = after(mentions, place, _PREDICATE)  # "I want Thai banned"
            return predicate in turning and predicate.kind in ("wary", "past", *NEGATIVE)
    is_cut_short = mentions[-1].kind in ("verb", "indefinite")  # By "must", in "Thai is a must".
    is_judged = after(mentions, place, ("slot",)).kind == "verb" and not is_cut_short
    return bool(turning) or (is_judged and not clause.has(*_APPROVING))


def _leads_into(previous: Clause, clause: Clause) -> bool:
    """As in "no way I want Thai" and "we had Greek on Monday and Thai", with no pause between."""
    opener = clause.mentions[0].kind
    if clause.follows_a_pause:
        return False
    if opener == "and":
        return not clause.has(*_ASKING, "agree")
    return opener in _SUBJECTS and not previous.has(*_POINTING) and _disowns(previous)


def _takes_back(following: Clause, clause: Clause) -> bool:
    """As in "Thai. Never again!" and "I like Thai, but we had it yesterday"."""
    if following.mentions[0].kind == "but":
        return _disowns(following) or (following.has("past", "had") and not following.has(*TARGETS))
    return not clause.has(*_ASKING) and _disowns(following)


def _disowns(clause: Clause) -> bool:
    """Whether a clause is against something that it does not name."""
    against = clause.has("wary") or any(cue.kind in (*NEGATIVE, "lacking") for cue in clause.loose)
    return against and not clause.has(*TARGETS)
