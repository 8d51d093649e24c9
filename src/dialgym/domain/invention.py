"""How the shipped domains make up their venues, the same on every machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.random import RandomState  # Unlike Generator's, its stream never changes.

from dialgym.domain.domain import Domain, Slot

#: An informable slot, and how many venues have each of its values.
Spread: TypeAlias = tuple[Slot, Mapping[str, int]]
#: A requestable slot, and what draws so many cells for it.
Detail: TypeAlias = tuple[Slot, Callable[[RandomState, int], list[str]]]

_STREETS = "Alder Bellows Cooper Dovecote Fuller Glover Osier Saddler Tanner Weir Wicket"


def invent(
    noun: str, names: Sequence[str], spreads: Sequence[Spread], details: Sequence[Detail], seed: int
) -> Domain:
    """A domain with one venue for each name, whose slots are dealt out independently."""
    random = RandomState(seed)
    columns = {"name": random.permutation(names).tolist()}
    for slot, counts in spreads:
        columns[slot.name] = random.permutation(np.repeat([*counts], [*counts.values()])).tolist()
    for slot, draw in details:
        columns[slot.name] = draw(random, len(names))
    return Domain(
        noun,
        tuple(replace(slot, values=tuple(sorted(counts))) for slot, counts in spreads),
        tuple(slot for slot, _ in details),
        tuple(
            {slot: (cell,) for slot, cell in zip(columns, row, strict=True)}
            for row in zip(*columns.values(), strict=True)
        ),
    )


def names_of(*parts: str) -> list[str]:
    """Every name that takes one word from each part."""
    return [" ".join(words) for words in product(*map(str.split, parts))]


def _addresses(random: RandomState, count: int) -> list[str]:
    streets = _STREETS.split()
    return [f"{random.randint(1, 120)} {random.choice(streets)} Street" for _ in range(count)]


def _phones(random: RandomState, count: int) -> list[str]:
    # 01632 960xxx is kept free of real subscribers, for fiction.
    return [f"01632 960{end:03}" for end in random.permutation(1000)[:count]]


def _postcodes(random: RandomState, count: int) -> list[str]:
    return [
        "ZT{} {}{}{}".format(*random.randint(1, 10, 2), *random.choice([*"ABDEHJLNPRSTW"], 2))
        for _ in range(count)
    ]


CONTACT_DETAILS: tuple[Detail, ...] = (
    (Slot("address"), _addresses),
    (Slot("phone", label="phone number"), _phones),
    (Slot("postcode"), _postcodes),
)
