"""All that is known of a call since its start, or since the caller last started over."""

from collections.abc import Iterator, Sequence
from itertools import islice

from dialgym.chat.offers import Offers
from dialgym.chat.setting import Setting
from dialgym.chat.wishes import COMPARISONS, Wishes
from dialgym.domain import Act, Hypothesis
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.vocabulary import Kind
from dialgym.tracking.tracker import BELIEVED

_TRACKED = frozenset(kind.name.lower() for kind in Kind)
_QUESTIONS = ("request", "confirm")
_MOST_SUGGESTIONS = 3


class Call:
    """The trackers, and what they cannot hold. It follows from what was heard and said alone.

    Attributes:
        manager: The tracker of Restaurants, in whose terms every dialogue is learnt from.
        gatherer: A TownInfo policy's own tracker, until the first search.
        system: What the system said last.
        meant: What the caller said last, as it is taken in this context.
        asked: The slots that the caller is waiting to be told.
        changed: Whether the last message changed the search.
    """

    def __init__(self, setting: Setting) -> None:
        self.directory = setting.directory
        self.manager = setting.search_manager()
        self.gatherer = None if setting.policy_offers else setting.policy_manager()
        self.wishes, self.offers = Wishes(self.directory), Offers(self.directory)
        self.search, self.changed = self.wishes.search(), False
        self.system: tuple[Act, ...] = ()
        self.meant: tuple[Act, ...] = ()
        self.asked: list[str] = []

    def hear(self, heard: Sequence[Hypothesis]) -> None:
        taken = [tuple(self._in_context(hypothesis.acts)) for hypothesis in heard]
        self.meant = meant = taken[0] if taken else ()
        offers, before = self.offers, self.search
        offers.hear(meant)
        self.wishes.hear(meant, self.system, offers.meant[0] if offers.meant else offers.current)
        if any(act.kind in COMPARISONS for act in meant):  # "Cheaper than the first one"
            offers.meant = None
        self.asked += [s for kind, s, _ in meant if kind in _QUESTIONS and s not in self.asked]
        if offers.meant and offers.meant != [offers.current] and len(meant) == 1:
            # "And the Jolly Otter?" asks of it what was just answered of another.
            answered = () if self._was_offered() else self.system
            self.asked += [act.slot for act in answered if act.kind == "inform" and meant[0].slot]
        added = [Act("inform", slot, DONT_CARE) for slot in sorted(self.wishes.settled)]
        if offers.current and (added or offers.wants_other) and Act("reqalts") not in meant:
            still_good = not offers.wants_other and offers.is_acceptable(self.wishes.search())
            added += [] if still_good else [Act("reqalts")]
        tracked = [
            Hypothesis((*filter(self._is_tracked, acts), *added), hypothesis.confidence)
            for acts, hypothesis in zip(taken, heard, strict=True)
        ]
        for manager in filter(None, (self.manager, self.gatherer)):
            manager.hear(tracked)
        self.wishes.believed = {
            slot: value
            for slot, beliefs in self.manager.belief().items()
            for value in islice(beliefs, 1)
            if beliefs[value] >= BELIEVED
        }
        self.search = self.wishes.search()
        self.changed = self.search != before

    def say(self, acts: tuple[Act, ...]) -> None:
        tracked = [act for act in acts if act.kind in _TRACKED]
        # Questions wait while the wishes are gathered. Any other turn answers them, or cannot.
        if not any(act.kind in (*_QUESTIONS, "select", "which") for act in acts):
            told = {act.slot for act in acts if act.kind == "inform"}
            lapsed = not any(act.kind in ("offer", "reqmore", "bye") for act in acts)
            tracked += [Act("inform", slot) for slot in self.asked if lapsed]
            self.asked = [slot for slot in self.asked if not (lapsed or slot in told)]
        for manager in filter(None, (self.manager, self.gatherer)):
            manager.say(tracked)
        if any(act.kind in ("offer", "canthelp") for act in acts):
            self.gatherer = None
        self.offers.note(acts, self.search)
        self.system = acts

    def suggestion(self) -> tuple[Act, ...]:
        """Where nothing matches: other values of one slot that would, sparing the richest slots."""
        directory, search = self.directory, self.search
        if not all(any(directory.holders(s, v) for v in vs) for s, vs in search.wanted.items()):
            return ()
        for slot in sorted(search.wanted, key=lambda s: len(directory.slots[s].values)):
            if slot in directory.switches:
                continue
            values = directory.values_among(self.offers.matches(search.without(slot)), slot)
            values = [value for value in values if value not in search.wanted[slot]]
            if values and not self.wishes.is_bounded(slot):
                return tuple(Act("suggest", slot, v) for v in values[:_MOST_SUGGESTIONS])
        return ()

    def slot_to_change(self) -> str:
        """Of the slots whose wish stands in the way, or else of all, the one with most values."""
        slots, search = self.directory.slots, self.search
        blocking = [slot for slot in search.wanted if self.offers.matches(search.without(slot))]
        stuck = blocking and not self.offers.matches(search)
        return max(blocking if stuck else slots, key=lambda slot: len(slots[slot].values))

    def _in_context(self, acts: Sequence[Act]) -> Iterator[Act]:
        directory, said = self.directory, {act.kind for act in self.system}
        kinds = {act.kind for act in acts} - {"thankyou"}
        has_venue = self.offers.current or any(a.slot == "name" or a.kind == "refer" for a in acts)
        for act in acts:
            kind, slot, value = act
            if kind == "details":
                yield from (Act("request", detail) for detail in directory.details)
            elif kind == "prefer" and kinds.isdisjoint(("inform", *_QUESTIONS, *COMPARISONS)):
                # "I want a hotel" insists on one only when a guesthouse was offered.
                had = directory.values_of(self.offers.current, slot)
                yield act._replace(kind="inform") if had and value not in had else act
            elif kind == "confirm" and not has_venue:
                yield act._replace(kind="inform")
            elif kind == "request" and slot in directory.slots and not has_venue:
                yes = directory.switches.get(slot, {}).get("yes")
                yield Act("inform", slot, yes) if yes else Act("options", slot)
            elif kind == "inform" and slot in directory.amenities and self._was_asked(slot):
                is_no = value == directory.switches[slot].get("no")
                yield Act(kind, slot, DONT_CARE) if is_no else act
            elif kinds == {"negate"} == {kind} and self._was_offered():
                yield from (act, Act("reject"))
            elif len(kinds) == 1 and "canthelp" in said and (kind == "affirm" or act == _ANY):
                yield from [Act("inform", s, v) for _, s, v in self.suggestion()] or [act]
            elif act == _ANY:
                open_slots = (s for s in directory.slots if s not in self.wishes.believed)
                named = {other.slot for other in acts}
                yield from [Act(kind, s, value) for s in open_slots if s not in named] or [act]
            else:
                yield act

    def _was_asked(self, slot: str) -> bool:
        return Act("request", slot) in self.system

    def _was_offered(self) -> bool:
        """Whether the last turn put a venue forward, and did not only answer a question."""
        return self.directory.slots.keys() <= {a.slot for a in self.system if a.kind == "inform"}

    def _is_tracked(self, act: Act) -> bool:
        replaced = act.kind == "inform" and (act.slot in self.wishes.settled or not act.slot)
        return act.kind in _TRACKED and not replaced


_ANY = Act("inform", "", DONT_CARE)
