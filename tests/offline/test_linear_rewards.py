from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import dialgym
from dialgym import DialgymError
from dialgym.agents import LSPI
from dialgym.agents.handcrafted import Handcrafted
from dialgym.corpus import Layout, Transitions, Votes
from dialgym.rewards import Bayesian, DistanceMinimisation, Paradise, Preference, RewardModel
from dialgym.rewards.features.outcomes import Outcomes
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import Form, derive_terms
from dialgym.rewards.offline.preference import pairs_within_raters
from dialgym.wrappers import LearntReward

MODELS = [Bayesian, Paradise, Preference]


def first(corpus, count, ratings=None, raters=""):
    ratings = corpus.ratings if ratings is None else ratings
    return corpus.with_ratings(np.where(np.arange(len(corpus)) < count, ratings, np.nan), raters)


def test_terms_add_up_to_what_their_names_say(restaurants):
    steps = restaurants.steps
    terms = derive_terms(steps)
    assert set(terms.forms) == set(Form)
    features = StepFeatures(steps.layout, Outcomes.none(steps.layout), terms)
    for dialogue, totals in enumerate(features.totals(restaurants, np.arange(5))):
        one = steps.take(np.array([dialogue]))
        for total, (form, action, signal, threshold) in zip(
            totals, zip(*terms, strict=True), strict=True
        ):
            path, taken = one.states[:, signal], one.actions == action
            expected = {
                Form.FINAL: path[-1],
                Form.REACHED: path[-1] > threshold,
                Form.TURNS: len(one),
                Form.LENGTH: np.log1p(len(one)),
                Form.ACTIONS: taken.sum(),
                Form.SEEN: path[1:].sum(),
                Form.RISES: np.diff(path)[taken].clip(min=0).sum(),
                Form.FALLS: -np.diff(path)[taken].clip(max=0).sum(),
                Form.EARLY: (path[1:] / np.arange(2, len(path) + 1)).sum(),
            }[form]
            assert total == pytest.approx(float(expected), abs=1e-4)


def test_a_clock_is_no_sign_of_progress(restaurants):
    clock = restaurants.steps.layout.features.index("turn")
    assert clock not in derive_terms(restaurants.steps).signals


@pytest.mark.parametrize("observation", ["counts", "index", "belief", None])
def test_the_compiled_payment_is_the_weighted_sum_of_the_features(observation, restaurants):
    env = observation and gym.make("TownInfo-v0", observation=observation)
    corpus = dialgym.collect(env, 400, 0) if env else restaurants
    model, rng = Bayesian().fit(corpus), np.random.default_rng(0)
    model.weights, model.least_cost = rng.normal(size=len(model.weights)), -np.inf
    model.opening = model.quitting_cost = 0.0
    turns = corpus.steps.transitions()
    turns = turns._replace(
        actions=np.where(rng.random(len(turns.actions)) < 0.1, -1, turns.actions)
    )
    expected = model.features.values(turns) @ model.weights
    np.testing.assert_allclose(model.turn_rewards(turns), expected, atol=1e-4)


def test_an_agent_cannot_pay_itself_by_its_choice_of_last_action(restaurants):
    steps = restaurants.steps
    fond = steps.actions[steps.offsets[1:] - 1] == steps.layout.action("ask for more")
    names = [found.name for found in Bayesian().fit(restaurants.with_ratings(fond)).influences()]
    assert "at the end, the last offer fits the wishes heard so far" in names
    assert "at the end, the system is asking “anything else?”" not in names


def test_bayesian_recovers_a_formula_that_the_system_can_see(town):
    steps = town.steps
    empty = steps.states[steps.state_offsets[1:] - 1, 0]
    implicit = steps.returns(steps.actions == 2)
    scores = 7.5 - 2.0 * empty - 0.1 * steps.lengths - 0.4 * implicit
    noisy = scores + np.random.default_rng(0).normal(0, 0.1, len(town))
    model = Bayesian().fit(first(town, 300, noisy))
    assert np.std(model.predict(town) - scores) < 0.04
    found = {influence.name: influence.weight for influence in model.influences()}
    unknown = found["at the end, many wishes are unknown"]
    assert found["empty slots"] + unknown == pytest.approx(-2, abs=0.15)
    extra = found["turns spent on a confirmation with a question"]
    extra -= found["turns spent on a question"]
    assert found["implicit confirmations"] + extra == pytest.approx(-0.4, abs=0.06)


