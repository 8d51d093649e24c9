"""What a caller wants beyond what the tracker can hold, which is one value for each slot."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dialgym.chat.bounds import Bounds
from dialgym.chat.directory import Directory, Search
from dialgym.domain import Act
from dialgym.domain.acts import DONT_CARE
from dialgym.language.mentions import BOUNDS

_COMPARISONS = {
    "below": operator.lt,
    "above": operator.gt,
    "at_least": operator.ge,
    "at_most": operator.le,
}


class Wishes:
    """Refusals, choices such as "Thai or Greek", bounds, and values that the domain lacks.

    The tracker is told that such a slot does not matter, so that the policy takes it as settled,
    and the search is narrowed here. A refusal holds until the caller asks for that very thing.

    Attributes:
        believed: The tracker's value of each slot that it has one for.
        preferred: Values that count only if some match has them.
        settled: The slots that the last message settled in a way that the tracker cannot hold.
        waived: The slots that the caller has said do not matter.
        beyond: The last message's bounds that no value meets.
    """

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._among: dict[str, list[str]] = {}
        self._refused: dict[str, list[str]] = defaultdict(list)
        self.bounds = Bounds(directory)
        self.waived: set[str] = set()
        self.believed: dict[str, str] = {}
        self.preferred: dict[str, list[str]] = {}
        self.settled: set[str] = set()
        self.beyond: list[Act] = []

    def search(self) -> Search:
        wanted, avoided = {}, {}
        for slot in self._directory.slots:
            refused = self._refused.get(slot, ())
            if values := [value for value in self._wished(slot) if value not in refused]:
                wanted[slot] = values
            if refused:
                avoided[slot] = [*refused]
        search = Search(wanted, avoided)
        return (
            search._replace(order=self.bounds.order(search)) if self._directory.gauges else search
        )

    def hear(self, meant: Sequence[Act], system: Sequence[Act], venue: str) -> None:
        """Take in a message. `venue` is the one that "cheaper" or "another area" compares with."""
        self.settled, self.beyond = set(), []
        informed: dict[str, list[str]] = defaultdict(list)
        denied: list[Act] = []
        limits: list[Act] = []
        bounds: dict[str, list[Act]] = defaultdict(list)
        for act in meant:
            kind, slot, value = act
            if kind in ("affirm", "negate"):
                self._hear_answer(kind, system)
            elif slot not in self._directory.slots:
                continue
            elif kind == "inform":
                informed[slot].append(value)
            elif kind == "deny":
                denied.append(act)
            elif kind == "reject":
                denied += [Act(kind, slot, v) for v in self._directory.values_of(venue, slot)]
            elif kind == "withdraw":
                self._among.pop(slot, None)
                self.settled.add(slot)
            elif kind == "prefer":
                self.preferred[slot] = [value]
                self.settled |= {slot} - self.believed.keys()
            elif kind in BOUNDS and slot in self._directory.gauges:
                limits.append(act)
            elif kind in _COMPARISONS:
                bounds[slot].append(act)
        for slot, values in informed.items():
            self._hear_values(slot, [value for value in values if value != DONT_CARE], system)
        for slot, acts in bounds.items():
            self._hear_bounds(slot, acts, venue)
        if self._directory.gauges:
            self._hear_limits(limits, informed, venue)
        for _, slot, value in denied:
            self._refuse(slot, value)
            if slot not in informed and self.believed.get(slot, value) in (value, DONT_CARE):
                self.settled.add(slot)

    def is_bounded(self, slot: str) -> bool:
        """Whether the slot's other values were ruled out, as they are by "cheaper"."""
        return slot in self._among and slot in self._directory.ranks

    def _wished(self, slot: str) -> list[str]:
        value = self.believed.get(slot, DONT_CARE)
        if value != DONT_CARE:
            return [value]
        return self.bounds.wishes(slot) or self._among.get(slot, [])

    def _hear_answer(self, kind: str, system: Sequence[Act]) -> None:
        for _, slot, value in (act for act in system if act.kind == "confirm"):
            if value != DONT_CARE and kind == "negate":
                self._refuse(slot, value)
            elif value != DONT_CARE:
                self._hear_values(slot, [value], system)

    def _hear_values(self, slot: str, values: list[str], system: Sequence[Act]) -> None:
        self.settled.discard(slot)
        if not values:
            values = [act.value for act in system if act[:2] == ("select", slot)]
            stuck = any(act.kind == "canthelp" for act in system)
            asked = any(act[:2] == ("request", slot) for act in system)
            # "Any price" takes back "not expensive". "Any food" takes back "no Indian" only
            # where nothing matches and there is no wish to withdraw.
            is_ordered = slot in self._directory.ranks or slot in self._directory.gauges
            lifts = is_ordered or (stuck and not self._wished(slot))
            if lifts and not (values or asked):
                self._refused.pop(slot, None)
            values = [] if DONT_CARE in values else values
        self.waived = self.waived - {slot} if values else self.waived | {slot}
        self.bounds.forget(slot)
        self._among.pop(slot, None)
        self.preferred.pop(slot, None)
        self._allow(slot, values)
        if len(values) > 1 or any(self._directory.lacks(slot, value) for value in values):
            self._among[slot] = values
            self.settled.add(slot)

    def _hear_limits(self, limits: list[Act], informed: Iterable[str], venue: str) -> None:
        """Take in the bounds on numbers and times. One time of a journey settles the other."""
        self.beyond += self.bounds.hear(limits, venue, self.search())
        order = self.search().order
        for slot in {act.slot for act in limits} - {act.slot for act in self.beyond}:
            is_extreme = order and order.slot == slot and slot not in self.believed
            if self.bounds.wishes(slot) or is_extreme:
                self._among.pop(slot, None)
                self.settled.add(slot)
        times = {*self._directory.journey_times}
        if not times.isdisjoint((*self.settled, *informed)):
            self.settled |= times - {*informed, *self.believed}

    def _hear_bounds(self, slot: str, bounds: Iterable[Act], venue: str) -> None:
        ranks = self._directory.ranks.get(slot, {})
        values = sorted(ranks, key=ranks.__getitem__)
        for kind, _, value in bounds:
            wished, had = self._wished(slot), self._directory.values_of(venue, slot)
            # With nothing to compare with, "cheaper" leaves out only the dearest.
            extreme = values[-1:] if kind in ("below", "at_most") else values[:1]
            known = had if self.believed.get(slot, DONT_CARE) in (DONT_CARE, *had) else ()
            base = value or (*known, *wished[-1:], *extreme, "")[0]
            rank = ranks.get(base)
            values = [v for v in values if rank is not None and _COMPARISONS[kind](ranks[v], rank)]
            if not values:
                self.beyond.append(Act(kind, slot, base))
                return
        self._allow(slot, values)
        self._among[slot] = values
        self.settled.add(slot)

    def _allow(self, slot: str, values: list[str]) -> None:
        """Take back a refusal, if the wish could not be met otherwise."""
        refused = self._refused.get(slot, ())
        if refused and all(value in refused for value in values):
            self._refused[slot] = [value for value in refused if value not in values]

    def _refuse(self, slot: str, value: str) -> None:
        if value not in self._refused[slot]:
            self._refused[slot].append(value)
