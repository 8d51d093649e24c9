"""Rewards that are worked out while the agent talks, one environment at a time."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from dialgym.corpus import Layout
from dialgym.plugins import AnyEnv
from dialgym.rewards.model import GAMMA
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.raters import Rater
from dialgym.simulation.turn import TURN_REWARD

from .base import MaskedWrapper
from .judges import ActiveJudge, Judge, RatingJudge, RNNJudge, Shaper


class JudgedReward(MaskedWrapper):
    """Pay −1 a turn, and a judge's bonus when the dialogue terminates.

    The environment's reward is kept in `info["original_reward"]`, and an ending's `info` also
    holds the fields of `Verdict`. A dialogue that is only truncated is not judged.
    """

    def __init__(self, env: AnyEnv, judge: Judge) -> None:
        RecordConstructorArgs.__init__(self, judge=judge, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self.judge = judge
        self._states: list[Any] = []
        self._actions: list[int] = []

    def corrections(self) -> Corrections | None:
        """What is owed on earlier dialogues since the last call, for an agent that can refit."""
        return self.judge.corrections()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._states, self._actions = [np.array(observation)], []
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, original, terminated, truncated, info = self.env.step(action)
        self._states.append(np.array(observation))
        self._actions.append(int(action))
        reward = TURN_REWARD
        if terminated:
            verdict = self.judge(np.array(self._states), np.array(self._actions), info)
            info.update(verdict._asdict())
            reward += verdict.bonus
        info.setdefault("original_reward", original)
        return observation, reward, terminated, truncated, info


class ActiveReward(JudgedReward):
    """Learn what success looks like from a few ratings, asked for as the dialogues come.

    At each ending, `info` has the `probability` of success, whether the rater was `queried`, and
    the `queries` so far.

    Args:
        rater: A simulated rater's name, or any function of the ending's `info`, to which `states`
            and `actions` are added. It gives a rating, or None to decline.
        learner: `frugal_learner(Layout.of(env))` by default. It is not copied: give it late
            ratings, save it, or share it among environments.
        seed: For a simulated rater's errors.
    """

    def __init__(
        self,
        env: AnyEnv,
        rater: Rater | str = "noisy",
        learner: ActiveLearner | None = None,
        seed: int | None = 0,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, rater=rater, learner=learner, seed=seed, _disable_deepcopy=True
        )
        judge = ActiveJudge(Layout.of(env), rater, learner, seed)
        super().__init__(env, judge)
        self.learner = judge.learner


class SubjectiveReward(JudgedReward):
    """Ask about every dialogue, and pay 20 for a rating of success.

    A dialogue left unrated is marked `info["discard"]`, and earns the mean bonus so far.

    Args:
        rater, seed: As for `ActiveReward`.
        agreed: Also discard each dialogue whose rating is not its `info["is_success"]`.
    """

    def __init__(
        self, env: AnyEnv, rater: Rater | str = "noisy", agreed: bool = False, seed: int | None = 0
    ) -> None:
        RecordConstructorArgs.__init__(
            self, rater=rater, agreed=agreed, seed=seed, _disable_deepcopy=True
        )
        super().__init__(env, RatingJudge(rater, seed, agreed))


class RNNReward(JudgedReward):
    """Pay 20 where a trained `SuccessRNN` sees a success. It needs no ratings."""

    def __init__(self, env: AnyEnv, network: SuccessRNN) -> None:
        RecordConstructorArgs.__init__(self, network=network, _disable_deepcopy=True)
        super().__init__(env, RNNJudge(Layout.of(env), network))


class RNNShapedReward(MaskedWrapper):
    """Shape the reward with a potential: what a `SuccessRNN` predicts is still to come.

    The potential is 0 at a dialogue's start and end, so discounted returns stay as they were.

    Args:
        gamma: The agent's discount.
    """

    def __init__(self, env: AnyEnv, network: SuccessRNN, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, network=network, gamma=gamma, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._shaper = Shaper(Layout.of(env), network, gamma, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._shaper.forget(slice(None))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, original, terminated, truncated, info = self.env.step(action)
        turn = np.array([action]), np.array([observation]), np.array([terminated])
        info.setdefault("original_reward", original)
        return (
            observation,
            float(original) + self._shaper(*turn).item(),
            terminated,
            truncated,
            info,
        )
