"""`evaluate` takes any policy and any stack of wrappers, and changes no reward."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import FrameStackObservation, RecordEpisodeStatistics, TransformObservation
from scipy.stats import binomtest

import dialgym
from dialgym.agents import Handcrafted
from dialgym.corpus import Layout
from dialgym.envs import rollout
from dialgym.rewards import frugal_learner
from dialgym.wrappers import ActiveReward, vector

ENV = "Restaurants-v0"
PATH = [1, 1, 2, 1, 2, 2]


def lake():
    return gym.make("FrozenLake-v1", is_slippery=False)


class Blind:
    """Crosses the lake from memory: its state is the number of steps taken."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        steps = np.zeros(len(observation), int) if state is None else state * ~episode_start
        return np.take(PATH, steps, mode="clip"), steps + 1


@pytest.mark.parametrize("make", [lake, lambda: SyncVectorEnv([lake] * 2)])
def test_a_recurrent_policy_keeps_its_state_within_a_dialogue_only(make):
    result = dialgym.evaluate(Blind(), make(), 6, seed=0)
    assert (result.score, result.turns) == (1, 6)


def test_any_observation_space_will_do():
    def ask_then_close(counts):
        return 0 if counts[0] else 3

    def town():
        return RecordEpisodeStatistics(gym.make("TownInfo-v0"))

    space = gym.spaces.Dict(counts=town().observation_space)
    expected = dialgym.evaluate(ask_then_close, town(), 30, seed=0).outcomes["score"]
    for env, part in [
        (FrameStackObservation(town(), 3), -1),
        (TransformObservation(town(), lambda counts: {"counts": counts}, space), "counts"),
    ]:
        found = dialgym.evaluate(lambda seen, at=part: ask_then_close(seen[at]), env, 30, seed=0)
        assert np.array_equal(found.outcomes["score"], expected)


@pytest.mark.parametrize(
    "stack",
    [
        lambda *given: ActiveReward(gym.make(ENV), *given),
        lambda *given: RecordEpisodeStatistics(ActiveReward(gym.make(ENV), *given)),
        lambda *given: vector.ActiveReward(gym.make_vec(ENV, 4), *given),
        lambda *given: SyncVectorEnv([lambda: ActiveReward(gym.make(ENV), *given)] * 2),
    ],
)
def test_no_rating_is_spent_and_no_reward_learns(stack):
    layout, asked = Layout.of(gym.make(ENV)), []
    learner = frugal_learner(layout)
    env = stack(asked.append, learner)
    assert dialgym.evaluate(Handcrafted(layout), env, 40, seed=0).success > 0.7
    assert (asked, learner.dialogues) == ([], 0)
    dialgym.collect(env, 8, seed=0)
    assert asked
    assert learner.dialogues >= 8


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_dialogue_that_is_cut_short_scores_its_return_and_fails(mode):
    envs = gym.make_vec(ENV, 8, mode, max_episode_steps=7)
    found = dialgym.evaluate(Handcrafted(Layout.of(envs)), envs, 80, seed=0).outcomes
    assert 0 < found["is_success"].mean() < 0.9
    assert np.array_equal(found["score"], 20 * found["is_success"] - found["turns"])
    assert found["turns"].min() > 0


def test_the_metadata_of_an_envs_class_is_left_alone(monkeypatch):
    class SharesMetadata(SyncVectorEnv):
        """As in Gymnasium 1.2."""

        def __init__(self, makers):
            super().__init__(makers)
            self.envs[0].metadata["autoreset_mode"] = self.autoreset_mode

    monkeypatch.setattr(rollout, "SyncVectorEnv", SharesMetadata)
    env = lake()
    monkeypatch.setattr(type(env.unwrapped), "metadata", {"render_modes": []})
    dialgym.evaluate(Blind(), env, 1, seed=0)
    assert env.metadata == {"render_modes": []}


def test_the_interval_of_success_holds_only_possible_shares():
    env = gym.make(ENV)
    evaluation = dialgym.evaluate(Handcrafted(Layout.of(env)), env, 12, seed=0)
    assert 0.7 < evaluation.success < 1
    assert evaluation.success < evaluation.intervals["success"][1] <= 1
    hopeless = dialgym.evaluate(lambda observation: 0, "Restaurants-v1", 50, seed=0)
    wilson = binomtest(0, 50).proportion_ci(method="wilson")
    assert hopeless.intervals["success"] == pytest.approx(wilson)
