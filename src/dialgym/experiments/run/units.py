"""One unit and level for every corpus reward, whatever scale its ratings were given on."""

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus
from dialgym.rewards.model import RewardModel
from dialgym.rewards.payer import Payer, Step

# Of exploring dialogues' returns: much like Restaurants' own, which the agents' defaults suit.
_MEAN, _DEVIATION = -10.0, 10.0


class StandardUnit(Payer):
    """Rescales the rewards beneath it, in a way that changes no policy's rank.

        r' = a · (r + γ Φ(s') − Φ(s)),   with Φ = b until the dialogue ends, and 0 after

    which is potential-based shaping (Ng, Harada and Russell, 1999). On exploring dialogues, `a`
    gives the model's returns a standard deviation of 10, and `b` makes the mean return from a turn
    on -10. An agent whose values start at 0, and which explores by its doubt about them, then acts
    alike under five stars and under marks out of 100.
    """

    reads_observations = False

    def __init__(self, model: RewardModel, exploring: Corpus) -> None:
        steps = model.relabel(exploring).require_steps()
        assert steps.rewards is not None
        gamma, rewards = model.gamma, steps.rewards
        self._a = _DEVIATION / (steps.returns(rewards, gamma).std() or _DEVIATION)
        # The reward of turn t is in the returns from turns 0 to t, discounted by γ^t down to 1.
        shares = np.cumsum(gamma ** np.arange(steps.lengths.max()))
        b = np.mean(rewards * shares[steps.transitions().times]) - _MEAN / self._a
        self._shaping = self._a * b * np.array([gamma - 1, -1])

    def pay(self, step: Step) -> Floats:
        return self._a * step.own + self._shaping[step.ended.view(np.uint8)]