@pytest.mark.parametrize("model", MODELS)
def test_rewards_ignore_the_ratings_level_and_follow_their_unit(town, model):
    plain, moved = (
        model().fit(first(town, 200, r)) for r in (town.ratings, 100 + 10 * town.ratings)
    )
    np.testing.assert_allclose(moved.rewards(town), 10 * plain.rewards(town), atol=1e-2)
    np.testing.assert_allclose(moved.predict(town), 100 + 10 * plain.predict(town), atol=1e-2)
    assert np.mean(plain.predict(town) - town.ratings) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("cuts", [[-1.5], [-7.5, -4.5, -1.5, 0.2]])
def test_binary_and_ordinal_ratings_are_read_by_order_alone(town, cuts):
    ranks = np.searchsorted(cuts, town.ratings)
    even, uneven = (
        Bayesian(scale="ordinal").fit(first(town, 200, r)).predict(town)
        for r in (ranks, 3.0**ranks)
    )
    assert np.corrcoef(even, uneven)[0, 1] > 0.9999
    assert spearmanr(even, town.ratings)[0] > 0.8


@pytest.mark.parametrize("model", [Bayesian, Preference])
def test_a_generous_rater_of_bad_dialogues_misleads_only_a_model_without_raters(town, model):
    # One rater adds 8 points, and gets the dialogues that were closed early.
    generous = town.steps.lengths < 6
    ratings, names = town.ratings + 8 * generous, np.where(generous, "generous", "plain")
    named = model().fit(first(town, 400, ratings, names)).predict(town)
    nameless = model().fit(first(town, 400, ratings)).predict(town)
    assert np.corrcoef(named, town.ratings)[0, 1] > 0.97
    assert np.corrcoef(nameless, town.ratings)[0, 1] < 0.8


def test_pairs_stay_within_raters_and_ignore_how_each_stretches_the_scale():
    rng = np.random.default_rng(0)
    values, raters = rng.normal(size=300), rng.integers(12, size=300)
    pairs, won, worth = pairs_within_raters(Votes.one_each(values, raters.astype(str)))
    assert (raters[pairs[:, 0]] == raters[pairs[:, 1]]).all()
    assert ((won > 0.5) == (values[pairs[:, 0]] > values[pairs[:, 1]])).all()
    assert worth.sum() == pytest.approx(300 - 12)
    stretched = Votes.one_each(values * (1 + raters) - 5 * raters, raters.astype(str))
    np.testing.assert_allclose(pairs_within_raters(stretched)[1], won)


def test_preference_learns_from_pairs_alone(town):
    pairs = np.arange(400).reshape(-1, 2)
    pairs = np.take_along_axis(pairs, np.argsort(-town.ratings[pairs]), axis=1)
    model = Preference().fit(first(town, 0), pairs)
    assert spearmanr(model.predict(town), town.ratings)[0] > 0.85
    with pytest.raises(DialgymError, match=r"pair 1 is \[3, 2300\]"):
        Preference().fit(town, [[0, 1], [3, 2300]])
    with pytest.raises(DialgymError, match="too few pairs"):
        Preference().fit(first(town, 50, raters=np.arange(len(town)).astype(str)))


@pytest.fixture(scope="module")
def fond_of_length(restaurants):
    """Models of raters who reward every turn."""
    return [m().fit(restaurants.with_ratings(restaurants.steps.lengths + 0.5)) for m in MODELS]


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_no_loop_pays_even_if_raters_like_long_dialogues(restaurants, fond_of_length, seed, size):
    rng, steps = np.random.default_rng(seed), restaurants.steps
    states = steps.states[rng.integers(len(steps.states), size=size)]
    actions, times = rng.integers(-1, 14, size=size), rng.integers(1, 20) + np.arange(size)
    loop = Transitions(states, actions, np.roll(states, -1, axis=0), times, np.zeros(size, bool))
    for model in fond_of_length:
        assert model.turn_rewards(loop).sum() < 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("target", ["ratings", "successes"])
