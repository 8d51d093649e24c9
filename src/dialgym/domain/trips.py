"""Several domains in one dialogue, each with its booking."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote

from dialgym.domain.domain import Domain, Slot
from dialgym.domain.quantities import TIME
from dialgym.domain.sources import DomainLike, as_domain, is_several
from dialgym.domain.toml import save_domain
from dialgym.errors import DialgymError
from dialgym.files import PathLike
from dialgym.tables.cells import name_key

MAX_PARTS, MAX_TOPIC_SLOTS, MAX_SUBJECTS = 8, 20, 64

_TABLE_ENDINGS = (".toml", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".db", ".sqlite")
_OPENING_HOURS = re.compile("open|clos|check")
_DAY = Slot(
    "day",
    ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    prompt="Which day is it for?",
)
_TIME = Slot(
    "time",
    tuple(f"{half // 2}:{half % 2 * 30:02}" for half in range(24, 43)),
    prompt="For what time?",
    scale=TIME,
)
_PEOPLE = Slot(
    "people",
    tuple(map(str, range(1, 9))),
    label="number of people",
    prompt="For how many people?",
)


@dataclass(frozen=True, eq=False)
class TripDomain:
    """The parts that a trip may have, such as "hotel", each with its domain.

    A dialogue is about one *topic* at a time: the search for a part, or its booking.
    """

    parts: Mapping[str, Domain]

    def __post_init__(self) -> None:
        if not 1 <= len(self.parts) <= MAX_PARTS:
            raise DialgymError(f"a trip needs 1 to {MAX_PARTS} domains, not {len(self.parts)}")
        for name, domain in self.parts.items():
            if not (isinstance(name, str) and name[:1].isalpha()):
                raise DialgymError(f"a part's name must begin with a letter, unlike {name!r}")
            if f"{name} booking" in self.parts:
                raise DialgymError(f"'{name} booking' is the booking of {name}: rename that part")
            if "booking" in domain.vocabulary().slots:
                raise DialgymError(f"'{name} booking' is the booking of {name}: rename that slot")
            if len(domain.informable) > MAX_TOPIC_SLOTS:
                raise DialgymError(
                    f"{name} has {len(domain.informable)} slots to search by; "
                    f"the limit on a trip is {MAX_TOPIC_SLOTS}"
                )
        # The same domains then give the same dialogues, in whatever order they were listed.
        object.__setattr__(self, "parts", dict(sorted(self.parts.items())))
        if len(self.subjects) > MAX_SUBJECTS:
            raise DialgymError(f"a trip may have {MAX_SUBJECTS} slots, not {len(self.subjects)}")

    @cached_property
    def topics(self) -> dict[str, Domain]:
        """Each part, and after it its booking, as a search among the possible bookings."""
        topics: dict[str, Domain] = {}
        for name, domain in self.parts.items():
            topics |= {name: domain, f"{name} booking": _booking_of(domain)}
        return topics

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        """The names of the informable slots. Those that several topics share stand once."""
        names = sorted(name for domain in self.topics.values() for name in domain.informable_names)
        spelt = {name_key(name): name for name in names}
        return tuple(spelt[key] for key in sorted(spelt))


TripDomainLike: TypeAlias = (
    TripDomain | Mapping[str, DomainLike] | Sequence[DomainLike] | Domain | PathLike | None
)


def as_trip_domain(domains: TripDomainLike) -> TripDomain:
    """A mapping from parts to domains, a list or a folder of domains, or the shipped three.

    A list may be written with commas. In a list or a folder, a part is named by its domain's noun
    or, without one, by its file.
    """
    if domains is None:
        return _shipped()
    if isinstance(domains, TripDomain):
        return domains
    if isinstance(domains, Mapping):
        return TripDomain({name: as_domain(domain) for name, domain in domains.items()})
    parts: dict[str, Domain] = {}
    sources: dict[str, object] = {}
    for source in _listed(domains):
        domain = as_domain(source)
        by_file = domain.noun == "venue" and isinstance(source, str | os.PathLike)
        name = Path(str(source)).stem.lower() if by_file else domain.noun
        if name in parts:
            both = "" if isinstance(source, Domain) else f", {sources[name]} and {source}"
            raise DialgymError(f"two domains are of {name}s{both}: leave one out")
        parts[name], sources[name] = domain, source
    return TripDomain(parts)


def save_trip_domain(domain: TripDomain, folder: Path) -> None:
    """Write a domain file for each part, into a folder that `as_trip_domain` reads back."""
    for name, part in domain.parts.items():
        save_domain(replace(part, noun=name), folder / f"{quote(name, safe='')}.toml")


def _listed(domains: Any) -> Sequence[DomainLike]:
    if not is_several(domains):
        return [domains]
    if isinstance(domains, list | tuple):
        return domains
    if Path(domains).is_dir():
        return _files_in(Path(domains))
    return [name.strip() for name in str(domains).split(",") if name.strip()]


@cache
def _shipped() -> TripDomain:
    return as_trip_domain(["restaurants", "hotels", "trains"])


def _files_in(folder: Path) -> list[Path]:
    found = [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in _TABLE_ENDINGS
        and not file.name.startswith((".", "~$"))
        and not file.name.endswith(".venues.json")
    ]
    if not found:
        raise DialgymError(f"{folder} holds no domain file and no table of venues")
    return found


def _booking_of(domain: Domain) -> Domain:
    """A booking needs a day, a time and a number of people. A train has the first two itself."""
    dated = any(name_key(slot.name) in ("day", "date", "weekday") for slot in domain.informable)
    times = (slot.name for slot in domain.informable if slot.scale == TIME)
    timed = any(not _OPENING_HOURS.search(name_key(name)) for name in times)
    return _bookings(not dated, not timed)


@cache
def _bookings(with_day: bool, with_time: bool) -> Domain:
    slots = [_DAY] * with_day + [_TIME] * with_time + [_PEOPLE]
    venues = (
        {"name": (" ".join(values),)} | {s.name: (v,) for s, v in zip(slots, values, strict=True)}
        for values in product(*(slot.values for slot in slots))
    )
    return Domain("booking", tuple(replace(s, essential=True) for s in slots), (), tuple(venues))
