"""Learnt rewards in the text environments, and their dialogues as logs."""

import json

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.agents import TextAgent
from dialgym.corpus import Corpus
from dialgym.envs.text import converse
from dialgym.rewards import Bayesian
from dialgym.rewards.adapters import paid
from dialgym.rewards.payer import Payer
from dialgym.wrappers import ActiveReward, LearntReward, MessagesReward, SparseReward

RESTAURANTS = "RestaurantsText-v0"


def agreement(env, agent, seeds=range(60)):
    """The correlation of what was paid with the hidden score."""
    chats = [converse(env, agent, seed) for seed in seeds]
    return np.corrcoef([(chat["reward"], chat["score"]) for chat in chats], rowvar=False)[0, 1]


def test_a_reward_learnt_on_acts_pays_by_the_same_taste_in_text(reference):
    corpus = dialgym.collect(gym.make("Restaurants-v1", taste=1000), 500, 0, rated=60)
    env = LearntReward(gym.make(RESTAURANTS, taste=1000), Bayesian().fit(corpus))
    assert agreement(env, reference) > 0.8


def test_an_active_reward_learns_a_taste_as_the_dialogues_come(reference):
    env = ActiveReward(gym.make(RESTAURANTS, taste=1000), "honest")
    agreement(env, reference, range(100, 160))
    assert agreement(env, reference) > 0.7


@pytest.mark.parametrize("name", [RESTAURANTS, "TripsText-v0"])
def test_a_wrapper_sees_each_turn_once_and_no_search(name, reference):
    env = SparseReward(gym.make(name), gamma=1)
    for seed in range(10):
        chat = converse(env, reference, seed)
        assert chat["reward"] == pytest.approx(chat["score"])


class Listener(Payer):
    """Pays 1 for each turn after which some slot is believed."""

    def pay(self, step):
        return step.after[:, step.layout.features_with("belief")].any(axis=1).astype(float)


def test_a_wrapper_tracks_the_words_and_not_the_true_acts(reference):
    env = paid(gym.make(RESTAURANTS), Listener())
    assert converse(env, reference, 0)["reward"] > 0
    env.unwrapped._typist = lambda *_: "hmm"
    assert converse(env, reference, 0)["reward"] == 0


def test_a_function_of_messages_is_paid_at_the_end(reference):
    chat = converse(MessagesReward(gym.make(RESTAURANTS), len), reference, 0)
    assert chat["reward"] == len(chat["messages"])


def test_dialogues_are_exported_rated_and_fitted(cli, tmp_path):
    env, agent = gym.make(RESTAURANTS, typos=0.6), TextAgent()
    chats = [converse(env, agent, seed) for seed in range(1000, 1080)]
    lines = (json.dumps(chat | {"rating": chat["score"]}) for chat in chats)
    (tmp_path / "chats.jsonl").write_text("\n".join(lines))
    corpus, reward = tmp_path / "corpus.jsonl", tmp_path / "reward"
    assert cli("import", "messages", tmp_path / "chats.jsonl", "--out", corpus)["rated"] == 80
    assert Corpus.load(corpus).successes.tolist() == [chat["success"] for chat in chats]
    cli("fit-reward", corpus, "--encoder", "none", "--out", reward)
    assert agreement(MessagesReward(env, dialgym.load_reward(reward)), agent) > 0.5
