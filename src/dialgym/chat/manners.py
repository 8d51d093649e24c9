"""Narrower masks for the policy that a chat trains for itself.

Simulated callers put up with being asked what they have just typed, and seldom ask a question
out of turn, so a policy trained on them has no reason to behave. People mind both.
"""

from typing import Any

import gymnasium
import numpy as np

from dialgym.arrays import Bools, Floats
from dialgym.corpus import Layout
from dialgym.tracking.tracker import BELIEVED

_CERTAIN, _LIKELY = 0.95, 0.5


class Manners:
    """Rules out what would be rude, from a Restaurants-v0 observation alone."""

    def __init__(self, layout: Layout) -> None:
        self._features = layout.features
        self._action = {name: number for number, name in enumerate(layout.actions)}
        self._slots = [
            name.partition(" ")[2] for name in layout.actions if name.startswith("select ")
        ]

    def narrow(self, observation: Floats, mask: Bools) -> Bools:
        """The allowed actions that are also polite; all the allowed ones if none is."""
        seen = dict(zip(self._features, observation.tolist(), strict=True))
        allowed = [
            action for action in map(self._action.__getitem__, self._polite(seen)) if mask[action]
        ]
        polite = np.zeros(len(mask), np.bool_)
        polite[allowed] = True
        return polite if allowed else mask

    def _polite(self, seen: dict[str, float]) -> list[str]:
        searched = seen["offer stands"] or seen["no match stands"]
        if seen["open request"] >= BELIEVED and (searched or seen["slots filled"]):
            return ["answer" if searched and seen["venue offered"] else "offer"]
        if seen["wants alternative"] >= _LIKELY and seen["slots filled"]:
            return ["alternative" if seen["offer stands"] else "offer"]
        questions = [
            f"{how} {slot}"
            for slot in self._slots
            if seen[f"{slot} belief"] < _CERTAIN
            for how in ("request", "confirm", "select")
            # Once there is an offer, only a doubt is worth a question.
            if seen[f"{slot} belief"] or not (searched or seen["venue offered"])
        ]
        follow_up = "ask for more" if seen["offer stands"] and not seen["heard repeat"] else "offer"
        return [*questions, follow_up, "bye"]


class Mannered(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Restaurants-v0 with `Manners` in its masks, to train on."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._manners = Manners(Layout.of(env))

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        return observation, self._narrowed(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._narrowed(observation, info)

    def _narrowed(self, observation: Floats, info: dict[str, Any]) -> dict[str, Any]:
        mask = self._manners.narrow(observation, info["action_mask"].astype(np.bool_))
        return info | {"action_mask": mask.astype(np.int8)}
