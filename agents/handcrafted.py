"""Policies written by hand. They are stated by role, so they run on any domain."""

from typing import Any, Self

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.plugins import Agent
from dialgym.stored import Fields, Format
from dialgym.tracking.tracker import BELIEVED


def _with_a_layout(old: Fields) -> Fields:
    """Version 1 held only the names. Those of TownInfo's states begin with a count."""
    return old | {"layout": [old["actions"], old["features"], old["features"][0][0].isdigit()]}


class Handcrafted(Agent):
    """Rules that need no training.

    In TownInfo it asks until every slot is filled, and closes. In Restaurants it confirms doubtful
    values, asks for a few slots, offers a venue, and answers what it is asked. In Trips it does
    that for each topic, and books once it has every detail.

    Args:
        trusted: The belief below which a value is confirmed before it is searched for.
        enough: How many slots to fill before the first offer. After it, callers correct the rest.
            By default 3, and in Trips all.
    """

    file_format = Format(
        "Handcrafted agent",
        2,
        {"layout": Layout, "trusted": float, "enough": int},
        {1: _with_a_layout},
    )
    is_greedy = True

    def __init__(self, layout: Layout, trusted: float = 0.4, enough: int | None = None) -> None:
        if enough is None:
            enough = len(layout.slots) if layout.has_topics else 3
        self.layout, self.trusted, self.enough = layout, trusted, enough
        try:
            self.act(layout.blank_observations(), None, True)
        except DialgymError as error:
            raise DialgymError(
                f"the handcrafted agent knows only TownInfo, Restaurants and Trips, and {error}"
            ) from None

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, **settings)

    def for_layout(self, layout: Layout) -> Self:
        return self if layout == self.layout else type(self)(layout, self.trusted, self.enough)

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        self.layout.check_observations(observations, "this handcrafted agent")
        return (self._serve if "offer" in self.layout.actions else self._fill)(observations)

    def _fill(self, observations: Array) -> Ints:
        layout = self.layout
        ask, close = layout.action("ask"), layout.action("close")
        if not layout.discrete:
            return np.where(observations[:, layout.feature("empty")] > 0, ask, close)
        full = np.char.startswith(layout.features, "0 empty,")
        if not full.any():
            raise DialgymError("this layout's states do not count the empty slots")
        return np.where(full[observations], close, ask)

    def _serve(self, observations: Floats) -> Ints:
        layout, action = self.layout, self.layout.action

        def seen(name: str) -> Floats:
            return observations[:, layout.feature(name)]

        def of_slots(role: str) -> Floats:
            return observations[:, [layout.feature(role, slot) for slot in layout.slots]]

        stands, repeats = seen("offer stands") > 0, seen("system repeats")
        request, confirm = layout.actions_with("request"), layout.actions_with("confirm")
        beliefs = of_slots("belief")
        filled, trip = beliefs >= BELIEVED, layout.has_topics
        on_topic = of_slots("on topic") > 0 if trip else np.ones_like(filled)
        booking = seen("booking") > 0 if trip else np.zeros_like(stands)
        unconfirmed = on_topic & (of_slots("confirmed") == 0)
        # A third try at one question would wear out the caller's patience.
        fresh = on_topic & ((of_slots("in focus") == 0) | (repeats < 0.5)[:, None])
        doubtful, missing = filled & (beliefs < self.trusted) & unconfirmed & fresh, ~filled & fresh
        wishes = filled & (of_slots("don't care") == 0)
        few = (filled.sum(axis=1) < self.enough) | ~wishes.any(axis=1)
        lacking = booking[:, None] & on_topic & ~wishes
        searched = (seen("venue offered") > 0) | (seen("no match stands") > 0)
        waiting, stuck = seen("open request") >= BELIEVED, repeats > 0.5
        least_sure = np.where(unconfirmed, beliefs, 2).argmin(axis=1)
        rules: list[tuple[Bools, Ints | int]] = [
            ((seen("heard bye") >= 0.5) & stands & ~waiting, action("bye")),
            (on_topic.sum(axis=1) == 0, action("ask for more")),
            (doubtful.any(axis=1), confirm[doubtful.argmax(axis=1)]),
            (lacking.any(axis=1), request[(lacking * (1 + fresh)).argmax(axis=1)]),
            (missing.any(axis=1) & few & ~searched, request[missing.argmax(axis=1)]),
            (filled.sum(axis=1) == 0, request[fresh.argmax(axis=1)]),
            (stuck & (seen("system no match") > 0) & unconfirmed.any(axis=1), request[least_sure]),
            (booking & ~stands, action("book" if trip else "offer")),
            (~stands, action("offer")),
            (waiting, action("answer")),
            (stuck & (seen("system offer") > 0), action("ask for more")),
            (seen("wants alternative") >= 0.5, action("alternative")),
            (seen("system ask more") > 0, action("offer")),
        ]
        chosen: Ints = np.full(len(observations), action("ask for more"))
        for applies, actions in reversed(rules):  # The first rule that applies wins.
            chosen = np.where(applies, actions, chosen)
        return chosen
