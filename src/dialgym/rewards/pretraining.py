"""The networks that the `rnn` and `gp` rewards train on simulated dialogues before they start."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from dialgym.corpus import Corpus
from dialgym.envs.collection import collect
from dialgym.errors import check_choice
from dialgym.rewards.recurrent import Autoencoder, SuccessRNN

EMBEDDINGS = ("unsupervised", "supervised")

_LABELLED, _UNLABELLED = 1000, 2000
# One seed for all runs, so that one cached network serves them all.
_SEED = 20_170_725


def simulate(env_id: str, settings: Mapping[str, Any], dialogues: int, seed: int) -> Corpus:
    """Dialogues of a system that takes any allowed action, and so often fails."""
    return collect(gymnasium.make_vec(env_id, 250, **settings), dialogues, seed)


def pretrained_rnn(env_id: str, settings: Mapping[str, Any], target: str = "binary") -> SuccessRNN:
    """A success estimator trained on 1,000 simulated dialogues and their true outcomes."""
    return SuccessRNN(target).fit(simulate(env_id, settings, _LABELLED, _SEED))


def pretrained_embedding(
    env_id: str, settings: Mapping[str, Any], embedding: str = "unsupervised"
) -> Autoencoder | SuccessRNN:
    """That estimator, or an autoencoder trained on 2,000 dialogues with no outcomes."""
    check_choice("embedding", embedding, EMBEDDINGS)
    if embedding == "supervised":
        return pretrained_rnn(env_id, settings)
    return Autoencoder().fit(simulate(env_id, settings, _UNLABELLED, _SEED).visible())
