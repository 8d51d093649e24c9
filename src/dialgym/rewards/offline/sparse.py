"""The rating itself, paid when the dialogue ends."""

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.rewards.model import RewardModel


class Sparse(RewardModel):
    """γ^−(T−1)·P on the last of T transitions, so that the discounted return is the rating P.

    It learns nothing, and so judges rated dialogues only. Around an environment, P is the sum of
    that environment's own rewards.
    """

    name = "sparse"
    stationary = True
    env_reward = "deferred"

    def learn(self, corpus: Corpus) -> None:
        """There are no parameters."""

    def check_fits(self, layout: Layout) -> None:
        """It fits any layout, fitted or not."""

    def turn_rewards(self, transitions: Transitions) -> Floats:
        return np.zeros(len(transitions.actions))
