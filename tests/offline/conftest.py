import gymnasium as gym
import pytest

import dialgym
from dialgym.envs.logs import track


@pytest.fixture(scope="package")
def town():
    """2,300 TownInfo dialogues, each rated with its true score."""
    return dialgym.collect(gym.make("TownInfo-v0"), 2300, seed=0)


@pytest.fixture(scope="package")
def restaurants():
    return dialgym.collect(gym.make("Restaurants-v0"), 600, seed=0)


@pytest.fixture(scope="package")
def calls(dstc2):
    return track(dstc2["all"])
