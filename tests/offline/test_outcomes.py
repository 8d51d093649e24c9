from dataclasses import replace

import gymnasium as gym
import msgspec
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import dialgym
from dialgym.agents import LSPI, GPSarsa, Handcrafted
from dialgym.corpus import Layout
from dialgym.domain import domain_from_table
from dialgym.rewards import Bayesian, Paradise, Unrated, rate_scores
from dialgym.rewards.features.outcomes import OutcomeModel, Outcomes
from dialgym.rewards.features.steps import StepFeatures
from dialgym.wrappers import LearntReward


def outcomes_of(corpus):
    features = StepFeatures.plain(corpus.steps.layout)
    return dict(zip(features.names, features.totals(corpus, np.arange(len(corpus))).T, strict=True))


def noisily_rated(corpus, count, seed=0):
    return corpus.with_ratings(rate_scores(corpus.ratings, "noisy", seed)).keep_ratings(
        range(count)
    )


@pytest.mark.parametrize("count", ["turns", "confirmations", "offers"])
def test_what_can_be_seen_equals_the_simulators_own_count(count):
    corpus = dialgym.collect(gym.make("Restaurants-v1", taste={count: 1}), 200, seed=0)
    np.testing.assert_allclose(outcomes_of(corpus)[count], corpus.ratings, atol=1e-4)


@pytest.mark.parametrize("handcrafted", [False, True])
@pytest.mark.parametrize("callers", ["polite", "silent", "touchy"])
def test_success_and_wrong_offers_are_estimated_however_callers_leave(callers, handcrafted):
    env = gym.make("Restaurants-v1", callers=callers, taste={"wrong_offers": 1})
    corpus = dialgym.collect(env, 2000, 0, Handcrafted(Layout.of(env)) if handcrafted else None)
    found = outcomes_of(corpus)
    assert roc_auc_score(corpus.successes, found["success"]) > 0.8
    # It was fitted on no touchy callers, and takes some of their goodbyes for contentment.
    slack = 0.1 if callers == "touchy" else 0.05
    assert found["success"].mean() == pytest.approx(corpus.successes.mean(), abs=slack)
    assert np.corrcoef(found["wrong offers"], corpus.ratings)[0, 1] > 0.5


def test_the_model_holds_on_real_calls_that_it_never_saw(calls):
    assert roc_auc_score(calls.successes, outcomes_of(calls)["success"]) > 0.84


def test_the_model_holds_on_a_domain_with_other_slots(public_data):
    hotels = domain_from_table(public_data / "venues" / "hotel_db.json")
    corpus = dialgym.collect(gym.make("Restaurants-v1", domain=hotels), 2000, seed=0)
    assert len(corpus.steps.layout.slots) > 3
    assert roc_auc_score(corpus.successes, outcomes_of(corpus)["success"]) > 0.8


def test_each_view_of_town_info_has_the_same_outcomes():
    counts, *others = (
        outcomes_of(dialgym.collect(gym.make("TownInfo-v0", observation=view), 50, seed=0))
        for view in ("counts", "index", "belief")
    )
    for other in others:
        for name in "success", "empty slots", "wrong slots", "implicit confirmations":
            np.testing.assert_allclose(other[name], counts[name], atol=1e-5)


def test_a_corpus_of_another_kind_has_only_the_remainder():
    lake = dialgym.collect("FrozenLake-v1", 50, seed=0)
    assert len(Outcomes.of(lake.steps.layout).names) == 0
    np.testing.assert_allclose(Unrated().fit(lake).rewards(lake), -1)


def test_the_control_reads_no_rating(restaurants):
    rated, unrated = (Unrated().fit(c) for c in (restaurants, restaurants.keep_ratings([])))
    assert rated.ratings_used == 0
    np.testing.assert_array_equal(rated.rewards(restaurants), unrated.rewards(restaurants))


@pytest.mark.parametrize("minded", ["questions", "confirmations"])
def test_a_hundred_ratings_show_what_the_rater_minds(minded):
    env = gym.make("Restaurants-v1", taste={"success": 20, "turns": -0.5, minded: -4})
    model = Bayesian().fit(noisily_rated(dialgym.collect(env, 1000, seed=0), 100))
    weights = {found.name: found.weight for found in model.influences()}
    other = ({"questions", "confirmations"} - {minded}).pop()
    assert weights[minded] == pytest.approx(-4, abs=1.2)
    assert -1 < weights[other] <= 0


def test_ratings_train_a_better_policy_than_shuffled_ratings_or_none():
    taste = (
        {"success": 20, "turns": -0.3, "wrong_offers": -12},
        {"success": 20, "turns": -0.3, "questions": -5, "confirmations": -5},
    )
    scores = np.zeros(3)
    for seed, weights in enumerate(2 * taste):
        env = gym.make("Restaurants-v1", taste=weights)
        rated = noisily_rated(dialgym.collect(env, 1000, seed), 100, seed)
        shuffled = rated.with_ratings(np.random.default_rng(seed).permutation(rated.ratings))
        for k, model in enumerate(
            [Bayesian().fit(rated), Bayesian().fit(shuffled), Unrated().fit(rated)]
        ):
            agent = GPSarsa(Layout.of(env), seed).learn(LearntReward(env, model), 2000, seed)
            scores[k] += dialgym.evaluate(agent, env, 2000, seed=99).score / 4
    assert scores[0] > max(scores[1:]) + 0.7


def test_the_remainder_takes_over_where_the_outcomes_say_nothing(restaurants):
    steps = restaurants.steps
    liked = steps.states[steps.state_offsets[1:] - 1, steps.layout.feature("don't care", "area")]
    corpus = restaurants.with_ratings(liked + np.random.default_rng(0).normal(0, 0.2, len(liked)))
    ours, outcomes_alone = (
        m.fit(corpus).predict(corpus) for m in (Bayesian(), Paradise(outcomes=True))
    )
    assert np.corrcoef(ours, liked)[0, 1] > 0.97
    assert np.corrcoef(outcomes_alone, liked)[0, 1] < 0.5


def test_one_slip_among_the_ratings_does_not_spoil_the_policy(town):
    stars = np.searchsorted([-7.5, -4.5, -1.5, 0.2], town.ratings) + 1.0
    stars[town.ratings[:200].argmin()] = 44
    agent = LSPI().fit(town, Bayesian().fit(town.with_ratings(stars).keep_ratings(range(200))))
    assert dialgym.evaluate(agent, "TownInfo-v0", 2000, seed=1).score > 0.2


def test_refitting_on_few_dialogues_gives_much_the_shipped_model(cli, tmp_path):
    cli("fit-outcomes", "--dialogues", 300, "--tastes", 20, "--out", path := tmp_path / "new.json")
    tasks = msgspec.json.decode(path.read_bytes(), type=OutcomeModel).tasks
    for name, env in zip(tasks, ["Trips-v0", "Restaurants-v1", "TownInfo-v0"], strict=True):
        corpus = dialgym.collect(env, 300, seed=0)
        shipped = StepFeatures.plain(corpus.steps.layout).keeping(())
        refitted = replace(shipped, outcomes=Outcomes.bind(tasks[name], shipped.layout))
        assert refitted.names == shipped.names
        old, new = (features.totals(corpus, np.arange(300)) for features in (shipped, refitted))
        assert (np.abs(new - old).mean(axis=0) < 0.08).all()
