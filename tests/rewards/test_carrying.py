"""Rewards that are stated by role pay on other slots, and go on learning there."""

import io
import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError, Run, train
from dialgym.agents import Handcrafted
from dialgym.cli import main
from dialgym.corpus import Layout
from dialgym.experiments.grid import Runner
from dialgym.rewards import Bayesian, Paradise, RewardModel, frugal_learner
from dialgym.rewards.features.carrying import weight_map
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.turns import split_dialogues
from dialgym.wrappers import ActiveReward, LearntReward

ENV, STORED = "Restaurants-v1", Path(__file__).parents[1] / "stored" / "0.1.0" / "restaurants"
# Far from the usual weights, so that only ratings can have taught it.
TASTE = {"success": 20, "turns": -0.3, "questions": -9}


def make(domain=None, taste=TASTE):
    return gym.make(ENV, domain=domain, taste=taste)


@pytest.fixture(scope="module")
def town():
    return dialgym.collect(make(), 300, seed=0)


@pytest.fixture(scope="module")
def hotels():
    return dialgym.collect(make("hotels"), 300, seed=1)


@pytest.fixture(scope="module")
def reward(town):
    return Bayesian().fit(town)


def error(predicted, corpus):
    return np.std(predicted - corpus.ratings)


def renamed(layout, slots):
    """The layout in which these names stand in the places of its slots."""
    new = dict(zip(layout.slots, slots, strict=True))
    return Layout(
        [f"{role} {new[slot]}" if slot else role for slot, role in layout.action_roles],
        [f"{new[slot]} {role}" if slot else role for slot, role in layout.feature_roles],
    )


def test_on_as_many_slots_it_is_the_mean_over_their_orders(town):
    # With generic terms alone, every weight is tied to a slot or could be.
    model, layout = Bayesian(outcomes=False).fit(town), town.steps.layout
    turns, each = town.steps.transitions(), []
    for slots in permutations(layout.slots):
        mixed = renamed(layout, slots)
        features = [mixed.feature(name) for name in layout.features]
        actions = np.array([layout.action(name) for name in mixed.actions])[turns.actions]
        before, after = turns.observations[:, features], turns.next_observations[:, features]
        values = model.features.values(type(turns)(before, actions, after, *turns[3:]))
        each.append(values @ model.weights)
    assert np.ptp(each, axis=0).max() > 0.5
    moved = model.for_layout(renamed(layout, "xyz"))
    assert moved.features.values(turns) @ moved.weights == pytest.approx(np.mean(each, 0), abs=1e-4)
    assert model.for_layout(renamed(layout, ["Area", "Food", "Price Range"])) is model


def test_a_share_of_the_slots_is_carried_as_a_count(town, hotels):
    old, new = (StepFeatures.plain(corpus.steps.layout) for corpus in (town, hotels))
    weights = 1.0 * np.equal(old.names, "at the end, many of the caller's wishes are known")
    totals = new.totals(hotels, np.arange(len(hotels))) @ (weight_map(old, new) @ weights)
    steps = hotels.steps
    beliefs = steps.states[steps.state_offsets[1:] - 1][:, steps.layout.features_with("belief")]
    assert 3 * totals == pytest.approx((beliefs >= 0.2).sum(axis=1), abs=1e-4)


@pytest.mark.parametrize("domain", ["hotels", "laptops"])
def test_a_wrapper_pays_the_taste_on_other_slots(reward, domain):
    env = make(domain)
    paid = dialgym.collect(LearntReward(env, reward), 150, 0, Handcrafted(Layout.of(env)))
    true = dialgym.collect(gym.Wrapper(env), 150, 0, Handcrafted(Layout.of(env)))
    assert paid.steps.rewards == pytest.approx(reward.rewards(true), abs=1e-4)
    assert error(reward.predict(true), true) < 0.6 * true.ratings.std()


def test_a_released_reward_and_a_released_learner_carry_over(hotels):
    model = RewardModel.load(STORED / "bayesian.npz")
    model.for_layout(hotels.steps.layout).save(stream := io.BytesIO())
    again = RewardModel.load(io.BytesIO(stream.getvalue()))
    assert again.layout == hotels.steps.layout
    assert again.predict(hotels) == pytest.approx(model.predict(hotels))
    assert np.corrcoef(model.predict(hotels), hotels.successes)[0, 1] > 0.3
    here = frugal_learner(model.layout).restore(STORED / "frugal.npz")
    there = here.for_layout(hotels.steps.layout)
    assert there.ratings == here.ratings > 0
    assert np.corrcoef(there.bonuses(), here.bonuses())[0, 1] > 0.95


