"""Score a policy on fresh dialogues."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.envs.rollout import EnvLike, PolicyLike, Stage, batch_policy
from dialgym.experiments.statistics import Estimate, bootstrap


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Means over the dialogues. `success` is NaN for an env that does not report it.

    Attributes:
        outcomes: Each number in the final `info`, as an array with an entry for each dialogue.
    """

    score: float
    turns: float
    success: float
    outcomes: dict[str, Floats] = field(repr=False)

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of "score", "turns" and "success"."""
        columns = {"score": "score", "turns": "turns", "success": "is_success"}
        return {name: bootstrap(self.outcomes[key])[1:] for name, key in columns.items()}

    def __str__(self) -> str:
        score, success, turns = (
            Estimate(getattr(self, name), *self.intervals[name])
            for name in ("score", "success", "turns")
        )
        return f"score    {score}\nsuccess  {success.as_share():.1%}\nturns    {turns:.1f}"


def evaluate(
    policy: PolicyLike, env: EnvLike, dialogues: int = 1000, seed: int | None = None
) -> Evaluation:
    """The true score of a policy, whatever reward the env's wrappers pay.

    Args:
        policy: Anything with SB3's `predict`, or a function of one observation.
        env: Any env with Discrete actions. Where its `info` has no score, the return stands in.
    """
    stage = Stage(env, dialogues)
    returns, lengths = np.zeros((2, stage.envs.num_envs))
    parts: defaultdict[str, list[Array]] = defaultdict(list)
    envs = []
    for frame in stage.play(batch_policy(policy, stage.layout), seed):
        returns = (returns + frame.info.get("original_reward", frame.rewards)) * ~frame.first
        lengths = (lengths + 1) * ~frame.first
        rows = np.flatnonzero(frame.ended & frame.counted)
        if len(rows):
            envs.append(rows)
            for name, column in ({"score": returns, "turns": lengths} | frame.info).items():
                numeric = isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
                if numeric and column.ndim == 1 and not name.startswith("_"):
                    parts[name].append(column[rows])
    # Env by env, so that the same place holds the same caller under every policy.
    order = np.argsort(np.concatenate(envs), kind="stable")
    outcomes = {"is_success": np.full(dialogues, np.nan)} | {
        name: np.concatenate(columns)[order].astype(np.float64)
        for name, columns in parts.items()
        if len(columns) == len(envs)
    }
    score, turns, success = (
        float(outcomes[key].mean()) for key in ("score", "turns", "is_success")
    )
    return Evaluation(score, turns, success, outcomes)
