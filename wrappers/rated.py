"""The sparse reward for an agent that interacts: each dialogue is rated as it ends."""

from typing import Any

import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError
from dialgym.plugins import Terms
from dialgym.rewards.adapters import paid
from dialgym.rewards.offline.sparse import Sparse
from dialgym.rewards.payer import Payer, Step
from dialgym.rewards.payment import ModelPayer
from dialgym.rewards.raters import Rater


def pay_ratings(env: Any, terms: Terms) -> Any:
    if terms.settings:
        raise DialgymError(f"the sparse reward has no setting {next(iter(terms.settings))!r}")
    return paid(paid(env, _Ratings(terms.rater)), ModelPayer(Sparse(terms.gamma)))


class _Ratings(Payer):
    """The rater's answers. Where it declines, their mean so far stands in: 0 might attract."""

    reads_observations = False

    def __init__(self, rater: Rater) -> None:
        self.rater, self.count, self.mean = rater, 0, 0.0

    def pay(self, step: Step) -> Floats:
        rewards = np.zeros(len(step))
        for row in filter(step.ended.item, step.done_rows):
            if (rating := self.rater(step.info(row))) is not None:
                self.count += 1
                self.mean += (rating - self.mean) / self.count
            rewards[row] = self.mean if rating is None else rating
        return rewards