def test_going_on_beats_starting_afresh_on_any_scale(reward, hotels):
    leads = []
    for first in range(0, 60, 10):
        noise = np.random.default_rng(first).normal(0, hotels.ratings.std(), len(hotels))
        few = hotels.with_ratings((hotels.ratings + noise) / 1000 + 3).keep_ratings(
            range(first, first + 10)
        )
        going_on, afresh = (
            np.corrcoef(model.fit(few).predict(hotels), hotels.ratings)[0, 1]
            for model in (Bayesian().start_from(reward), Bayesian())
        )
        leads.append(going_on - afresh)
    assert np.mean(leads) > 0.02


def test_enough_new_ratings_overrule_the_start(reward):
    logs = dialgym.collect(make("hotels", {"success": 20, "confirmations": -9}), 300, seed=2)
    found = {row.name: row.weight for row in Bayesian().start_from(reward).fit(logs).influences()}
    assert found["confirmations"] == pytest.approx(-9, abs=1.5)
    assert found["questions"] == pytest.approx(0, abs=1.5)


def test_frugal_keeps_its_ratings_or_starts_from_a_bayesian_reward(reward, town, hotels):
    learner, layout = frugal_learner(town.steps.layout), hotels.steps.layout
    served = hotels.take(hotels.successes == 1).steps  # What failures are paid is guarded.
    questions = served.returns(
        1.0 * np.isin(served.actions, layout.actions_with("request", "select"))
    )

    def price_of_a_question(judge):
        first, *_ = (judge.add(*dialogue) for dialogue in split_dialogues(served))
        design = np.column_stack([questions, judge.probabilities(first), np.ones(len(questions))])
        return np.linalg.lstsq(design, judge.bonuses(first) - served.lengths, rcond=None)[0][0]

    for dialogue, rating in zip(split_dialogues(town.steps), town.ratings[:80], strict=False):
        learner.rate(learner.add(*dialogue), rating)
        learner.pay(learner.dialogues - 1)
    moved = ActiveReward(make("hotels"), lambda info: None, learner).learner
    assert price_of_a_question(frugal_learner(layout)) > -4
    for taught in moved, frugal_learner(layout, start_from=reward):
        assert price_of_a_question(taught) == pytest.approx(TASTE["questions"], abs=2)
    moved.rate(80, 1.0)
    assert (moved.ratings, learner.ratings, learner.dialogues) == (81, 80, 80)
    assert not moved.corrections().changes.any()
    learner.save(stream := io.BytesIO())
    restored = frugal_learner(layout).restore(io.BytesIO(stream.getvalue()))
    assert restored.bonuses() == pytest.approx(learner.for_layout(layout).bonuses())


def test_runs_and_commands_take_a_reward_of_other_slots(reward, hotels, tmp_path, capsys):
    (folder := tmp_path / "town").mkdir()
    reward.save(folder / "reward.npz")
    small = {"dialogues": 60, "practice": 5, "test_dialogues": 5}
    run = {"env_settings": {"domain": "hotels", "taste": TASTE}} | small
    assert train(Run(ENV, "gp-sarsa", folder, **run)).model.layout == hotels.steps.layout
    start = {"rated": 10, "reward_settings": {"start_from": str(folder)}}
    runs = [Run(ENV, "gp-sarsa", name, **run, **start) for name in ("bayesian", "frugal")]
    assert [result.outcomes for result in Runner(workers=1, progress=False).run(runs)] == [
        train(each).result.outcomes for each in runs
    ]
    few = replace(hotels, turns=None).take(slice(100)).keep_ratings(range(20))
    few.save(logs := tmp_path / "logs.jsonl")
    words = ["fit-reward", logs, "--start-from", folder, "--out", tmp_path / "new", "--json"]
    assert main([*map(str, words)]) == 0
    assert json.loads(capsys.readouterr().out)["rated"] == 20
    expected = Bayesian().start_from(reward).fit(few).weights
    assert RewardModel.load(tmp_path / "new" / "reward.npz").weights == pytest.approx(expected)


def test_what_is_tied_to_its_slots_or_its_task_is_refused(reward, town):
    tied, towninfo = Paradise().fit(town), dialgym.collect("TownInfo-v0", 30, seed=0)
    for mistake, message in [
        (lambda: LearntReward(make("hotels"), tied), "use the reward bayesian or frugal"),
        (lambda: Paradise().start_from(reward), "cannot go on from an earlier one"),
        (lambda: Bayesian().start_from(tied), "paradise reward is no start"),
        (lambda: Bayesian().start_from(Bayesian()), "fitted to ratings"),
        (lambda: Bayesian().start_from(reward).fit(towninfo), "was made for"),
        (lambda: LearntReward(gym.make("Trips-v0"), reward), "does not know the actions 'book'"),
        (lambda: ActiveReward(gym.make("Trips-v0"), "noisy", frugal_learner(tied.layout)), "book"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
