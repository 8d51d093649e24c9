"""Two values of one slot in a message: a correction, a list of choices, or a doubt."""

from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.mentions import Mention
from dialgym.language.quantities import BOUNDS

_CORRECTING = ("correction", "no", "negate")
_LISTING = ("or", "also")


def settle_rivals(clauses: list[Clause]) -> list[tuple[Mention, Mention]]:
    """Drop what was corrected, and give the pairs of wishes of which only one can be meant."""
    mentions = [mention for clause in clauses for mention in clause.mentions]
    clause_of = {mention: clause for clause in clauses for mention in clause.mentions}
    standing: dict[str, list[Mention]] = {}
    doubts = []
    for place, later in enumerate(mentions):
        if not _says_something(later):
            continue
        earlier = standing.setdefault(later.slot, [])
        for one in earlier:
            if one.meanings == later.meanings and one.stance != "dropped":
                one.stance = "dropped"
        wishes = [one for one in earlier if one.stance in ("wish", "free")]
        if wishes and later.stance in ("wish", "free"):
            joints = [m.kind for m in mentions[mentions.index(wishes[-1]) + 1 : place]]
            verdict = _compare(wishes[-1], later, joints, clause_of)
            for loser in {"later": wishes, "earlier": [later]}.get(verdict, ()):
                loser.stance = "dropped"
            if verdict == "doubt":
                doubts.append((wishes[-1], later))
        earlier.append(later)
    return [pair for pair in doubts if "dropped" not in (pair[0].stance, pair[1].stance)]


def _says_something(mention: Mention) -> bool:
    if mention.stance in ("check", "aside", "dropped"):
        return False
    waives = mention.kind == "slot" and mention.stance == "free"
    return mention.kind == "value" or mention.kind in BOUNDS or waives


def _compare(
    earlier: Mention, later: Mention, joints: list[str], clause_of: dict[Mention, Clause]
) -> str:
    """Which of two wishes stands: the "earlier", the "later", "both", or there is "doubt"."""
    last = next((kind for kind in reversed(joints) if kind in (*_CORRECTING, *_LISTING)), "")
    if last in _CORRECTING:
        return "later"
    if _is_free(earlier) != _is_free(later):
        return "later" if _is_free(earlier) else "earlier"
    if (earlier.kind == "value") != (later.kind == "value") and not _has_value(earlier, later):
        return "earlier" if earlier.kind == "value" else "later"  # "Something cheaper, so moderate"
    first, second = clause_of[earlier].kinds, clause_of[later].kinds
    if last or "also" in second or earlier.kind in BOUNDS or later.kind in BOUNDS:
        return "both"
    if ("wish" in first) != ("wish" in second):
        return "later" if "wish" in second or "but" in second else "earlier"
    return "both" if "and" in joints or "of" in joints or _is_free(later) else "doubt"


def _has_value(*mentions: Mention) -> bool:
    return all(mention.meanings[0].value for mention in mentions)


def _is_free(mention: Mention) -> bool:
    return mention.stance == "free" or mention.meanings[0].value == DONT_CARE
