"""Making a plugin repeat, whether it takes a seed or draws from the global generators."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np

from dialgym.plugins import CorpusReward
from dialgym.rewards.model import RewardModel
from dialgym.saved import START_FROM, load_reward


def new_model(plugin: CorpusReward, gamma: float, seed: int, /, **settings: Any) -> RewardModel:
    """An unfitted model, which is given the seed if it names that parameter."""
    seeded = {"seed": seed} if "seed" in signature(plugin.model).parameters else {}
    earlier = settings.pop(START_FROM, None)
    model = plugin.model(gamma=gamma, **seeded | settings)
    return model if earlier is None else model.start_from(load_reward(str(earlier)))


@contextmanager
def global_generators_seeded(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's for a block. scikit-learn's models draw from them by default."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
