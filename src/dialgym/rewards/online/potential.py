"""Shaping with a recurrent network's prediction as the potential (Su et al., 2015)."""

import numpy as np

from dialgym.arrays import Bools, Floats
from dialgym.compiled import compiled
from dialgym.rewards.model import check_gamma
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.payer import Payer, Step


class RNNShaping(Payer):
    """Pays own_t + γ·Φ_{t+1} − Φ_t, where Φ is the reward that a network predicts is to come.

    Φ is 0 at a dialogue's start and end, so discounted returns do not change (Ng et al., 1999).
    """

    def __init__(self, network: SuccessRNN, gamma: float) -> None:
        self.network, self.gamma, self.layout = network, check_gamma(gamma), network.fitted_layout

    def open(self, step: Step) -> None:
        assert step.layout
        self.network.fitted_layout.check_fits(step.layout, "this success RNN")
        self._memory = np.zeros((len(step), 2, self.network.settings["hidden"]), np.float32)
        self._potentials: Floats = np.zeros(len(step))

    def begin(self, rows: Bools | slice) -> None:
        self._memory[rows] = self._potentials[rows] = 0

    def pay(self, step: Step) -> Floats:
        to_come = self.network.advance(self._memory, step.actions, step.after, step.times + 1)
        return _shaped(step.own, self.gamma, self._potentials, to_come, step.ended)


@compiled
def _shaped(own: Floats, gamma: float, potentials: Floats, to_come: Floats, ended: Bools) -> Floats:
    """The shaped rewards [n]. `potentials` goes from Φ_t to Φ_{t+1}."""
    rewards = own - potentials
    for row in range(len(own)):
        potentials[row] = 0.0 if ended[row] else to_come[row]
        rewards[row] += gamma * potentials[row]
    return rewards
