"""The bounds that a caller has put on times and numbers, and which venue they make the best."""

from collections.abc import Sequence

from dialgym.chat.directory import Directory, Search
from dialgym.domain import Act
from dialgym.domain.quantities import TIME, parts_of, span_of
from dialgym.language.mentions import EXTREMES, bound_as_wish

_FLOORS, _CEILINGS = ("above", "at_least"), ("below", "at_most")


class Bounds:
    """A bound that the caller stated holds until another replaces it on the same side.

    A step, such as "later" or "cheaper", is measured from a venue. It holds until the next one.
    """

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._stated: dict[str, list[Act]] = {}
        self._steps: dict[str, Act] = {}
        self._extreme: Act | None = None
        self._latest = ""

    def hear(self, acts: Sequence[Act], venue: str, search: Search) -> list[Act]:
        """Take in a message's bounds. Gives the steps that lead to no venue, which are dropped."""
        beyond = []
        for slot in reversed(dict.fromkeys(act.slot for act in acts)):
            if stated := [act for act in acts if act.slot == slot and act.value]:
                self._state(slot, stated)
                self._turn_to(slot)
        self._drop_what_cannot_be(told := {act.slot for act in acts if act.value})
        for act in (act for act in acts if act.kind in EXTREMES or act.slot not in told):
            gauge = self._directory.gauges[act.slot]
            base = "" if act.kind in EXTREMES else self._base(act.slot, venue, search)
            if base and self._leads_somewhere(act._replace(value=base), search):
                self._steps[act.slot] = act._replace(value=base)
                self._turn_to(act.slot)
            elif base:
                beyond.append(act._replace(value=base))
            elif act.kind in EXTREMES or gauge.scale != TIME:  # Or "cheaper" than nothing yet.
                is_low = act.kind in ("lowest", *_CEILINGS)
                end = gauge.write(gauge.low if is_low else gauge.high)
                firm = [one for one in self._stated.get(act.slot, ()) if one.kind != "around"]
                self.forget(act.slot)
                self._stated[act.slot] = firm
                self._extreme = Act("lowest" if is_low else "highest", act.slot, end)
        return beyond

    def forget(self, slot: str) -> None:
        self._stated.pop(slot, None)
        self._steps.pop(slot, None)
        if self._extreme and self._extreme.slot == slot:
            self._extreme = None

    def wishes(self, slot: str) -> list[str]:
        """The slot's bounds as one wish, or as several if they exclude each other."""
        stated, step = self._stated.get(slot, []), self._steps.get(slot)
        if step:
            within = [step, *(act for act in stated if _are_opposite(act, step))]
            return [self._wish(within if self._can_hold(within) else [step])]
        if stated and not self._can_hold(stated):  # "Before 9 or after 5"
            return [self._wish([act]) for act in stated]
        return [self._wish(stated)] if stated else []

    def step(self, slot: str) -> list[str]:
        """What remains of the slot's wish if the caller gives up what they had stated."""
        return [self._wish([self._steps[slot]])] if slot in self._steps else []

    def order(self, search: Search) -> Act | None:
        """The amount to which the venue should come nearest: an extreme, or the latest bound."""
        for slot in () if self._extreme else (self._latest, *self._directory.gauges):
            relation, value = parts_of(search.wanted.get(slot, [""])[0])[0]
            if relation:
                return Act("around", slot, value)
        return self._extreme

    def _state(self, slot: str, acts: list[Act]) -> None:
        kept = [old for old in self._stated.get(slot, ()) if _are_opposite(old, *acts)]
        self._stated[slot] = [*acts, *kept] if self._can_hold([*acts, *kept]) else acts
        self._steps.pop(slot, None)

    def _drop_what_cannot_be(self, heard: set[str]) -> None:
        """No train arrives before it leaves, so the bound on one time may end that on the other."""
        slots = self._directory.journey_times
        if len(slots) == 2 and len(older := {*slots} - heard) == 1:
            leaves, arrives = (span_of(TIME, " or ".join(self.wishes(slot))) for slot in slots)
            if leaves and arrives and leaves.low >= arrives.high:
                self.forget(*older)

    def _turn_to(self, slot: str) -> None:
        """The cheapest stays the aim through a bound on memory, but not through one on price."""
        gauges, self._latest = self._directory.gauges, slot
        if (aim := self._extreme) and (
            aim.slot == slot or gauges[aim.slot].scale == gauges[slot].scale == TIME
        ):
            self._extreme = None

    def _base(self, slot: str, venue: str, search: Search) -> str:
        """What a step starts from: the venue's own amount, unless it has been left behind."""
        wished = search.wanted.get(slot, ())
        had = self._directory.fitting(venue, slot, wished)
        return next(iter((*had, *(parts_of(wish)[0][1] for wish in wished))), "")

    def _leads_somewhere(self, step: Act, search: Search) -> bool:
        slots = self._directory.slots
        journey = {s: values for s, values in search.wanted.items() if slots[s].essential}
        wanted = journey | {step.slot: [self._wish([step])]}
        return bool(self._directory.matching(Search(wanted, {})))

    def _can_hold(self, acts: list[Act]) -> bool:
        span = span_of(self._directory.gauges[acts[0].slot].scale, self._wish(acts))
        return span is not None and span.low <= span.high

    def _wish(self, acts: list[Act]) -> str:
        scale = self._directory.gauges[acts[0].slot].scale
        return " and ".join(bound_as_wish(act.kind, act.value, scale) for act in acts)


def _are_opposite(one: Act, *others: Act) -> bool:
    """Whether one bound is a floor and the others are ceilings, or the other way round."""
    sides = {
        kind: other for mine, other in ((_FLOORS, _CEILINGS), (_CEILINGS, _FLOORS)) for kind in mine
    }
    return all(other.kind in sides.get(one.kind, ()) for other in others)
