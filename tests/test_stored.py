"""What a release stored must open in every later one. Never rewrite the files in tests/stored."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from dialgym import Corpus
from dialgym.chat import ChatService, read_chats
from dialgym.domain import as_domain
from dialgym.rewards import RewardModel
from dialgym.saved import load_run

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def stored(request, tmp_path):
    """A copy, since opening a database may migrate it."""
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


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
