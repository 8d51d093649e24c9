"""The networks that the `rnn` and `gp` rewards train on simulated dialogues before they start."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from dialgym.arrays import Array, Bools, Ints
from dialgym.corpus import Corpus, Layout
from dialgym.envs.collection import collect
from dialgym.errors import DialgymError, check_choice
from dialgym.plugins import Agent
from dialgym.registry import agent_class
from dialgym.rewards.online.recurrent import Autoencoder, SuccessRNN

EMBEDDINGS = ("unsupervised", "supervised")

_LABELLED, _UNLABELLED = 1000, 2000
# One seed for all runs, so that one cached network serves them all.
_SEED = 20_170_725


class _Erratic:
    """The handcrafted policy, where there is one, with each env's own share of random actions."""

    def __init__(self, layout: Layout, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        try:
            self._sensible: Agent | None = agent_class("handcrafted").create(layout, seed)
        except DialgymError:
            self._sensible = None

    def predict(self, seen: Array, deterministic: bool, action_masks: Bools) -> tuple[Ints, None]:
        actions = (self._rng.random(action_masks.shape) * action_masks).argmax(axis=1)
        if self._sensible is not None:
            steady = self._rng.random(len(seen)) >= np.linspace(0, 1, len(seen))
            actions = np.where(steady, self._sensible.act(seen, action_masks, True), actions)
        return actions, None


def simulate(env_id: str, settings: Mapping[str, Any], dialogues: int, seed: int) -> Corpus:
    """Dialogues of every quality from good to random, such as a learning policy holds."""
    env = gymnasium.make_vec(env_id, 250, **settings)
    return collect(env, dialogues, seed, _Erratic(Layout.of(env), seed))


def pretrained_rnn(env_id: str, settings: Mapping[str, Any], target: str = "binary") -> SuccessRNN:
    """A success estimator trained on 1,000 simulated dialogues and their true outcomes."""
    return SuccessRNN(target).fit(_practice(env_id, settings, _LABELLED))


def pretrained_embedding(
    env_id: str, settings: Mapping[str, Any], embedding: str = "unsupervised"
) -> Autoencoder | SuccessRNN:
    """That estimator, or an autoencoder trained on 2,000 dialogues with no outcomes."""
    check_choice("embedding", embedding, EMBEDDINGS)
    if embedding == "supervised":
        return pretrained_rnn(env_id, settings)
    return Autoencoder().fit(_practice(env_id, settings, _UNLABELLED).visible())


def _practice(env_id: str, settings: Mapping[str, Any], dialogues: int) -> Corpus:
    """The run's taste is hidden from every learner, so it is left out."""
    neutral = {name: value for name, value in settings.items() if name != "taste"}
    return simulate(env_id, neutral, dialogues, _SEED)
