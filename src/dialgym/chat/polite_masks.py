"""Narrower masks for the policy that a chat trains for itself.

Simulated callers put up with being asked what they have just typed, and seldom ask a question
out of turn, so a policy trained on them has no reason to behave. People mind both.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from dialgym.arrays import Bools, Floats
from dialgym.corpus.layout import SLOT_ACTIONS, Layout
from dialgym.tracking.tracker import BELIEVED

_CERTAIN, _LIKELY = 0.95, 0.5


class PoliteMask:
    """Narrows an environment's mask to what would not be rude, from the observation alone."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._beliefs = layout, layout.features_with("belief")
        self._questions = np.array([layout.actions_with(role) for role in SLOT_ACTIONS])

    def __call__(self, observation: Floats, mask: Bools) -> Bools:
        """The allowed actions of the first reply that has any; all the allowed ones if none has."""
        for actions in self._replies(observation):
            if mask[actions].any():
                polite = np.zeros_like(mask)
                polite[actions] = mask[actions]
                return polite
        return mask

    def _replies(self, observation: Floats) -> Iterator[list[int]]:
        """The actions that would be polite, for the most pressing thing first."""
        action = self._layout.action
        seen = dict(zip(self._layout.features, observation.tolist(), strict=True))
        searched = seen["offer stands"] or seen["no match stands"]
        if searched:
            yield [action("answer")]
        if seen["open request"] >= BELIEVED:
            yield [action("offer")]
        if seen["wants alternative"] >= _LIKELY:
            yield [action("alternative" if seen["offer stands"] else "offer")]
        beliefs = observation[self._beliefs]
        open_slots = beliefs < _CERTAIN
        if searched or seen["venue offered"]:
            open_slots &= beliefs > 0  # Only a doubt is then worth a question.
        wants_it_said = seen["heard repeat"] or seen["heard inform"] >= _LIKELY
        follow_up = "ask for more" if seen["offer stands"] and not wants_it_said else "offer"
        yield [*self._questions[:, open_slots].flat, action(follow_up), action("bye")]


class PolitelyMasked(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment whose masks pass through `PoliteMask`, to train on."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._polite = PoliteMask(Layout.of(env))

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        return observation, self._narrowed(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._narrowed(observation, info)

    def _narrowed(self, observation: Floats, info: dict[str, Any]) -> dict[str, Any]:
        mask = self._polite(observation, info["action_mask"].astype(np.bool_))
        return info | {"action_mask": mask.astype(np.int8)}
