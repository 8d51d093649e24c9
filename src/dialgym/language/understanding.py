"""From what a caller typed, or a speech recogniser heard, to an N-best list of dialogue acts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple, TypeAlias

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.domain.acts import DONT_CARE
from dialgym.language.lexicon import Lexicon, Meaning, Mention


class Reading(NamedTuple):
    """One entry of a speech recogniser's N-best list. Typed text is a list of one."""

    text: str
    confidence: float = 1.0


#: What may replace `Understanding`: it gets the readings and the system's last acts.
Understand: TypeAlias = Callable[[Sequence[Reading], Sequence[Act]], Sequence[Hypothesis]]

# The acts that one mention may stand for, with their probabilities; None is no act at all.
_Choice: TypeAlias = Sequence[tuple[Act | None, float]]

_MOST_HYPOTHESES = 5
_MOST_COMBINATIONS = 32
_PLAIN_CUES = ("hello", "thankyou", "bye", "repeat", "reqalts")
_PARTING = frozenset(("done", "leave", "bye", "thankyou", "negate", "affirm", "agree", "wish"))


class Understanding:
    """Rule-based understanding for any domain, from its values, synonyms and slot names.

    Args:
        domain: Supplies the values and slots. Common English synonyms are built in.
    """

    def __init__(self, domain: Domain) -> None:
        self._lexicon = Lexicon(domain)
        self._informable = frozenset(domain.informable_names)

    def __call__(
        self, readings: str | Sequence[Reading], system: Sequence[Act] = ()
    ) -> tuple[Hypothesis, ...]:
        """The likeliest meanings, best first. One with no acts means "nothing understood".

        Args:
            readings: A text, or a recogniser's N-best list of (text, confidence).
            system: What the system has just said, which tells what "any" or "4" is about.
        """
        if isinstance(readings, str):
            readings = [Reading(readings)]
        total = max(1.0, sum(confidence for _, confidence in readings))
        weights: dict[frozenset[Act], float] = defaultdict(float)
        spoken: dict[frozenset[Act], tuple[Act, ...]] = {}
        for text, confidence in readings:
            choices = _Utterance(self._lexicon, self._informable, text, system).choices()
            for picks in islice(product(*choices), _MOST_COMBINATIONS):
                acts = tuple(dict.fromkeys(act for act, _ in picks if act))
                spoken.setdefault(frozenset(acts), acts)
                weights[frozenset(acts)] += confidence / total * prod(p for _, p in picks)
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_HYPOTHESES]
        return tuple(Hypothesis(spoken[acts], min(weights[acts], 1.0)) for acts in best)


