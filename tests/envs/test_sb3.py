from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

import dialgym.envs
from dialgym.errors import DialgymError

vec_env = pytest.importorskip("stable_baselines3.common.vec_env", reason="needs the torch extra")


@pytest.mark.parametrize(
    ("name", "settings"), [("TownInfo-v0", {"observation": "index"}), ("Restaurants-v0", {})]
)
def test_it_does_what_dummy_vec_env_does(name, settings):
    ours = dialgym.envs.SB3VecEnv(gym.make_vec(name, 4, autoreset_mode="SameStep", **settings))
    theirs = vec_env.VecMonitor(vec_env.DummyVecEnv([partial(gym.make, name, **settings)] * 4))
    ours.seed(5), theirs.seed(5)
    assert np.array_equal(ours.reset(), theirs.reset())
    endings = 0
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(80, 4)):
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, arrays, expected))
        assert np.array_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        for row in np.flatnonzero(arrays[2]):
            info, other = infos[row], expected_infos[row]
            for key in ("terminal_observation", "TimeLimit.truncated", "is_success", "score"):
                assert np.array_equal(info[key], other[key])
            assert info["episode"]["r"] == pytest.approx(other["episode"]["r"], abs=1e-4)
            endings += 1
    assert endings > 10
    assert ours.has_attr("action_masks")
    assert not ours.has_attr("colour")


def test_it_needs_same_step_resets():
    with pytest.raises(DialgymError, match="SameStep"):
        dialgym.envs.SB3VecEnv(gym.make_vec("TownInfo-v0", 2))


def test_a_truncated_env_is_given_no_outcomes():
    limited = [partial(gym.make, "TownInfo-v0", max_episode_steps=1)] * 2
    envs = dialgym.envs.SB3VecEnv(SyncVectorEnv(limited, autoreset_mode="SameStep"))
    envs.reset()
    closed, cut_short = envs.step(np.array([3, 0]))[3]
    assert closed["score"] < 0
    assert cut_short["TimeLimit.truncated"]
    assert not cut_short.keys() & {"score", "is_success", "turns"}


@pytest.mark.parametrize(("name", "masked"), [("FrozenLake-v1", False), ("TownInfo-v0", True)])
def test_masks_are_claimed_only_where_there_are_some(name, masked):
    envs = SyncVectorEnv([partial(gym.make, name)], autoreset_mode="SameStep")
    assert dialgym.envs.SB3VecEnv(envs).has_attr("action_masks") == masked


@pytest.mark.parametrize("starts", [(0.3, 0.3), (0.3, -0.2)])
def test_options_reach_the_next_reset_alone(starts):
    poles = [partial(gym.make, "CartPole-v1")] * 2
    ours = dialgym.envs.SB3VecEnv(SyncVectorEnv(poles, autoreset_mode="SameStep"))
    theirs = vec_env.DummyVecEnv(poles)
    for envs in ours, theirs:
        envs.seed(1)
        envs.set_options([{"low": start, "high": start + 0.01} for start in starts])
    assert np.array_equal(ours.reset(), theirs.reset())
    assert np.array_equal(ours.reset(), theirs.reset())
