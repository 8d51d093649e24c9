"""The twins of the on-line reward wrappers, for vector environments in any autoreset mode."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.rewards.model import GAMMA
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.raters import Rater
from dialgym.simulation.turn import TURN_REWARD

from .base import FollowingWrapper, one_of
from .judges import ActiveJudge, Judge, RatingJudge, RNNJudge, Shaper, Verdict


class JudgedReward(FollowingWrapper):
    """Pay −1 a turn, and one judge's bonus as each dialogue terminates.

    The verdicts go where the environment puts an ending's facts: in `info`, or under SAME_STEP in
    `info["final_info"]`.
    """

    def __init__(self, env: VectorEnv, judge: Judge) -> None:
        RecordConstructorArgs.__init__(self, judge=judge, _disable_deepcopy=True)
        super().__init__(env)
        self.judge, space = judge, env.single_observation_space
        self._rows, self._times = np.arange(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._states = np.zeros((self.num_envs, 32, *(space.shape or ())), space.dtype)
        self._actions = np.zeros((self.num_envs, 32), np.int64)

    def corrections(self) -> Corrections | None:
        """What is owed on earlier dialogues since the last call, for an agent that can refit."""
        return self.judge.corrections()

    def _begin(self, rows: Bools, observations: Array) -> None:
        self._times[rows], self._states[rows, 0] = 0, observations[rows]

    def _pay(
        self, actions: Ints, reached: Array, original: Floats, ended: Bools, ending: dict[str, Any]
    ) -> Floats:
        self._actions[self._rows, self._times] = actions
        self._times += 1
        if self._times.max() == self._actions.shape[1]:
            self._states = np.concatenate([self._states, self._states], axis=1)
            self._actions = np.concatenate([self._actions, self._actions], axis=1)
        self._states[self._rows, self._times] = reached
        rewards = np.full(self.num_envs, TURN_REWARD)
        if ended.any():
            verdicts = [self._judge(row, ending) for row in np.flatnonzero(ended).tolist()]
            for name, values in zip(Verdict._fields, zip(*verdicts, strict=True), strict=True):
                ending[name], ending[f"_{name}"] = (
                    np.zeros(len(ended), type(values[0])),
                    ended.copy(),
                )
                ending[name][ended] = values
            rewards += ending["bonus"]
        return rewards

    def _judge(self, row: int, ending: Mapping[str, Any]) -> Verdict:
        turns = self._times[row]
        states, actions = self._states[row, : turns + 1].copy(), self._actions[row, :turns].copy()
        return self.judge(states, actions, one_of(ending, row))


class ActiveReward(JudgedReward):
    """`dialgym.wrappers.ActiveReward`, with one learner for all the environments."""

    def __init__(
        self,
        env: VectorEnv,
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
    """`dialgym.wrappers.SubjectiveReward`, for a vector environment."""

    def __init__(
        self,
        env: VectorEnv,
        rater: Rater | str = "noisy",
        agreed: bool = False,
        seed: int | None = 0,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, rater=rater, agreed=agreed, seed=seed, _disable_deepcopy=True
        )
        super().__init__(env, RatingJudge(rater, seed, agreed))


class RNNReward(JudgedReward):
    """`dialgym.wrappers.RNNReward`, for a vector environment."""

    def __init__(self, env: VectorEnv, network: SuccessRNN) -> None:
        RecordConstructorArgs.__init__(self, network=network, _disable_deepcopy=True)
        super().__init__(env, RNNJudge(Layout.of(env), network))


class RNNShapedReward(FollowingWrapper):
    """`dialgym.wrappers.RNNShapedReward`, for a vector environment."""

    def __init__(self, env: VectorEnv, network: SuccessRNN, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, network=network, gamma=gamma, _disable_deepcopy=True)
        super().__init__(env)
        self._shaper = Shaper(Layout.of(env), network, gamma, self.num_envs)

    def _begin(self, rows: Bools, observations: Array) -> None:
        self._shaper.forget(rows)

    def _pay(
        self, actions: Ints, reached: Array, original: Floats, ended: Bools, ending: dict[str, Any]
    ) -> Floats:
        return original + self._shaper(actions, reached, ended)
