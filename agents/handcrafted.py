"""Policies written by hand, for both tasks and any domain."""

from typing import Any, Self

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.plugins import Agent
from dialgym.tracking import town_info
from dialgym.tracking.tracker import BELIEVED


class Handcrafted(Agent):
    """Rules that need no training.

    In TownInfo it asks until every slot is filled, and closes. In Restaurants it confirms doubtful
    values, asks for a few slots, offers a venue, and answers what it is asked.

    Args:
        trusted: The belief below which a value is confirmed before it is searched for.
        enough: How many slots to fill before the first offer. After it, callers correct the rest.
    """

    def __init__(self, layout: Layout, trusted: float = 0.4, enough: int = 3) -> None:
        if layout.actions != town_info.ACTIONS and "offer stands" not in layout.features:
            raise DialgymError("the handcrafted agent knows only TownInfo-v0 and Restaurants-v0")
        self.actions, self.features = list(layout.actions), list(layout.features)
        self.trusted, self.enough = trusted, enough

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, **settings)

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        if observations.ndim > 1 and observations.shape[1] != len(self.features):
            raise DialgymError(
                f"this handcrafted agent was made for {len(self.features)} features, "
                f"but is used on {observations.shape[1]}"
            )
        if "offer" in self.actions:
            return self._serve(observations)
        if observations.ndim == 1:
            empty = np.array([int(state.split()[0]) for state in self.features])[observations]
        else:
            empty = observations[:, 0]
        return np.where(empty > 0, town_info.ASK, town_info.CLOSE)

    def _serve(self, observations: Floats) -> Ints:
        slots = [name.removeprefix("request ") for name in self.actions[:-5:3]]
        seen = dict(zip(self.features, observations.T, strict=True))
        action = {name: number for number, name in enumerate(self.actions)}
        beliefs, confirmed, indifferent, in_focus = (
            observations[:, : 5 * len(slots)].reshape(len(observations), -1, 5)[..., feature]
            for feature in (0, 2, 3, 4)
        )
        filled = beliefs >= BELIEVED
        offered, stands = seen["venue offered"] > 0, seen["offer stands"] > 0
        # A third try at one question would wear out the caller's patience.
        fresh = (in_focus == 0) | (seen["system repeats"] < 0.5)[:, None]
        doubtful = filled & (beliefs < self.trusted) & (confirmed == 0) & fresh
        missing = ~filled & fresh
        wishes = (filled & (indifferent == 0)).sum(axis=1)
        few = (filled.sum(axis=1) < self.enough) | (wishes == 0)
        waiting = seen["open request"] >= BELIEVED
        stuck = seen["system repeats"] > 0.5
        unsure = np.where(confirmed == 0, beliefs, 2).argmin(axis=1)
        rules: list[tuple[Bools, Ints | int]] = [
            ((seen["heard bye"] >= 0.5) & stands & ~waiting, action["bye"]),
            (doubtful.any(axis=1), 3 * doubtful.argmax(axis=1) + 1),
            (
                missing.any(axis=1) & few & ~offered & (seen["no match stands"] == 0),
                3 * missing.argmax(axis=1),
            ),
            (filled.sum(axis=1) == 0, 3 * fresh.argmax(axis=1)),
            (stuck & (seen["system no match"] > 0) & (confirmed == 0).any(axis=1), 3 * unsure),
            (~stands, action["offer"]),
            (waiting, action["answer"]),
            (stuck & (seen["system offer"] > 0), action["ask for more"]),
            (seen["wants alternative"] >= 0.5, action["alternative"]),
            (seen["system ask more"] > 0, action["offer"]),
        ]
        chosen: Ints = np.full(len(observations), action["ask for more"])
        for applies, actions in reversed(rules):  # The first rule that applies wins.
            chosen = np.where(applies, actions, chosen)
        return chosen
