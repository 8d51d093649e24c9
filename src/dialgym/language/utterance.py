"""From one text to the acts that each of its mentions may stand for."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from dialgym.domain import Act
from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import TARGETS, Clause, split, take_stances
from dialgym.language.context import Context
from dialgym.language.english import everyday_words, idle_words
from dialgym.language.lexicon import Lexicon
from dialgym.language.mentions import Mention, at, past
from dialgym.language.quantities import BOUNDS, find_bounds, place_values
from dialgym.language.references import PREVIOUS, find_references
from dialgym.language.rivals import settle_rivals

#: What a mention may stand for: several acts at once, or none, with the probability of each.
Choice: TypeAlias = Sequence[tuple[tuple[Act, ...], float]]

_PLAIN_CUES = frozenset(("hello", "thankyou", "reqalts", "restart", "help", "book", "details"))
_COURTESIES = frozenset(("hello", "thankyou", "bye", "salute", "done"))
_WANTS_MORE = TARGETS | {
    "reqalts",
    "restart",
    "help",
    "repeat",
    "back",
    "question",
    "check",
    "book",
}
_PARTING = frozenset((*_COURTESIES, "leave", "no", "negate", "affirm", "agree", "pause", "subject"))
_ANSWERS = frozenset(("affirm", "agree", "negate", "no"))
_PRONOUNS = frozenset(("that", "it_is", "place"))
_AGREEING = frozenset(("agree", "idle", "pause", "it_is", "that", "degree"))
_LISTING = frozenset(
    (
        "slot",
        "idle",
        "and",
        "or",
        "also",
        "the",
        "of",
        "it_is",
        "place",
        "agree",
        "affirm",
        "thankyou",
        "verb",
        "subject",
        "so",
        "within",
        "that",
        "correction",
    )
)
_NO_HELP = frozenset(("value", "slot", "noun", "place", "thankyou", "bye", "done", "agree"))
_BARE = frozenset(("any", "dontcare", "idle", "subject", "am", "it_is", "verb", "agree", "degree"))
_FEWEST_FOREIGN = 3
_LONGEST_QUOTE = 40


class Utterance:
    """A text, read in the light of the system's last turn."""

    def __init__(self, text: str, lexicon: Lexicon, context: Context) -> None:
        self._text, self._lexicon, self._context = text, lexicon, context
        self._mentions = mentions = lexicon.find(text)
        self._foreign = not context.spoken and _is_foreign(mentions)
        place_values(mentions, lexicon, context)
        find_bounds(mentions, lexicon)
        find_references(text, mentions, lexicon, context)
        _settle_manners(mentions, context)
        self._clauses = split(text, mentions)
        take_stances(self._clauses, lexicon, context)
        self._doubts = dict(settle_rivals(self._clauses))
        self._kinds = {mention.kind for mention in mentions}
        self._valued = {
            mention.slot
            for mention in mentions
            if (mention.kind == "value" or mention.kind in BOUNDS) and mention.stance != "dropped"
        }

    def choices(self) -> list[Choice]:
        if self._foreign:
            return [[((Act("foreign"),), 1.0)]]
        choices: list[Choice] = []
        for clause in self._clauses:
            for place, mention in enumerate(clause.mentions):
                if mention.kind == "idle" or mention.stance == "dropped":
                    continue
                if options := [*self._options(clause, place)]:
                    doubt = 1 - sum(probability for _, probability in options)
                    choices.append([*options, ((), doubt)] if doubt > 1e-9 else options)
        # Whoever rejects a venue's food, and names no other, wants another venue.
        kinds = {act.kind for choice in choices for act in choice[0][0]}
        if "deny" in kinds and kinds.isdisjoint(("inform", *BOUNDS)) and self._context.offered:
            choices.append([((Act("reqalts"),), 1.0)])
        return choices

    def _options(self, clause: Clause, place: int) -> Iterator[tuple[tuple[Act, ...], float]]:
        mention = clause.mentions[place]
        if mention.kind != "value":
            if acts := tuple(self._acts(clause, place)):
                yield acts, mention.confidence
        elif mention not in self._doubts.values():
            rivals = (mention, self._doubts[mention]) if mention in self._doubts else (mention,)
            readings = [reading for rival in rivals for reading in self._readings(rival)]
            for acts, confidence in readings:
                yield acts, confidence / len(readings)

    def _readings(self, mention: Mention) -> Iterator[tuple[tuple[Act, ...], float]]:
        """A value in each slot that it may belong to."""
        if mention.stance == "aside":
            yield (Act("unknown", "", self._quote(mention, mention)),), 1.0
            return
        kinds = {"refuse": ("deny",), "check": ("confirm",), "doubt": ("inform", "deny")}
        for slot in dict.fromkeys(meaning.slot for meaning in mention.meanings):
            meanings = [meaning for meaning in mention.meanings if meaning.slot == slot]
            confidence = mention.confidence * meanings[0].confidence
            if mention.stance == "free" or meanings[0].value == DONT_CARE:
                if mention.stance not in ("refuse", "check"):
                    yield (Act("inform", slot, DONT_CARE),), confidence
                continue
            for kind in kinds.get(mention.stance, ("inform",)):
                acts = tuple(Act(kind, slot, meaning.value) for meaning in meanings)
                answers = mention.stance == "doubt" and kind == "inform"
                yield (Act("negate"), *acts) if answers else acts, confidence

    def _acts(self, clause: Clause, place: int) -> Iterator[Act]:
        mention = clause.mentions[place]
        kind, refused = mention.kind, mention.stance == "refuse"
        if kind == "slot":
            yield from self._slot_acts(clause, place)
        elif kind in BOUNDS:
            yield from self._bound_acts(clause, mention)
        elif kind == "noun":
            _, slot, value, _ = mention.meanings[0]
            if mention.stance == "free":
                yield Act("inform", slot, DONT_CARE)
            elif mention.stance in ("wish", "refuse", "check"):
                kinds = {"wish": "prefer", "refuse": "deny", "check": "confirm"}
                yield Act(kinds[mention.stance], slot, value)
        elif kind == "venue":
            refused |= "past" in clause.kinds and "again" not in self._kinds and not clause.checks
            only = "inform" if len(mention.meanings) == 1 else "refer"
            yield from (Act("deny" if refused else only, "name", m.value) for m in mention.meanings)
        elif kind == "earlier":
            yield Act("reject" if refused else "refer", "", mention.meanings[0].value)
        elif kind == "stranger":
            yield Act("unknown", "" if refused else "name", self._quote(mention, mention))
        elif kind in ("unknown", "number"):
            yield from self._unknown_acts(clause, place)
        elif mention in clause.idle_cues:
            yield from self._idle_cue_acts(clause, place)
        elif kind in _ANSWERS:
            yield from () if kind == "no" else self._answer_acts(clause, place)
        elif act := self._cue_act(clause, place):
            yield act

    def _slot_acts(self, clause: Clause, place: int) -> Iterator[Act]:
        mention, context = clause.mentions[place], self._context
        slot, stance, kinds = mention.slot, mention.stance, clause.kinds
        if stance == "free" and slot in self._lexicon.informable:
            yield Act("inform", slot, DONT_CARE)
        elif slot in self._lexicon.switches:
            if stance == "check":
                yield Act("request", slot)
            elif slot not in self._valued:
                yield self._switch(slot, refused=stance == "refuse")
        elif slot == "name":
            if context.offered and self._kinds.isdisjoint(("stranger", "venue", "value", "wish")):
                yield Act("repeat")
        elif slot not in self._lexicon.informable:
            if stance == "wish" or (mention.kind == "slot" and "any" in kinds):
                yield Act("request", slot)
        elif slot in self._valued or at(clause.mentions, place - 1).kind == "unknown":
            return
        elif stance == "refuse" or past(clause.mentions, place, -1, ("idle",)).kind == "reqalts":
            # "I don't like the area" and "a different cuisine" refuse what the venue has.
            if "question" in kinds and mention.stance == "wish" and "wish" not in kinds:
                yield Act("options", slot)
            elif context.offered:
                yield Act("reject", slot)
        elif "question" in kinds and not kinds.isdisjoint(("choices", "exists")):
            yield Act("options", slot)
        elif not kinds.isdisjoint(("wish", "suggest", "indefinite")) and not clause.checks:
            lead = past(clause.mentions, place, -1, ("and", "slot", "idle")).kind
            if context.offered and ("question" in kinds or lead in ("the", "it_is")):
                yield Act("request", slot)
        elif (
            "question" in kinds
            or clause.checks
            or clause.asks
            or (context.offered and kinds <= _LISTING)
        ):
            yield Act("request", slot)

    def _switch(self, slot: str, refused: bool) -> Act:
        """A wish for what no venue can be, such as no parking where all have it, is no wish."""
        truths = self._lexicon.switches[slot]
        return Act(
            "inform", slot, truths.get("no", DONT_CARE) if refused else truths.get("yes", "yes")
        )

    def _bound_acts(self, clause: Clause, mention: Mention) -> Iterator[Act]:
        kind, slot, value, _ = mention.meanings[0]
        if mention.stance == "check":
            yield Act("request", slot)
        elif mention.stance == "free":
            yield Act("inform", slot, DONT_CARE)
        elif mention.key == "too":
            yield Act("deny", slot, value)
            if mention.stance != "refuse":
                yield Act(kind, slot)
        elif not (value or self._context.searched or mention.key == "less") and kind == "below":
            ranks = self._lexicon.ranks[slot]  # With nothing to compare with, "cheaper" is cheap.
            yield Act("inform", slot, min(ranks, key=ranks.__getitem__))
        else:
            negated = mention.stance == "refuse" and not clause.asks
            yield Act(BOUNDS[kind] if negated else kind, slot, value)

    def _unknown_acts(self, clause: Clause, place: int) -> Iterator[Act]:
        """A run of words that mean nothing here, unless they are only chat."""
        mentions, end = clause.mentions, place + 1
        if self._context.spoken or at(mentions, place - 1).kind in ("unknown", "number"):
            return
        chatting = not clause.kinds.isdisjoint(_COURTESIES) and clause.kinds.isdisjoint(
            (*_WANTS_MORE, "wish")
        )
        if chatting or not clause.kinds.isdisjoint(("past", "habit", "language", "book")):
            return
        while at(mentions, end).kind in ("unknown", "number"):
            end += 1
        after = at(mentions, end)
        open_slot = after.slot in self._lexicon.informable - self._valued - {
            *self._lexicon.switches
        }
        of_slot = after.kind == "slot" and open_slot and mentions[end - 1].stance == "wish"
        slot = after.slot if of_slot and not clause.checks else ""
        if after.kind == "slot" and after.slot not in self._lexicon.informable:
            return  # "The full address"
        if after.kind != "slot" or after.slot not in self._lexicon.switches:
            yield Act("unknown", slot, self._quote(mentions[place], mentions[end - 1]))

    def _quote(self, first: Mention, last: Mention) -> str:
        quoted = " ".join(self._text[first.start : last.end].split())
        return quoted if len(quoted) <= _LONGEST_QUOTE else f"{quoted[:_LONGEST_QUOTE]}…"

    def _idle_cue_acts(self, clause: Clause, place: int) -> Iterator[Act]:
        """What "any", "no" or "I hate it" is about, when it names nothing."""
        kind, context = clause.mentions[place].kind, self._context
        if kind == "no":
            yield from self._answer_acts(clause, place)
        elif kind in ("any", "dontcare", "needless"):
            qualifies = kind == "any" and past(clause.mentions, place, 1, ("idle",)).kind in TARGETS
            if context.asked and context.asked not in self._valued and not qualifies:
                yield Act("inform", context.asked, DONT_CARE)
            elif not context.asked and kind != "needless" and clause.kinds <= _BARE:
                yield Act("inform", "", DONT_CARE)
        elif kind in ("dont", "cant", "not", "dislike", "bad"):
            later = {mention.kind for mention in clause.mentions[place:]}
            turns_down = kind in ("dislike", "bad") or not later.isdisjoint((*_PRONOUNS, "wish"))
            if not later.isdisjoint(("bye", "done", "reqalts")):
                return
            if turns_down and "confirm" not in context.kinds and "hello" not in context.kinds:
                yield Act("reject")
            elif (turns_down or place == 0) and "hello" not in context.kinds:
                yield from self._answer_acts(clause, place)

    def _answer_acts(self, clause: Clause, place: int) -> Iterator[Act]:
        kind, context = clause.mentions[place].kind, self._context
        switches, refused = self._lexicon.switches, kind not in ("affirm", "agree")
        if at(clause.mentions, place - 1).slot in switches:
            return
        if context.asked in switches and not context.kinds.isdisjoint(("request", "select")):
            if not any(mention.slot == context.asked for mention in self._mentions):
                yield self._switch(context.asked, refused)
        elif kind != "agree":
            yield Act("negate" if refused else "affirm")
        elif "confirm" in context.kinds:
            if self._kinds.isdisjoint(("negate", "no", "not", "dont", "value")):
                yield Act("affirm")
        elif context.searched and not context.spoken and self._kinds <= _AGREEING:
            yield Act("affirm")

    def _cue_act(self, clause: Clause, place: int) -> Act | None:
        mention = clause.mentions[place]
        kind = mention.kind
        if kind in _PLAIN_CUES:
            return Act(kind)
        if kind in ("bye", "salute", "done", "leave"):
            greets = kind == "salute" and "hello" in self._context.kinds
            return Act("hello") if greets else Act("bye") if self._leaves(clause, place) else None
        if kind == "repeat":
            return Act(kind) if self._kinds.isdisjoint(("value", "slot", "noun")) else None
        if kind == "language":
            return Act("help" if "person" in clause.kinds else kind)
        if kind == "suggest":
            waives = any(other.stance == "free" for other in self._mentions)
            return Act("reqalts") if self._valued or waives else None
        if kind == "back":
            named = not self._kinds.isdisjoint(("earlier", "venue", "stranger"))
            return None if named else Act("refer", "", "" if self._valued else PREVIOUS)
        if kind == "where":
            subject = past(clause.mentions, place, 1, ("the", "that", "verb"))
            about_one = subject.kind in ("venue", "earlier", "stranger", "place") or (
                mention is self._clauses[-1].mentions[-1]
                and self._context.offered
                and not self._context.spoken
            )
            return (
                Act("request", self._lexicon.address)
                if about_one and self._lexicon.address
                else None
            )
        if kind == "place" and mention.key == "1" and self._context.offered:
            definite = past(clause.mentions, place, -1, ("value",)).kind in ("the", "that")
            values = [other for other in clause.mentions if other.kind == "value"]
            if definite and values and all(value.stance == "wish" for value in values):
                return Act("refer")  # "The Thai one"
        return None

    def _leaves(self, clause: Clause, place: int) -> bool:
        mention = clause.mentions[place]
        if any(
            cue.start < mention.start and cue.kind in ("dont", "not") for cue in clause.idle_cues
        ):
            return False
        if mention.kind == "leave":
            return self._kinds <= _PARTING | {"wish"}
        if mention.kind == "done":
            return self._kinds.isdisjoint(_WANTS_MORE) and "?" not in self._text
        later = () if self._context.spoken else self._mentions[self._mentions.index(mention) :]
        return _WANTS_MORE.isdisjoint(other.kind for other in later) and not clause.asks


def _settle_manners(mentions: list[Mention], context: Context) -> None:
    """ "Help" is no call for it in "thanks for your help", and "I'm good" depends on the question."""
    for mention in mentions:
        if mention.kind == "enough":
            mention.become("negate" if "reqmore" in context.kinds else "agree")
        elif mention.kind == "help" and any(other.kind in _NO_HELP for other in mentions):
            mention.become("idle")


def _is_foreign(mentions: list[Mention]) -> bool:
    """Whether most of the words are no English that the lexicon knows."""
    strange = sum(m.kind == "unknown" and m.key not in everyday_words() for m in mentions)
    if strange < _FEWEST_FOREIGN:
        return False
    known = (m for m in mentions if m.kind not in ("unknown", "pause") and m.confidence == 1)
    return strange >= sum(m.kind != "idle" or m.key in idle_words() for m in known)