class _Utterance:
    """The mentions in one text, each read in the light of its neighbours."""

    def __init__(
        self, lexicon: Lexicon, informable: frozenset[str], text: str, system: Sequence[Act]
    ) -> None:
        self.switches, self.informable, self.text = lexicon.switches, informable, text
        self.system = {act.kind for act in system}
        questions = [act for act in system if act.kind in ("request", "confirm", "select")]
        unmet = [act for act in system if act.kind == "canthelp"]
        # When one wish cannot be met, "any" withdraws that wish.
        about = questions or (unmet if len(unmet) == 1 else [])
        self.asked = about[0].slot if about and about[0].slot in informable else ""
        self.mentions = lexicon.find(text)
        self.valued: set[str] = set()
        for place, mention in enumerate(self.mentions):
            if mention.kind == "value":
                meant = self._narrow(place, lexicon.needs_context(mention))
                self.mentions[place] = (
                    mention._replace(meanings=meant) if meant else lexicon.as_cue(mention)
                )
                self.valued.update(meaning.slot for meaning in meant[:1])
        self.kinds = {mention.kind for mention in self.mentions}
        self.waived = self._waived_slots()

    def choices(self) -> list[_Choice]:
        choices: list[_Choice] = []
        for place, mention in enumerate(self.mentions):
            options: _Choice = [
                (act, mention.confidence * share) for act, share in self._acts(place, mention)
            ]
            if options:
                doubt = 1 - sum(probability for _, probability in options)
                choices.append([*options, (None, doubt)] if doubt > 1e-9 else options)
        # Whoever rejects a venue's food, and names no other, wants another venue.
        stances = {choice[0][0].kind for choice in choices if choice[0][0]}
        if "deny" in stances and "inform" not in stances and self._offered():
            choices.append([(Act("reqalts"), 1.0)])
        return choices

    def _acts(self, place: int, mention: Mention) -> Iterator[tuple[Act, float]]:
        if mention.kind == "value":
            for _, slot, value, confidence in mention.meanings:
                kind = "inform" if value == DONT_CARE else self._stance(place)
                yield Act(kind, slot, value), confidence / len(mention.meanings)
        elif act := self._slot_act(place) if mention.kind == "slot" else self._cue_act(place):
            yield act, 1.0

    def _narrow(self, place: int, needs_context: bool) -> tuple[Meaning, ...]:
        """A value belongs to the slot named beside it, or else to the slot that was asked for."""
        mention = self.mentions[place]
        before, after = self._neighbour(place, -1, reach=2), self._neighbour(place, 1, reach=0)
        named = [m.meanings[0].slot for m in (before, after) if m and m.kind == "slot"]
        for slot in (*sorted(named, key=self.valued.__contains__), self.asked):
            if meant := tuple(meaning for meaning in mention.meanings if meaning.slot == slot):
                return meant
        return () if needs_context else mention.meanings

    def _neighbour(self, place: int, step: int, reach: int) -> Mention | None:
        """The next mention in a direction, if it is in the clause and at most `reach` words off."""
        if not 0 <= place + step < len(self.mentions):
            return None
        first, second = (self.mentions[p] for p in sorted((place, place + step)))
        near = first.clause == second.clause and second.start - first.end <= reach
        return self.mentions[place + step] if near else None

    def _lead_in(self, place: int, reach: int) -> str:
        """The cue before a run of values and slots: "not" in "not Thai food or Indian"."""
        while before := self._neighbour(place, -1, reach):
            if before.kind not in ("value", "slot"):
                return before.kind
            place -= 1
        return ""

    def _stance(self, place: int) -> str:
        before = self._neighbour(place, -1, reach=2)
        if before and before.kind == "not":
            return "deny"
        # "Not Thai or Indian" denies both, but "not Thai Indian" is a correction.
        listed = before and before.kind == "value" and before.end + 1 == self.mentions[place].start
        if listed and self._stance(place - 1) == "deny":
            return "deny"
        checking = "offer" in self.system and self._lead_in(place, reach=3) == "check"
        return "confirm" if checking else "inform"

    def _waived_slots(self) -> dict[int, int]:
        """For each slot that the caller does not care about, the place of the cue that says so."""
        waived: dict[int, int] = {}
        for cue, mention in enumerate(self.mentions):
            if mention.kind not in ("any", "dontcare"):
                continue
            for step, reach in ((1, 1 if mention.kind == "any" else 3), (-1, 2)):
                place = cue
                while near := self._neighbour(place, step, reach):
                    place += step
                    slot = near.meanings[0].slot
                    if near.kind == "slot" and slot in self.informable - self.valued:
                        waived[place] = cue
                    elif near.kind != "question":
                        break
                if cue in waived.values():
                    break
        return waived

    def _slot_act(self, place: int) -> Act | None:
        slot = self.mentions[place].meanings[0].slot
        if slot in self.valued:
            return None
        if place in self.waived:
            return Act("inform", slot, DONT_CARE)
        lead_in = self._lead_in(place, reach=4)
        if slot in self.switches and not (lead_in in ("check", "question") and self._offered()):
            return self._switch(slot, self._is_refused(place))
        if slot == "name":
            return Act("repeat") if self._offered() else None
        if slot in self.informable:
            # In "how about Martian food" the value is unknown, and nothing is asked.
            wishing = lead_in in ("wish", "suggest")
            asking = lead_in == "question" or (self._offered() and not wishing)
            return Act("request", slot) if asking else None
        return None if lead_in == "not" else Act("request", slot)

    def _offered(self) -> bool:
        return bool(self.system & {"offer", "reqmore"})

    def _is_refused(self, place: int) -> bool:
        before, after = self._neighbour(place, -1, reach=2), self._neighbour(place, 1, reach=1)
        if after and after.kind == "negate" and not self._neighbour(place + 1, 1, reach=0):
            return True
        return before is not None and before.kind in ("not", "negate")

    def _switch(self, slot: str, refused: bool) -> Act:
        """A wish for what no venue can be, such as no parking where all have it, is no wish."""
        return Act("inform", slot, self.switches[slot].get("no" if refused else "yes", DONT_CARE))

    def _cue_act(self, place: int) -> Act | None:
        kind = self.mentions[place].kind
        if kind in _PLAIN_CUES:
            return Act(kind)
        if kind == "done":
            return Act("bye") if self.kinds <= _PARTING and "?" not in self.text else None
        if kind == "leave":
            all_read = sum(m.end - m.start for m in self.mentions) >= len(self.text.split())
            return Act("bye") if all_read and self.kinds <= _PARTING else None
        if kind == "suggest":
            return Act("reqalts") if self.valued or self.waived else None
        if kind in ("affirm", "agree", "negate"):
            return self._answer(place)
        if kind in ("any", "dontcare") and self.asked and place not in self.waived.values():
            after = self._neighbour(place, 1, reach=1)
            qualifies = kind == "any" and after is not None and after.kind == "value"
            if not qualifies and self.asked not in self.valued:
                return Act("inform", self.asked, DONT_CARE)
        return None

    def _answer(self, place: int) -> Act | None:
        kind = self.mentions[place].kind
        for near in (self._neighbour(place, -1, reach=1), self._neighbour(place, 1, reach=1)):
            if near and near.kind == "slot" and near.meanings[0].slot in self.switches:
                return None
        if self.asked in self.switches and self.system & {"request", "select"}:
            return self._switch(self.asked, refused=kind == "negate")
        if kind != "agree":
            return Act(kind)
        answering = "confirm" in self.system and not self.kinds & {"negate", "not", "value"}
        return Act("affirm") if answering or self.kinds == {"agree"} else None
