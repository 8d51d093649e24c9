import gymnasium as gym

from dialgym.wrappers import SparseReward, SubjectiveReward


def test_stacked_wrappers_keep_the_environments_own_reward():
    env = SubjectiveReward(SparseReward(gym.make("Restaurants-v0")), "honest")
    env.reset(seed=0)
    assert env.step(0)[4]["original_reward"] == -1
