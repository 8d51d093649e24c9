"""The network of what is new on a trip: which parts a caller wants, and how they go about each."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.errors import DialgymError
from dialgym.simulation.chance import alias_table
from dialgym.simulation.compiler import (
    Node,
    UserTables,
    in_agreed_order,
    joint_table,
    parents_first,
)
from dialgym.simulation.network import UserLike, naming, nodes_of, to_pgmpy

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

PART_COUNT, PART, OTHER_PART = "part_count", "part", "other"
MOST_WANTED = 3
# The bits of a part's habits, with the chance of each in the shipped network. Booking is fitted:
# 71% of MultiWOZ's dialogues then have a booking. Noticing is as often as DSTC2's callers correct
# a wrong implicit confirmation. The other two are chosen.
BOOKS, REFERS, NOTICES, FALLS_BACK = 8, 4, 2, 1
_HABITS = {"books": 0.493, "refers": 0.5, "notices": 0.61, "falls_back": 0.8}
_MULTIWOZ_PART_COUNTS = (0.24, 0.54, 0.22)
_STATES = {PART_COUNT: ("one", "two", "three"), **dict.fromkeys(_HABITS, ("no", "yes"))}


class TripUser(NamedTuple):
    """A caller's tables.

    Attributes:
        speech: Those of the user network, which speaks within each topic.
        part_counts: The alias table of how many parts they want, less one.
        popularity: [part counts, parts] Parts are drawn one by one, in these proportions.
        habits: The alias table [part counts × parts, habits].
    """

    speech: UserTables
    part_counts: Ints
    popularity: Floats
    habits: Ints


def load_trip_network(trip: "UserLike | None" = None) -> "DiscreteBayesianNetwork":
    """The shipped network of `Trips-v0`, or that of an XMLBIF file, as a pgmpy network."""
    return to_pgmpy(_nodes_of(trip))


def compile_trip(trip: "UserLike | None", parts: Sequence[str], speech: UserTables) -> TripUser:
    """Check a network, and turn it into tables for these parts."""
    network = _nodes_of(trip)
    with naming(network if trip is None else trip):
        nodes = in_agreed_order(network, _STATES, [PART, *_STATES])
        parents_first(nodes)  # It refuses a cycle.
        states = nodes[PART].states
        for part in parts:
            if part not in states and OTHER_PART not in states:
                raise DialgymError(f"{PART!r} needs the state {part!r}, or {OTHER_PART!r}")
        sizes = {name: len(node.states) for name, node in nodes.items()}
        joint = joint_table([*nodes.values()], [], [PART_COUNT, PART, *_HABITS], sizes)
        ours = [states.index(part if part in states else OTHER_PART) for part in parts]
        joint = joint.reshape(MOST_WANTED, len(states), -1)
        counts, joint = joint.sum(axis=(1, 2)), joint[:, ours]
        popularity = np.ascontiguousarray(joint.sum(axis=2))
        if not popularity[counts > 0].any(axis=1).all():
            raise DialgymError(f"some callers would want none of {', '.join(parts)}")
    # What has no chance is never drawn, but its row must still be a distribution.
    habits = np.where(popularity[..., None] > 0, joint, 1).reshape(-1, joint.shape[2])
    habits = np.ascontiguousarray(habits / habits.sum(axis=1, keepdims=True))
    return TripUser(speech, alias_table(counts[None]), popularity, alias_table(habits))


def _nodes_of(trip: "UserLike | None") -> list[Node]:
    if isinstance(trip, str | os.PathLike) and not os.path.isfile(trip):  # noqa: PTH113
        raise DialgymError(f"there is no file {trip}: give trip an XMLBIF file or a pgmpy network")
    if not (trip is None or isinstance(trip, str | os.PathLike) or hasattr(trip, "get_cpds")):
        raise DialgymError(f"trip must be an XMLBIF file or a pgmpy network, not {trip!r}")
    if trip is not None:
        return nodes_of(trip)
    parts = ("hotel", "restaurant", "train", OTHER_PART)
    return [
        Node(PART_COUNT, _STATES[PART_COUNT], (), np.array(_MULTIWOZ_PART_COUNTS)),
        Node(PART, parts, (), np.full(len(parts), 1 / len(parts))),
        *(
            Node(name, _STATES[name], (PART,), np.repeat([[1 - chance], [chance]], len(parts), 1))
            for name, chance in _HABITS.items()
        ),
    ]
