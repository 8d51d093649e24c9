"""A reward pays the same wherever it stands in a stack of wrappers, or refuses to stand there."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import (
    DelayObservation,
    FlattenObservation,
    NormalizeObservation,
    RecordEpisodeStatistics,
    TimeAwareObservation,
    TransformObservation,
)

import dialgym
from dialgym import DialgymError
from dialgym.corpus import Layout
from dialgym.rewards import DistanceMinimisation, frugal_learner
from dialgym.wrappers import ActiveReward, LearntReward, SparseReward, SubjectiveReward, vector

ENV = "Restaurants-v0"


def halved(env):
    return TransformObservation(env, lambda seen: seen / 2, env.observation_space)


class PlainlyHalved(gym.Wrapper):
    """Nothing about it says that it changes the observation."""

    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation / 2, *rest


@pytest.fixture(scope="module")
def model():
    return DistanceMinimisation().fit(dialgym.collect(ENV, 300, seed=0))


def rewards(env):
    env.reset(seed=0)
    return [env.step(action)[1] for action in (0, 1, 2)]


def test_stacked_wrappers_keep_the_environments_own_reward():
    env = SubjectiveReward(SparseReward(gym.make(ENV)), "honest")
    env.reset(seed=0)
    assert env.step(0)[4]["original_reward"] == -1


@pytest.mark.parametrize(
    "change", [NormalizeObservation, halved, PlainlyHalved, lambda env: DelayObservation(env, 1)]
)
def test_a_reward_refuses_to_read_changed_observations(model, change):
    for pay in lambda env: LearntReward(env, model), ActiveReward:
        assert rewards(change(pay(gym.make(ENV)))) == rewards(pay(gym.make(ENV)))
        with pytest.raises(DialgymError, match="changes the observations"):
            rewards(pay(RecordEpisodeStatistics(change(gym.make(ENV)))))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.vector.NormalizeObservation(gym.make_vec(ENV, 2)),
        lambda: SyncVectorEnv([lambda: gym.make(ENV), lambda: halved(gym.make(ENV))]),
        lambda: AsyncVectorEnv(
            [lambda: NormalizeObservation(gym.make(f"dialgym:{ENV}"))], context="spawn"
        ),
    ],
)
def test_and_so_in_a_vector_env(model, make):
    envs = make()
    with pytest.raises(DialgymError, match="changes the observations"):
        vector.LearntReward(envs, model)
    envs.close()


def test_it_stands_over_what_changes_nothing_that_it_reads(model):
    harmless = RecordEpisodeStatistics(FlattenObservation(gym.make(ENV)))
    assert rewards(LearntReward(harmless, model)) == rewards(LearntReward(gym.make(ENV), model))
    stacked = gym.wrappers.FrameStackObservation(gym.make("TownInfo-v0", max_turns=3), 2)
    bare = gym.make("TownInfo-v0", max_turns=3)
    assert rewards(SparseReward(stacked)) == rewards(SparseReward(bare)) != [0, 0, 0]


@pytest.mark.parametrize("change", [NormalizeObservation, TimeAwareObservation])
def test_a_model_of_changed_observations_stands_only_over_them(change):
    def make():
        return gym.make(ENV, max_episode_steps=40)

    model = DistanceMinimisation().fit(dialgym.collect(change(make()), 50, seed=0))
    assert np.isfinite(rewards(LearntReward(change(make()), model))).all()
    with pytest.raises(DialgymError, match=r"observation wrapper|was made for"):
        LearntReward(make(), model)


def test_a_wrapper_may_declare_that_the_reward_is_meant_for_it(model):
    env = halved(gym.make(ENV))
    env.layout = Layout.of(env)
    assert rewards(LearntReward(env, model)) != rewards(LearntReward(gym.make(ENV), model))


def test_the_spec_keeps_the_reward_as_it_was_given():
    model = DistanceMinimisation().fit(dialgym.collect(ENV, 100, seed=0))
    env = LearntReward(gym.make(ENV), model)
    model.fit(dialgym.collect(ENV, 100, seed=1))
    assert rewards(gym.make(env.spec)) == rewards(env) != rewards(LearntReward(env.env, model))
    asking = ActiveReward(gym.make(ENV), learner=frugal_learner(Layout.of(env)))
    dialgym.collect(asking, 3, seed=0)
    assert (asking.learner.dialogues, gym.make(asking.spec).learner.dialogues) == (3, 0)


def test_the_mode_is_not_read_from_metadata_that_other_envs_share():
    def paid(overwritten):
        envs = SyncVectorEnv([lambda: gym.make("TownInfo-v0")], autoreset_mode="SameStep")
        if overwritten:  # As making any other vector env does, in Gymnasium 1.2.
            envs.metadata["autoreset_mode"] = AutoresetMode.NEXT_STEP
        envs = vector.SparseReward(envs)
        envs.reset(seed=0)
        return [envs.step([3])[1].item() for _ in range(3)]

    assert paid(True) == paid(False)
    assert all(paid(False))
