"""A corpus's acts, renumbered as the tracker expects them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Bools, Floats, Ints, group_of_rows
from dialgym.corpus.turns import Ragged, Turns
from dialgym.domain import DomainLike, as_domain
from dialgym.domain.vocabulary import FIELD_MASK, NO_SLOT, SLOT_SHIFT, Kind
from dialgym.errors import DialgymError
from dialgym.tables.cells import name_key

_COMMON = 0.05  # A slot that the system never asks for counts if users give it this often.


class Script(NamedTuple):
    """The columns of `Turns` as plain arrays, for compiled code that replays them."""

    offsets: Ints
    system: Ints
    system_offsets: Ints
    n_best: Ints
    heard: Ints
    heard_offsets: Ints
    confidences: Floats
    said: Ints
    said_offsets: Ints
    transcribed: Bools
    goals: Ints
    goal_offsets: Ints


def informable_slots(turns: Turns) -> tuple[str, ...]:
    """The slots that a corpus's callers search by, sorted as a domain's are."""
    system, heard = turns.system.values, turns.heard.values
    questions = [Kind.REQUEST, Kind.CONFIRM, Kind.SELECT]
    asked = _slots(system[np.isin(system & FIELD_MASK, questions)])
    best = np.zeros(len(turns.heard) + 1, dtype=np.bool_)
    best[turns.n_best[:-1]] = True
    told = heard[best[group_of_rows(turns.heard.offsets)] & (heard & FIELD_MASK == Kind.INFORM)]
    common = np.flatnonzero(np.bincount(_slots(told)) >= _COMMON * (len(turns.offsets) - 1))
    # A slot with only one value, as in type=restaurant, tells no venue from another.
    varied = np.flatnonzero(np.bincount(_slots(np.unique(told))) > 1)
    numbers = {*np.unique(asked), *np.intersect1d(common, varied)} - {NO_SLOT}
    names = sorted(turns.vocabulary.slots[number] for number in numbers)
    found = {name_key(name): name for name in names if name_key(name) != "name"}
    if not found:
        raise DialgymError(
            "the corpus has no slot to search by: no act such as request(food) or inform(food=thai)"
        )
    return tuple(found.values())


def slots_to_track(turns: Turns, domain: DomainLike) -> tuple[str, ...]:
    """The domain's informable slots or, without a domain, the corpus's."""
    if domain is None:
        return informable_slots(turns)
    return as_domain(domain).informable_names


def script_of(turns: Turns, slots: Sequence[str]) -> Script:
    """Number these slots from 0, the venue's name next, and all others after that."""
    wanted = {name_key(name): number for number, name in enumerate([*slots, "name"])}
    keys = [name_key(name) for name in turns.vocabulary.slots]
    if not any(wanted.get(key, len(slots)) < len(slots) for key in keys):
        raise DialgymError(
            f"the corpus speaks of {', '.join(turns.vocabulary.slots[:12]) or 'no slot'}, and of "
            f"none of the domain's slots ({', '.join(slots)}): give it its own domain"
        )
    numbers = np.full(NO_SLOT + 1, NO_SLOT)
    numbers[: len(keys)] = [wanted.setdefault(key, len(wanted)) for key in keys]

    def renumbered(acts: Ragged) -> tuple[Ints, Ints]:
        codes = acts.values
        named = (codes & FIELD_MASK == Kind.OFFER) & (_slots(codes) == NO_SLOT)
        slot = np.where(named, len(slots), numbers[_slots(codes)])
        return codes & ~(FIELD_MASK << SLOT_SHIFT) | slot << SLOT_SHIFT, _int64(acts.offsets)

    return Script(
        _int64(turns.offsets),
        *renumbered(turns.system),
        _int64(turns.n_best),
        *renumbered(turns.heard),
        np.ascontiguousarray(turns.confidences, dtype=np.float32),
        *renumbered(turns.said),
        np.ascontiguousarray(turns.transcribed),
        *renumbered(turns.goals),
    )


def _slots(codes: Ints) -> Ints:
    return codes >> SLOT_SHIFT & FIELD_MASK


def _int64(offsets: Ints) -> Ints:
    return np.ascontiguousarray(offsets, dtype=np.int64)
