"""What a release stored must open in every later one. Never rewrite the files in tests/stored."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import msgspec
import numpy as np
import pytest

from dialgym import Corpus, collect
from dialgym.agents import LSPI, Handcrafted, RandomAgent
from dialgym.chat import ChatService, read_chats
from dialgym.domain import as_domain
from dialgym.experiments.grid import Runner
from dialgym.experiments.run.spec import Result
from dialgym.plugins import Agent
from dialgym.rewards import Autoencoder, RewardModel, SuccessRNN, frugal_learner, gp_learner
from dialgym.saved import load_run

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def stored(request, tmp_path):
    """A copy, since opening a database may migrate it."""
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


@pytest.fixture
def restaurants(stored):
    return stored / "restaurants"


@pytest.fixture
def calls(restaurants):
    return Corpus.load(restaurants / "corpus.jsonl")


def expected(stored, name):
    return json.loads((stored / "expected.json").read_text("utf-8"))[name]


def test_a_corpus_and_its_rewards(stored):
    corpus = Corpus.load(stored / "corpus.jsonl")
    assert corpus.transcript(0) == expected(stored, "transcript")
    for name, ratings in expected(stored, "rewards").items():
        model = RewardModel.load(stored / f"{name}.npz")
        assert model.predict(corpus) == pytest.approx(ratings, abs=1e-4), name


def test_runs(stored):
    states = Corpus.load(stored / "corpus.jsonl").steps.states
    for name, actions in expected(stored, "actions").items():
        assert load_run(stored / name).agent.predict(states)[0].tolist() == actions, name


def test_a_domain_and_a_channel(stored):
    domain = as_domain(stored / "domain.toml")
    assert [venue["colour"] for venue in domain.venues] == [("red",), ("blue",)]
    env = gym.make("Restaurants-v0", domain=domain, channel=stored / "channel.json")
    assert np.any(env.reset(seed=0)[0])


def test_a_chat_database(stored):
    assert read_chats(stored / "chats.db").ratings.tolist() == [1]
    with ChatService(stored / "chats.db") as chat:
        conversation, _ = chat.open()
        assert chat.say(conversation, "A red one").reply


@pytest.mark.parametrize("name", ["bayesian", "distance"])
def test_restaurants_rewards(restaurants, calls, name):
    model, right = RewardModel.load(restaurants / f"{name}.npz"), expected(restaurants, "rewards")
    assert model.predict(calls) == pytest.approx(right[name]["predicted"], abs=1e-4)
    assert model.rewards(calls) == pytest.approx(right[name]["paid"], abs=1e-4)


class Own(Agent):
    """A third party's agent, which was stored by the default `save`."""

    def act(self, observations, masks, deterministic):
        return np.where(masks, self.order, -1).argmax(axis=1)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("lspi", LSPI), ("handcrafted", Handcrafted), ("random", RandomAgent), ("own", Own)],
)
def test_restaurants_agents(restaurants, calls, name, kind):
    actions = kind.load(restaurants / f"{name}.npz").act(
        calls.steps.states, calls.steps.masks, True
    )
    assert actions.tolist() == expected(restaurants, "actions")[name]


def test_both_networks(restaurants, calls):
    embeddings = Autoencoder.load(restaurants / "autoencoder.npz").embed(calls)
    assert embeddings == pytest.approx(np.array(expected(restaurants, "embeddings")), abs=1e-4)
    successes = SuccessRNN.load(restaurants / "rnn.npz").probabilities(calls)
    assert successes == pytest.approx(expected(restaurants, "success"), abs=1e-4)


def episodes(corpus):
    steps = [corpus.take([number]).steps for number in range(len(corpus))]
    return [(one.states, one.actions) for one in steps]


def test_a_gp_learner_gives_the_same_numbers(restaurants, calls):
    right = expected(restaurants, "learners")["gp"]
    learner = gp_learner(Autoencoder.load(restaurants / "autoencoder.npz"))
    learner.restore(restaurants / "gp.npz")
    assert (learner.dialogues, learner.ratings) == (right["dialogues"], len(right["ratings"]))
    assert learner.probabilities() == pytest.approx(right["probabilities"], abs=1e-4)
    assessed = [learner.assess(*episode)[0] for episode in episodes(calls)]
    assert assessed == pytest.approx(right["assessed"], abs=1e-4)


@pytest.mark.parametrize(("name", "scale"), [("frugal", (0, 1)), ("frugal-stars", range(1, 6))])
def test_a_frugal_learner_keeps_its_dialogues_and_ratings(restaurants, calls, name, scale):
    right = expected(restaurants, "learners")[name]
    learner = frugal_learner(calls.steps.layout, scale).restore(restaurants / f"{name}.npz")
    assert (learner.dialogues, learner.ratings) == (right["dialogues"], len(right["ratings"]))
    believed = learner.probabilities()
    for number, rating in right["ratings"].items():
        learner.rate(int(number), rating)  # It holds this very rating, so nothing changes.
    assert learner.ratings == len(right["ratings"])
    assert learner.probabilities() == pytest.approx(believed, abs=1e-12)
    learner.rate(learner.add(*episodes(calls)[0]), max(scale))
    assert (learner.dialogues, learner.ratings) == (len(believed) + 1, len(right["ratings"]) + 1)


def test_a_fitted_user(restaurants):
    user = str(restaurants / "user")
    corpus = collect(gym.make_vec("Restaurants-v0", 2, user=user, channel=user), 2, seed=0)
    assert corpus.transcript(0) == expected(restaurants, "fitted user")


def test_a_store_of_runs(stored, restaurants):
    def results():
        with closing(sqlite3.connect(stored / "grid" / "runs.sqlite")) as connection:
            rows = connection.execute("SELECT result FROM runs").fetchall()
        return [msgspec.msgpack.decode(row, type=Result) for (row,) in rows]

    kept = sorted(results(), key=lambda result: result.run.seed)
    outcomes = [{"score": result["score"], "success": result["success"]} for result in kept]
    assert outcomes == expected(restaurants, "grid")
    (again,) = Runner(stored / "grid", workers=1, progress=False).run([kept[0].run])
    assert again["score"] == pytest.approx(kept[0]["score"])
    assert all(result in results() for result in kept)
