"""A user's own agents and rewards, given as objects or as `module:Name`."""

import random

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from dialgym import DialgymError, Grid, Run, train
from dialgym.plugins import Agent, OnlineReward
from dialgym.rewards import RewardModel

TOWN = "TownInfo-v0"
SOURCE = """
from dialgym.plugins import Agent

class FirstAllowed(Agent):
    def act(self, observations, masks, deterministic):
        return masks.argmax(axis=1)
"""


class Forest(RewardModel):
    """It leaves its forest unseeded, and so draws from NumPy's global generator."""

    name = "forest"

    def learn(self, corpus):
        rated = corpus.take(corpus.rated)
        last = rated.steps.states[rated.steps.state_offsets[1:] - 1]
        self.forest = RandomForestRegressor(3).fit(last, rated.ratings)

    def turn_rewards(self, transitions):
        return self.forest.predict(transitions.next_observations) * transitions.ended


class Seeded(Forest):
    def __init__(self, gamma, seed):
        super().__init__(gamma)
        self.seed = seed


class Reader(Agent):
    def train(self, task):
        self.logs = task.logs()

    def act(self, observations, masks, deterministic):
        return masks.argmax(axis=1)


def quick(agent, reward, seed=0, **settings):
    return train(Run(TOWN, agent, reward, seed, 200, test_dialogues=5, **settings))


def test_a_random_forest_repeats_and_leaves_the_global_generators_alone():
    before = np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
    one, again = (quick("lspi", Forest) for _ in range(2))
    assert np.array_equal(one.model.predict(one.corpus), again.model.predict(one.corpus))
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before  # noqa: NPY002


def test_a_model_that_names_a_seed_gets_one():
    first, again, other = (quick("lspi", Seeded, seed).model.seed for seed in (0, 0, 1))
    assert first == again != other


def test_a_grid_names_objects_and_takes_settings_under_them():
    grid = Grid(TOWN, Reader, [Seeded, "sparse"], seeds=1, reward_settings={Seeded: {"seed": 7}})
    assert [(run.agent, run.reward, run.reward_settings) for run in grid.runs()] == [
        ("Reader", "Seeded", {"seed": 7}),
        ("Reader", "sparse", {}),
    ]
    with pytest.raises(DialgymError, match="a plugin is a name"):
        Run(TOWN, "lspi", len)


def test_an_online_reward_is_told_how_many_dialogues_it_will_see():
    told = []
    reward = OnlineReward("", lambda env, terms: told.append(terms.dialogues) or env)
    train(Run(TOWN, "gp-sarsa", reward, dialogues=20, test_dialogues=5))
    assert told == [20]


def test_logs_come_without_ratings_under_any_reward(tmp_path):
    quick("lspi", "true").corpus.save(path := tmp_path / "logs.jsonl")
    for reward in "true", "bayesian":
        trained = quick(Reader, reward, corpus=str(path))
        assert len(trained.agent.logs) == 200
        assert trained.agent.logs.steps.rewards is None
        assert trained.agent.logs.rated.sum() == trained.result["ratings"] == 0
    with pytest.raises(DialgymError, match="name them with --corpus"):
        quick(Reader, "true")


def test_the_logged_agent_needs_only_a_corpus(cli, tmp_path):
    logs = tmp_path / "logs.jsonl"
    cli("simulate", TOWN, "--dialogues", 200, "--rated", 0, "--out", logs)
    found = cli("train", TOWN, "--agent", "logged", "--corpus", logs, "--out", tmp_path / "run")
    assert found["ratings"] == 0
    assert 0.3 < found["agreement"] < 0.9  # The logs' actions are drawn at random.


def test_an_agent_in_a_module_is_trained_and_scored_again(cli, tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    agent = ("--agent", "my_agents:FirstAllowed")
    trained = cli("train", TOWN, *agent, "--taste", 1001, "--out", tmp_path / "run")
    assert cli("evaluate", tmp_path / "run", *agent)["score"] == trained["score"]
    assert cli("evaluate", tmp_path / "run", *agent, "--taste", 1002)["score"] != trained["score"]
