"""One text, taken apart: its mentions, their clauses, and the caller's stance on each."""

from dialgym.language.amounts import place_amounts
from dialgym.language.clauses import split
from dialgym.language.comparisons import find_comparisons
from dialgym.language.context import Context
from dialgym.language.doubts import mark_doubts
from dialgym.language.english import everyday_words, idle_words
from dialgym.language.mentions import BOUNDS, Mention
from dialgym.language.moods import apply_mood
from dialgym.language.negation import apply_negations
from dialgym.language.references import find_references
from dialgym.language.rivals import settle_rivals
from dialgym.language.routes import place_stations
from dialgym.language.times import settle_times
from dialgym.language.values import place_values

_VALUES = frozenset(("value", "excess", *BOUNDS))
_FEWEST_FOREIGN, _LONGEST_QUOTE = 3, 40


class Message:
    """A text, read in the light of the system's last turn.

    Attributes:
        is_foreign: Whether most of its words are no English that the lexicon knows.
        rivals: Pairs of wishes of which only one can be meant.
        valued: The slots for which it has a value.
    """

    def __init__(self, text: str, context: Context) -> None:
        self.text, self.context = text, context
        self.mentions = mentions = context.lexicon.find(text)
        self.is_foreign = not context.spoken and _is_foreign(mentions)
        if context.lexicon.route:
            place_stations(mentions, context)
        if context.lexicon.gauges:
            place_amounts(mentions, context)
        place_values(mentions, context)
        find_comparisons(mentions, context)
        if context.lexicon.times:
            settle_times(mentions, context)
        find_references(text, mentions, context)
        self.kinds = {mention.kind for mention in mentions}
        self.clauses = split(text, mentions)
        for previous, clause in zip([None, *self.clauses], self.clauses, strict=False):
            apply_negations(clause, previous, context)
            apply_mood(clause, context, self.kinds)
        if not context.spoken:
            mark_doubts(self.clauses, self.has("again", "same"))
        self.rivals = settle_rivals(self.clauses)
        self.valued = {m.slot for m in mentions if m.kind in _VALUES and m.stance != "dropped"}

    def has(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    def quote(self, first: Mention, last: Mention) -> str:
        quoted = " ".join(self.text[first.start : last.end].split())
        return quoted if len(quoted) <= _LONGEST_QUOTE else f"{quoted[:_LONGEST_QUOTE]}…"


def _is_foreign(mentions: list[Mention]) -> bool:
    strange = sum(m.kind == "unknown" and m.key not in everyday_words() for m in mentions)
    if strange < _FEWEST_FOREIGN:
        return False
    known = (m for m in mentions if m.kind not in ("unknown", "pause") and m.confidence == 1)
    return strange >= sum(m.kind != "idle" or m.key in idle_words() for m in known)
