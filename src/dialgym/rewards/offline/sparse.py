"""The rating itself, paid when the dialogue ends."""

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import kernel
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.rewards.model import RewardModel
from dialgym.rewards.payment import Kernel


class Sparse(RewardModel):
    """γ^−(T−1)·P on the last of T transitions, so that the discounted return is the rating P.

    It learns nothing, and so judges rated dialogues only. Around an environment, P is the sum of
    that environment's own rewards.
    """

    name = "sparse"
    stationary = True
    reads_observations = False
    env_reward = "deferred"

    def learn(self, corpus: Corpus) -> None:
        """There are no parameters."""

    def check_fits(self, layout: Layout) -> None:
        """It fits any layout, fitted or not."""

    def turn_rewards(self, transitions: Transitions) -> Floats:
        return np.zeros(len(transitions.actions))

    def kernel(self) -> Kernel:
        return Kernel(_nothing)


@kernel
def _nothing(
    before: Array, actions: Ints, after: Array, times: Ints, ended: Bools, rewards: Floats
) -> None:
    rewards[:] = 0.0