def test_a_reward_from_real_calls_pays_neither_quitting_nor_stalling(calls, model, target):
    fitted = model().fit(calls.with_ratings(getattr(calls, target), calls.callers).visible())
    masked, free = gym.make("Restaurants-v0"), gym.make("Restaurants-v0", masks=False)
    layout = Layout.of(masked)
    offer, bye = map(layout.actions.index, ("offer", "bye"))
    offered = layout.features.index("venue offered")

    def paid(env, policy):
        return fitted.predict(dialgym.collect(env, 200, 0, policy)).mean()

    served, spread = paid(masked, Handcrafted.create(layout, 0)), fitted.predict(calls).std()
    for policy in (lambda _: bye, lambda seen: bye if seen[offered] else offer, lambda _: offer):
        assert paid(free, policy) < served - spread


def test_a_policy_quicker_than_any_in_the_corpus_is_not_taken_for_quitting(restaurants):
    env = gym.make("Restaurants-v0")
    served = dialgym.collect(env, 300, 1, Handcrafted.create(Layout.of(env), 0))
    model = Bayesian().fit(restaurants)
    guarded, model.quitting_cost = model.predict(served), 0.0
    assert np.mean(model.predict(served) != guarded) < 0.02


def test_bayesian_solves_frozen_lake_from_ratings():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    corpus = dialgym.collect(env, 1500, seed=0)
    agent = LSPI().fit(corpus, Bayesian().fit(corpus))
    assert dialgym.evaluate(agent, env, 5, seed=0).score == 1


def test_bayesian_with_100_ratings_beats_distance_with_400():
    leads = []
    for seed in range(1000, 1021):
        env = gym.make("TownInfo-v0", taste=seed)
        corpus = dialgym.collect(env, 2300, seed)
        models = Bayesian().fit(first(corpus, 100)), DistanceMinimisation().fit(first(corpus, 400))
        ours, theirs = (
            dialgym.evaluate(LSPI().fit(corpus, m), env, 2000, 99).score for m in models
        )
        leads.append(ours - theirs)
    assert np.mean(leads) > 0.02


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_pays_the_same_through_the_wrapper(restaurants, model, tmp_path):
    fitted = model().fit(restaurants)
    fitted.save(tmp_path / "reward.npz")
    env = LearntReward(gym.make("Restaurants-v0"), RewardModel.load(tmp_path / "reward.npz"))
    played = dialgym.collect(env, 20, seed=1)
    np.testing.assert_allclose(played.steps.rewards, fitted.rewards(played), atol=1e-4)


def test_a_model_file_that_points_outside_the_observation_is_refused(town, tmp_path):
    Bayesian().fit(town).save(tmp_path / "good.npz")
    arrays = dict(np.load(tmp_path / "good.npz"))
    arrays["terms.signals"][0] = 10**9
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(DialgymError, match="damaged"):
        RewardModel.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("model", MODELS)
def test_ratings_that_teach_nothing_are_refused(town, model):
    with pytest.raises(DialgymError, match="too few ratings"):
        model().fit(first(town, 9))
    with pytest.raises(DialgymError, match="all alike"):
        model().fit(first(town, 99, np.full(len(town), 4.0)))


@pytest.mark.parametrize("model", MODELS)
def test_dialogues_that_all_look_alike_get_the_mean_rating(town, model):
    steps = town.steps
    same = town.take(np.full(30, np.flatnonzero(steps.lengths == 1)[0]))
    same = replace(same, ids=np.arange(30).astype(str)).with_ratings(np.arange(30) % 3 + 0.5)
    np.testing.assert_allclose(model().fit(same).predict(same), 1.5, atol=0.05)


def test_a_bayesian_reward_of_version_2_predicts_as_it_did():
    model = RewardModel.load(Path(__file__).with_name("bayesian-2.npz"))
    corpus = dialgym.collect("TownInfo-v0", 60, seed=0)
    assert model.predict(corpus)[:3] == pytest.approx([0.45519, -9.03081, -9.00179], abs=1e-4)
    with pytest.raises(DialgymError, match="fit-reward"):
        model.score(corpus)
