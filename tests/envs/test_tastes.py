"""Tastes: the score is what the weights say of the counts, and the counts are what happened."""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.errors import DialgymError

ENVS = ["TownInfo-v0", "Restaurants-v0", "Restaurants-v1"]


def play(env, seed):
    """A random dialogue's rewards, and its last info."""
    (_, info), ended, rewards = env.reset(seed=seed), False, []
    random = np.random.default_rng(seed)
    while not ended:
        action = random.choice(np.flatnonzero(info["action_mask"]))
        _, reward, ended, _, info = env.step(action)
        rewards.append(reward)
    return rewards, info


def term(name, info):
    count = info[name.removeprefix("any_").removesuffix("_squared").replace("succ", "is_succ")]
    return count > 0 if name.startswith("any_") else count ** (1 + name.endswith("_squared"))


@pytest.mark.parametrize("name", ENVS)
def test_the_return_and_the_score_are_the_weighted_counts(name):
    for taste in [None, *range(15), *range(1000, 1015)]:
        env = gym.make(name, taste=taste)
        for seed in range(10):
            rewards, info = play(env, seed)
            expected = sum(weight * term(key, info) for key, weight in env.unwrapped.taste.items())
            assert [sum(rewards), info["score"]] == pytest.approx([expected, expected])


@pytest.mark.parametrize(
    ("name", "count", "kinds"),
    [
        ("Restaurants-v1", "questions", {"request", "select"}),
        ("Restaurants-v1", "confirmations", {"confirm"}),
        ("TownInfo-v0", "confirmations", {"confirm"}),
        ("TownInfo-v0", "implicit_confirmations", {"implicit_confirm"}),
    ],
)
def test_a_linear_cost_is_paid_on_the_turn_that_causes_it(name, count, kinds):
    corpus = dialgym.collect(gym.make(name, taste={count: -1}), 100, seed=0)
    for dialogue in map(corpus.dialogue, range(100)):
        rewards = dialogue.steps.rewards
        turns = dialogue.turns[-len(rewards) :]
        assert [*-rewards] == [any(act.kind in kinds for act in turn.system) for turn in turns]


def test_a_wrong_offer_is_of_a_venue_that_misses_the_goal_of_the_moment():
    env = gym.make("Restaurants-v1", taste={"wrong_offers": -1}, render_mode="ansi")
    venues = {venue["name"][0]: venue for venue in env.unwrapped.world.domain.venues}
    offer, seen = env.unwrapped.layout.action("offer"), []
    for seed in range(200):
        env.reset(seed=seed)
        goal = env.render().splitlines()[0].removeprefix("Goal:   ").split(", ")
        reward = env.step(offer)[1]
        venue = next((venues[name] for name in venues if f"name={name})" in env.render()), None)
        if venue and goal != ["anything"]:
            wishes = (wish.split("=") for wish in goal)
            seen.append(any(value not in venue[slot] for slot, value in wishes))
            assert -reward == seen[-1]
    assert 20 < sum(seen) < len(seen) - 20


@pytest.mark.parametrize("name", ["TownInfo-v0", "Restaurants-v1"])
def test_a_third_of_the_test_tastes_mind_what_no_tuning_taste_does(name):
    test, tuning = (
        [gym.make(name, taste=number).unwrapped.taste for number in range(first, first + 150)]
        for first in (0, 1000)
    )
    known = set().union(*tuning)
    assert sum(not known.issuperset(taste) for taste in test) == 50
    bent = [any("any_" in term or "squared" in term for term in taste) for taste in tuning]
    assert 0.2 < np.mean(bent) < 0.45
    if name == "Restaurants-v1":
        assert np.mean([taste["success"] for taste in test + tuning]) == 20


@pytest.mark.parametrize(
    ("name", "digest"), [("TownInfo-v0", "102873445229"), ("Restaurants-v1", "81924305ad23")]
)
def test_a_number_keeps_its_taste(name, digest):
    """If this fails, scores have changed: raise the environment's version."""
    tastes = [gym.make(name, taste=number).unwrapped.taste for number in range(950, 1050)]
    assert hashlib.sha256(str(tastes).encode()).hexdigest()[:12] == digest


def test_a_taste_changes_nothing_but_the_score():
    plain, fussy = (dialgym.collect(gym.make("Restaurants-v1", taste=t), 50, 0) for t in (None, 7))
    assert np.array_equal(plain.steps.states, fussy.steps.states)
    assert not np.array_equal(plain.steps.rewards, fussy.steps.rewards)


@pytest.mark.parametrize(
    ("taste", "cause"),
    [
        (-1, "whole number of at least 0"),
        (True, "whole number"),
        ("fussy", "whole number"),
        ({"wrong_offers": -1}, "unknown term of a taste 'wrong_offers': choose from turns"),
        ({"turns": float("nan")}, "must be a number"),
        ({"turns": "-1"}, "must be a number"),
    ],
)
def test_a_bad_taste_is_refused(taste, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make("TownInfo-v0", taste=taste)
