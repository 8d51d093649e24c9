"""All that is known of a call since its start, or since the caller last started over."""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import isclose

from dialgym.chat.offers import Offers
from dialgym.chat.setting import Setting
from dialgym.chat.templates import PLACES_AND_DAY
from dialgym.chat.wishes import Wishes
from dialgym.domain import Act, Hypothesis
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.quantities import TIME, parts_of
from dialgym.domain.vocabulary import Kind
from dialgym.language.mentions import BOUNDS
from dialgym.language.slots import concept
from dialgym.tracking.tracker import BELIEVED

_TRACKED = frozenset(kind.name.lower() for kind in Kind)
_QUESTIONS = ("request", "confirm")
_SPECIFIC = frozenset(("inform", *_QUESTIONS, *BOUNDS))
_MOVE_BELIEFS = frozenset(("inform", "deny", "affirm", "negate"))
_ANY = Act("inform", "", DONT_CARE)
_MOST_SUGGESTIONS = 3


def is_tied(heard: Sequence[Hypothesis]) -> bool:
    """Whether a message has two readings, and nothing to choose between them."""
    return len(heard) > 1 and isclose(heard[0].confidence, heard[1].confidence)


def _unplaced(heard: Sequence[Hypothesis]) -> set[Act]:
    """A value that is as likely meant for one slot as for another, as a bare "Ely" may be."""
    differing = {*heard[0].acts} ^ {*heard[1].acts} if is_tied(heard) else set()
    return {a for a in differing for b in differing if a.value == b.value and a.slot != b.slot}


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
        unplaced = _unplaced(heard)  # The caller is asked, and until then it counts for neither.
        taken = [
            Hypothesis(self._in_context([act for act in acts if act not in unplaced]), confidence)
            for acts, confidence in heard
        ]
        if is_tied(heard) and any(
            act.kind == "deny" for act in {*heard[1].acts} - {*heard[0].acts}
        ):
            taken[:2] = taken[1], taken[0]  # A refusal holds until the doubt is cleared up.
        self.meant = meant = taken[0].acts if taken else ()
        offers, before = self.offers, self.search
        offers.hear(meant)
        self.wishes.hear(meant, self.system, offers.meant[0] if offers.meant else offers.current)
        if heard and any(act.kind in (*BOUNDS, "keep") for act in heard[0].acts):
            offers.meant = None  # "Cheaper than the first one" asks for another.
        self.asked = [*dict.fromkeys((*self.asked, *self._questions()))]
        self._track(taken)
        self.search = self.wishes.search()
        self.changed = self.search != before

    def say(self, acts: tuple[Act, ...]) -> None:
        tracked = self._trackable(acts)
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
        """Where nothing matches: a search that would, with one slot changed, the plainest first."""
        directory, search = self.directory, self.search
        named = {s: vs for s, vs in search.wanted.items() if not self.wishes.bounds.wishes(s)}
        if not all(any(directory.holders(s, v) for v in vs) for s, vs in named.items()):
            return ()

        def reluctance(slot: str) -> tuple[bool, bool, bool, int]:
            is_time = slot in directory.gauges and directory.gauges[slot].scale == TIME
            own = directory.slots[slot]
            return not is_time, own.essential, slot not in named, len(own.values)

        for slot in sorted(search.wanted, key=reluctance):
            if values := self._other_values(slot):
                return search._replace(wanted={**search.wanted, slot: values}).acts("suggest")
        return ()

    def missing_slot(self) -> str:
        """An essential slot that the caller has not spoken of, such as where a train is to go."""
        settled = {*self.search.wanted, *self.wishes.waived}
        slots = [s for s in self.directory.slots.values() if s.essential and s.name not in settled]
        said_first = {
            role: place - len(PLACES_AND_DAY) for place, role in enumerate(PLACES_AND_DAY)
        }
        return min(slots, key=lambda slot: said_first.get(concept(slot), 0)).name if slots else ""

    def standing(self) -> tuple[Act, ...]:
        """The bounds and the essential wishes, the latest bound first. A message may amend them."""
        directory, latest = self.directory, self.search.order and self.search.order.slot
        acts = [
            act
            for act in self.search.acts("search")
            if act.slot in directory.gauges or directory.slots[act.slot].essential
        ]
        return tuple(sorted(acts, key=lambda act: act.slot != latest))

    def _other_values(self, slot: str) -> list[str]:
        """Values that would match in place of a wish. For a bound, the nearest amount beyond it."""
        directory, search, wished = self.directory, self.search, self.search.wanted[slot]
        if slot in directory.switches or self.wishes.is_bounded(slot):
            return []
        found = self.offers.matches(search.without(slot))
        bounds = self.wishes.bounds
        if slot in directory.gauges and (bounds.wishes(slot) or directory.lacks(slot, wished[0])):
            for step in (steps := bounds.step(slot)):
                found &= directory.holders(slot, step)
            _, nearest = directory.nearest(found, slot, parts_of(wished[0])[0][1], steps)
            return [nearest] if nearest else []
        values = [value for value in directory.values_among(found, slot) if value not in wished]
        return values[:_MOST_SUGGESTIONS]

    def slot_to_change(self) -> str:
        """Of the slots whose wish stands in the way, or else of all, the one with most values."""
        slots, search = self.directory.slots, self.search
        blocking = [slot for slot in search.wanted if self.offers.matches(search.without(slot))]
        stuck = blocking and not self.offers.matches(search)
        return max(blocking if stuck else slots, key=lambda slot: len(slots[slot].values))

    def is_offer(self, acts: Sequence[Act]) -> bool:
        """Whether a system turn puts a venue forward, and does not only answer a question."""
        return self.directory.slots.keys() <= {act.slot for act in acts if act.kind == "inform"}

    def _in_context(self, acts: Sequence[Act]) -> tuple[Act, ...]:
        kinds = {act.kind for act in acts} - {"thankyou"}
        if kinds == {"negate"} and self.is_offer(self.system):
            return *acts, Act("reject")
        agrees = kinds - {"request"} == {"affirm"} or [*acts] == [_ANY]
        if agrees and self.system and self.system[0].kind == "canthelp":
            waived = (_ANY._replace(slot=self.slot_to_change()),) if _ANY in acts else tuple(acts)
            accepted = [act._replace(kind="inform") for act in self.suggestion()]
            return (*accepted, *(a for a in acts if a.kind == "request")) if accepted else waived
        return tuple(meant for act in acts for meant in self._meaning(act, acts))

    def _meaning(self, act: Act, acts: Sequence[Act]) -> Iterable[Act]:
        """What one act of a message comes to, given the venue under discussion."""
        (kind, slot, value), directory, venue = act, self.directory, self.offers.current
        truths = directory.switches.get(slot, {})
        if kind == "details":
            return [Act("request", detail) for detail in directory.details]
        if kind == "reverse":
            told, ends = {other.slot for other in acts}, directory.opposites.keys()
            wished = (one for one in self.search.acts("inform") if one.slot in ends)
            swapped = [one._replace(slot=directory.opposites[one.slot]) for one in wished]
            return [
                m for one in swapped if told.isdisjoint(ends) for m in self._meaning(one, swapped)
            ]
        if kind == "inform" and (end := directory.opposites.get(slot)):
            # No journey ends where it starts: "to Ely" takes back "from Ely".
            is_moved = value in self.search.wanted.get(end, ()) and all(o.slot != end for o in acts)
            return [act, Act("withdraw", end)] if is_moved else [act]
        if kind == "keep":
            venue = next((other.value for other in acts if other[:2] == ("inform", "name")), venue)
            kept = [Act("inform", slot, had) for had in directory.values_of(venue, slot)]
            return [*kept, Act("reqalts")]
        if kind == "prefer" and not any(other.kind in _SPECIFIC for other in acts):
            # "I want a hotel" insists on one only when a guesthouse was offered.
            had = directory.values_of(venue, slot)
            return [Act("inform", slot, value) if had and value not in had else act]
        if kind == "request" and slot in directory.slots and not venue:
            names_one = any(other.slot == "name" or other.kind == "refer" for other in acts)
            if slot in directory.gauges and len(acts) > 1 and not names_one:
                return []  # "When is there a train to Ely?" is answered by the offer.
            wish = Act("inform", slot, truths["yes"]) if "yes" in truths else Act("options", slot)
            return [act if names_one else wish]
        if kind == "inform" and slot in directory.amenities and value == truths.get("no"):
            return [Act(kind, slot, DONT_CARE) if Act("request", slot) in self.system else act]
        if act == _ANY:
            settled = {*self.wishes.believed, *(other.slot for other in acts)}
            return [Act(kind, s, value) for s in directory.slots if s not in settled] or [act]
        return [act]

    def _questions(self) -> list[str]:
        offers, meant = self.offers, self.meant
        names_another = len(meant) == 1 and meant[0].slot == "name" and offers.meant
        if names_another and offers.meant != [offers.current] and not self.is_offer(self.system):
            # "And the Jolly Otter?" asks of it what was just answered of another.
            return [act.slot for act in self.system if act.kind == "inform"]
        return [slot for kind, slot, _ in meant if kind in _QUESTIONS and slot not in ("", "name")]

    def _trackable(self, acts: Iterable[Act]) -> list[Act]:
        """The kinds and values that the trackers know. Others would copy their vocabulary."""
        lacks = self.directory.lacks
        return [Act(k, s, "" if lacks(s, v) else v) for k, s, v in acts if k in _TRACKED]

    def _track(self, heard: Sequence[Hypothesis]) -> None:
        """Tell the trackers as much of a message as they can hold."""
        offers, settled = self.offers, self.wishes.settled
        added = [Act("inform", slot, DONT_CARE) for slot in sorted(settled)]
        outgrown = settled and offers.current and not offers.is_acceptable(self.wishes.search())
        if (offers.wants_other or outgrown) and Act("reqalts") not in self.meant:
            added.append(Act("reqalts"))
        tracked = []
        for acts, confidence in heard:
            kept = (act for act in acts if act.kind != "inform" or act.slot not in ("", *settled))
            tracked.append(Hypothesis((*self._trackable(kept), *added), confidence))
        for manager in filter(None, (self.manager, self.gatherer)):
            manager.hear(tracked)
        if any(act.kind in _MOVE_BELIEFS for acts, _ in tracked for act in acts):
            beliefs = self.manager.belief().items()
            tops = ((slot, *top) for slot, values in beliefs for top in islice(values.items(), 1))
            self.wishes.believed = {slot: value for slot, value, b in tops if b >= BELIEVED}
