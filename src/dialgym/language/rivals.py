"""Two values of one slot in a message: a correction, a list of choices, or a doubt."""

from typing import Literal

from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.mentions import BOUNDS, EXTREMES, FILLING, Mention, after, before

_CORRECTING = ("correction", "no", "negate", "so")
_LISTING = ("or", "also", "lacking")
_SMALL = FILLING | {"no", "not", "subject", "wish"}
_STANDING = ("wish", "free")


def settle_rivals(clauses: list[Clause]) -> dict[Mention, Mention]:
    """Drop what was corrected, and give the pairs of wishes of which only one can be meant."""
    clause_of = {mention: clause for clause in clauses for mention in clause.mentions}
    mentions = [*clause_of]
    _correct_switches(mentions)
    doubts: dict[Mention, Mention] = {}
    by_slot: dict[str, list[Mention]] = {}
    for later in filter(_bears_on_the_search, mentions):
        earlier = by_slot.setdefault(later.slot, [])
        for one in earlier:
            if one.meanings == later.meanings:
                one.stance = "dropped"
        wishes = [one for one in earlier if one.stance in _STANDING]
        place = mentions.index(later) if wishes else 0
        if wishes and _may_correct(mentions, place, wishes[-1]):
            later.stance, doubts[wishes[-1]] = "wish", later
        elif wishes and later.stance in _STANDING:
            rival = wishes[-1]
            joints = [mention.kind for mention in mentions[mentions.index(rival) : place]]
            if "but" in joints and after(mentions, place, ("slot",)).kind == "correction":
                joints.append("correction")  # "Thai, but Greek instead"
            verdict = _compare(rival, later, joints, (clause_of[rival], clause_of[later]))
            for loser in {"later": wishes, "earlier": [later]}.get(verdict, ()):
                loser.stance = "dropped"
            if verdict == "doubt" and rival not in doubts.values():
                doubts[rival] = later
        earlier.append(later)
    return {one: other for one, other in doubts.items() if one.stance == other.stance == "wish"}


def _correct_switches(mentions: list[Mention]) -> None:
    """As in "no wifi, sorry, with wifi"."""
    for place, mention in enumerate(mentions):
        if mention.kind == "correction":
            earlier, later = before(mentions, place, _SMALL), after(mentions, place, _SMALL)
            is_same = earlier.kind == later.kind == "slot" and earlier.slot == later.slot
            if is_same and {earlier.stance, later.stance} == {"wish", "refuse"}:
                earlier.stance = "dropped"


def _bears_on_the_search(mention: Mention) -> bool:
    if mention.kind == "slot":
        return mention.stance == "free"
    is_wish = mention.kind == "value" or (mention.kind in BOUNDS and mention.kind not in EXTREMES)
    return is_wish and mention.stance not in ("check", "aside", "dropped")


def _may_correct(mentions: list[Mention], place: int, earlier: Mention) -> bool:
    """Without its commas, "east, no, west" looks like a refusal of the west."""
    follows = mentions[place - 2] is earlier and mentions[place - 1].key == "no"
    is_bare = after(mentions, place).kind not in ("slot", "place", "or", "idle")
    return follows and is_bare and mentions[place].stance == "refuse" and not _is_vague(earlier)


def _compare(
    earlier: Mention, later: Mention, joints: list[str], clauses: tuple[Clause, Clause]
) -> Literal["earlier", "later", "both", "doubt"]:
    """Which of two wishes stands, given the kinds of word between them."""
    joint = next((kind for kind in reversed(joints) if kind in (*_CORRECTING, *_LISTING)), "")
    if joint in _CORRECTING:
        return "later"
    if "over" in joints:  # "Thai over Greek"
        return "earlier"
    if _is_vague(earlier) or _is_vague(later):
        return "later" if _is_vague(earlier) else "earlier"
    if joint or clauses[1].has("also") or earlier.kind in BOUNDS or later.kind in BOUNDS:
        return "both"
    if clauses[1].has("wish") and not clauses[0].has("wish"):
        return "later"  # "I'm in the north but want to eat in the centre"
    return "both" if "and" in joints or "of" in joints else "doubt"


def _is_vague(mention: Mention) -> bool:
    """As "any price" and "cheaper" are, beside "moderate"."""
    return mention.stance == "free" or mention.value in ("", DONT_CARE)
