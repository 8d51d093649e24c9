"""A domain: the things that callers look for, and the slots they talk about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from dialgym.domain.quantities import SCALES, amount_of, span_of
from dialgym.domain.spelling import is_dont_care
from dialgym.domain.vocabulary import Vocabulary
from dialgym.errors import DialgymError, check_choice
from dialgym.tables.cells import fold, name_key


@dataclass(frozen=True)
class Slot:
    """A property of venues that callers search by, or ask for.

    Attributes:
        values: What callers may wish for, even if no venue has it. Empty for a requestable slot.
        label: What the system calls the slot, if not by its name.
        prompt: The system's question for it.
        aliases: Other names that callers give the slot.
        synonyms: For a value, other ways to say it.
        scale: "number" or "time" if the venues' values are amounts. A wish may then be a bound,
            such as "after 09:15" or "at most 20", and `values` need not list what venues have.
        essential: Every simulated caller has a wish for it, as for where a train is to go.
    """

    name: str
    values: tuple[str, ...] = ()
    label: str = ""
    prompt: str = ""
    aliases: tuple[str, ...] = ()
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    scale: str = ""
    essential: bool = False


@dataclass(frozen=True)
class Domain:
    """A table of venues with the slots to search by (informable) and to ask for (requestable).

    Attributes:
        noun: What one venue is called: "restaurant".
        informable: Kept in order of name, so that the same slots give the same observations.
        requestable: May be empty, and may repeat informable slots.
        venues: Each maps a slot's name to its values: none where unknown, and several for a
            venue that is, say, both Thai and Indian. `"name"` is always there, and unique.
        templates: Sentences that replace the chat's own.
    """

    noun: str
    informable: tuple[Slot, ...]
    requestable: tuple[Slot, ...]
    venues: tuple[Mapping[str, tuple[str, ...]], ...] = field(repr=False)
    templates: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        by_name = tuple(sorted(self.informable, key=lambda slot: name_key(slot.name)))
        object.__setattr__(self, "informable", by_name)
        if not self.informable:
            raise DialgymError("a domain needs at least one informable slot")
        if not self.venues:
            raise DialgymError("a domain needs at least one venue")
        for slots in (self.informable, self.requestable):
            _check_distinct("slots", [slot.name for slot in slots], name_key)
        for number, venue in enumerate(self.venues, 1):
            if any(isinstance(values, str) for values in venue.values()):
                raise DialgymError(f"venue {number} needs a tuple of values for each slot")
            if len(venue.get("name", ())) != 1:
                raise DialgymError(f"venue {number} needs exactly one name")
        _check_distinct("venues", [venue["name"][0] for venue in self.venues], fold)
        for slot in self.informable:
            self._check_values(slot)

    def _check_values(self, slot: Slot) -> None:
        if name_key(slot.name) == "name":
            raise DialgymError("'name' cannot be informable: it is what callers want to find out")
        if not slot.values:
            raise DialgymError(f"the informable slot {slot.name!r} has no values")
        _check_distinct(f"values of {slot.name!r}", slot.values, fold)
        for value in filter(is_dont_care, slot.values):
            raise DialgymError(
                f"{value!r} cannot be a value of {slot.name!r}: callers say it of all"
            )
        known = set(slot.values)
        for value in slot.synonyms.keys() - known:
            raise DialgymError(f"{value!r} has synonyms, but is not a value of {slot.name!r}")
        if slot.scale:
            check_choice(f"scale of {slot.name!r}", slot.scale, SCALES)
            for wish in slot.values:
                if span_of(slot.scale, wish) is None:
                    raise DialgymError(
                        f"the value {wish!r} of {slot.name!r} is neither a {slot.scale} nor a "
                        "bound on one, such as 'after 09:15' or 'at most 20'"
                    )
            held = {value for venue in self.venues for value in venue.get(slot.name, ())}
            known = {value for value in held if amount_of(slot.scale, value) is not None}
        for venue in self.venues:
            for value in venue.get(slot.name, ()):
                if value not in known:
                    expected = f"a {slot.scale}" if slot.scale else "among that slot's values"
                    raise DialgymError(
                        f"{venue['name'][0]!r} has the {slot.name} {value!r}, "
                        f"which is not {expected}"
                    )

    @property
    def informable_names(self) -> tuple[str, ...]:
        return tuple(slot.name for slot in self.informable)

    def vocabulary(self) -> Vocabulary:
        """Numbers for this domain's acts: the informable slots, "name", then the requestable."""
        vocabulary = Vocabulary(self.informable_names)
        for number, slot in enumerate(self.informable):
            for value in slot.values:
                vocabulary.value_number(number, value)
        for name in ("name", *(slot.name for slot in self.requestable)):
            vocabulary.slot_number(name)
        return vocabulary


def _check_distinct(what: str, names: Iterable[str], key: Callable[[str], str]) -> None:
    seen = set()
    for name in names:
        if not (same := key(name)):
            raise DialgymError(f"one of the {what} has an empty name")
        if same in seen:
            raise DialgymError(f"two {what} are called {name!r}")
        seen.add(same)
