"""The sparse reward for an agent that interacts: each dialogue is rated as it ends."""

from collections.abc import Mapping
from typing import Any, SupportsFloat

import numpy as np
from gymnasium.vector import VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.errors import DialgymError
from dialgym.plugins import AnyEnv, Terms

from . import learnt, learnt_vector
from .base import FollowingWrapper, MaskedWrapper, one_of


def pay_ratings(env: AnyEnv, terms: Terms) -> AnyEnv:
    return learnt.SparseReward(_Rated(env, _Ratings(terms)), terms.gamma)


def pay_vector_ratings(env: VectorEnv, terms: Terms) -> VectorEnv:
    return learnt_vector.SparseReward(_VectorRated(env, _Ratings(terms)), terms.gamma)


class _Ratings:
    """The rater's answers. Where it declines, their mean so far stands in: 0 might attract."""

    def __init__(self, terms: Terms) -> None:
        if terms.settings:
            raise DialgymError(f"the sparse reward has no setting {next(iter(terms.settings))!r}")
        self.rater, self.count, self.mean = terms.rater, 0, 0.0

    def __call__(self, info: Mapping[str, Any]) -> float:
        rating = self.rater(info)
        if rating is None:
            return self.mean
        self.count += 1
        self.mean += (rating - self.mean) / self.count
        return rating


class _Rated(MaskedWrapper):
    def __init__(self, env: AnyEnv, rate: _Ratings) -> None:
        super().__init__(env)
        self._rate = rate

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, original, terminated, truncated, info = self.env.step(action)
        info.setdefault("original_reward", original)
        return observation, self._rate(info) if terminated else 0.0, terminated, truncated, info


class _VectorRated(FollowingWrapper):
    def __init__(self, env: VectorEnv, rate: _Ratings) -> None:
        super().__init__(env)
        self._rate = rate

    def _begin(self, rows: Bools, observations: Array) -> None:
        """It remembers nothing of a dialogue."""

    def _pay(
        self, actions: Ints, reached: Array, original: Floats, ended: Bools, ending: dict[str, Any]
    ) -> Floats:
        rewards = np.zeros(self.num_envs)
        rewards[ended] = [self._rate(one_of(ending, row)) for row in np.flatnonzero(ended).tolist()]
        return rewards
