"""Under the sparse reward, an agent that interacts is paid its rater's answers and no more."""

import gymnasium as gym
import numpy as np
import pytest

from dialgym.plugins import Terms
from dialgym.registry import reward_plugin


def terms():
    answers = iter([4.0, 8.0, None])
    return Terms(0.5, 0, lambda info: next(answers), 2, "TownInfo-v0")


def test_each_rating_is_paid_whole_and_a_missing_one_is_their_mean():
    env = reward_plugin("sparse").live.wrapper(gym.make("TownInfo-v0"), terms())
    for rating in 4, 8, 6:
        env.reset(seed=0)
        assert env.step(0)[1] == 0
        _, paid, _, _, info = env.step(3)
        assert (paid * 0.5, info["original_reward"]) == (rating, info["score"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_and_so_in_a_vector_env(mode):
    bare = gym.make_vec("TownInfo-v0", 3, autoreset_mode=mode)
    env = reward_plugin("sparse").live.vector_wrapper(bare, terms())
    env.reset(seed=0)
    assert env.step(np.array([0, 3, 0]))[1].tolist() == [0, 4, 0]
    assert env.step(np.array([3, 0, 3]))[1].tolist() == [16, 0, 12]
