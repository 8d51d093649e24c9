"""Score a policy on fresh dialogues."""

from dataclasses import dataclass, field

import gymnasium
import numpy as np

from dialgym.arrays import Floats
from dialgym.envs.rollout import EnvLike, PolicyLike, Rollout, batch_policy
from dialgym.experiments.statistics import Estimate, mean_interval, share_interval
from dialgym.rewards.adapters import unpaid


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

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of "score", "turns" and "success"."""
        return {name: (low, high) for name, (_, low, high) in self._estimates().items()}

    def __str__(self) -> str:
        lines = "score    {score}\nsuccess  {success:.1%}\nturns    {turns:.1f}"
        return lines.format_map(self._estimates())

    def _estimates(self) -> dict[str, Estimate]:
        successes = self.outcomes["is_success"]
        return {
            "score": mean_interval(self.outcomes["score"]),
            "turns": mean_interval(self.outcomes["turns"]),
            "success": share_interval(successes, len(successes)),
        }


def evaluate(
    policy: PolicyLike, env: EnvLike, dialogues: int = 1000, seed: int | None = None
) -> Evaluation:
    """The true score of a policy, whatever reward the env's wrappers pay.

    dialgym's reward wrappers stand aside meanwhile: they ask for no rating, and learn nothing.

    Args:
        policy: Anything with SB3's `predict`, recurrent or not, or a function of one observation.
        env: Any env with Discrete actions. Where its `info` has no score, the return stands in.
    """
    with unpaid(gymnasium.make(env) if isinstance(env, str) else env) as bare:
        outcomes = _outcomes(policy, Rollout(bare, dialogues), dialogues, seed)
    score, turns, success = (
        float(outcomes[key].mean()) for key in ("score", "turns", "is_success")
    )
    return Evaluation(score, turns, success, outcomes)


def _outcomes(
    policy: PolicyLike, rollout: Rollout, dialogues: int, seed: int | None
) -> dict[str, Floats]:
    returns, lengths = np.zeros((2, rollout.envs.num_envs))
    envs, endings = [], []
    for frame in rollout.play(batch_policy(policy, rollout.envs), dialogues, seed):
        returns = (returns + frame.info.get("original_reward", frame.rewards)) * ~frame.first
        lengths = (lengths + 1) * ~frame.first
        rows = np.flatnonzero(frame.ended & frame.counted)
        if len(rows):
            envs.append(rows)
            found = {"score": returns[rows], "turns": lengths[rows]}
            for name, column in frame.info.items():
                numeric = isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
                if numeric and column.ndim == 1 and not name.startswith("_"):
                    told = frame.info[f"_{name}"][rows] if f"_{name}" in frame.info else True
                    found[name] = np.where(told, column[rows], found.get(name, np.nan))
            endings.append(found)
    # Env by env, so that the same place holds the same caller under every policy.
    order = np.argsort(np.concatenate(envs), kind="stable")
    columns = {
        name: np.concatenate(
            [found.get(name, np.full_like(found["score"], np.nan)) for found in endings]
        )[order]
        for name in dict.fromkeys(["is_success", *(name for found in endings for name in found)])
    }
    successes = columns["is_success"]
    if not np.isnan(successes).all():  # A dialogue that was cut short has no verdict, and failed.
        columns["is_success"] = np.nan_to_num(successes)
    return {k: v for k, v in columns.items() if k == "is_success" or not np.isnan(v).any()}
