"""Collecting, evaluating, and tracking logs."""

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.corpus import UNMAPPED, Corpus, Dialogue, Turn
from dialgym.domain import Hypothesis, parse_acts
from dialgym.envs import collection
from dialgym.envs.logs import IMPLIED, track_with_report
from dialgym.errors import DialgymError
from dialgym.rewards import Bayesian
from dialgym.wrappers import SparseReward


@pytest.mark.parametrize(
    ("name", "settings"),
    [("TownInfo-v0", {"observation": "belief", "channel": "dstc2"}), ("Restaurants-v0", {})],
)
def test_hidden_goals_cannot_reach_what_a_learner_sees(name, settings):
    """States, masks and learnt rewards are rebuilt exactly from the system's own record."""
    env = gym.make(name, **settings)
    corpus = dialgym.collect(env, 600, seed=0)
    # Logs that stop at the user's goodbye are given the system's, which these never had.
    corpus = corpus.take(dialgym.track(corpus, env).steps.lengths == corpus.steps.lengths)
    record = Corpus(
        corpus.ids,
        corpus.callers,
        corpus.votes,
        corpus.successes * np.nan,
        None,
        corpus.turns.visible(),
    )
    rebuilt = dialgym.track(record, env)
    assert len(rebuilt) > 450
    assert np.array_equal(rebuilt.steps.states, corpus.steps.states)
    assert np.array_equal(rebuilt.steps.masks, corpus.steps.masks)
    assert np.mean(rebuilt.steps.actions == corpus.steps.actions) > 0.95
    rebuilt.steps.actions[:] = corpus.steps.actions  # An offer and an alternative can sound alike.
    seen, hidden = (Bayesian().fit(one).rewards(one) for one in (rebuilt, corpus))
    assert seen == pytest.approx(hidden)


def test_simulate_writes_what_collect_returns(cli, refused, tmp_path):
    words = "simulate", "Restaurants-v0", "--dialogues", 40, "--rated", 7, "--seed", 3
    fields = cli(*words, "--out", tmp_path / "a.jsonl")
    corpus = dialgym.collect(gym.make("Restaurants-v0"), 40, seed=3, rated=7)
    corpus.save(tmp_path / "b.jsonl")
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()
    assert fields == {"dialogues": 40, "turns": len(corpus.steps), "rated": 7}
    assert "already exists" in refused(*words, "--out", tmp_path / "a.jsonl")


def test_neighbouring_seeds_share_no_dialogues():
    first, second = (dialgym.collect("Restaurants-v0", 300, seed=seed).turns for seed in (0, 1))
    for shift in (0, 1):
        same = [np.array_equal(first.goals[n + shift], second.goals[n]) for n in range(299)]
        assert np.mean(same) < 0.05


def test_ids_differ_between_corpora_of_one_seed_and_not_between_calls():
    def ids(name="Restaurants-v0", dialogues=20, settings=(), **options):
        return set(dialgym.collect(gym.make(name, **dict(settings)), dialogues, 0, **options).ids)

    assert ids() == ids() == ids(rated=3)
    others = [
        ids("TownInfo-v0"),
        ids(dialogues=21),
        ids(exploration="uniform"),
        ids(settings={"channel": "perfect"}),
        ids(policy=lambda seen: 0),
    ]
    assert len(ids().union(*others)) == 121


def test_a_corpus_of_several_rounds_is_whole(monkeypatch):
    monkeypatch.setattr(collection, "_ROUND", 70)
    env = gym.make("Restaurants-v0")
    corpus = dialgym.collect(env, 200, seed=0)
    assert np.array_equal(corpus.ratings, 20 * corpus.successes - corpus.steps.lengths)
    whole = corpus.take(dialgym.track(corpus, env).steps.lengths == corpus.steps.lengths)
    assert len(whole) > 150
    assert np.array_equal(dialgym.track(whole, env).steps.states, whole.steps.states)
    goals = corpus.turns.goals
    assert np.mean([np.array_equal(goals[n], goals[n + 70]) for n in range(70)]) < 0.1


def test_the_callers_kinds_are_recorded_where_there_are_several():
    env = gym.make("Restaurants-v1")
    kinds = set(dialgym.collect(env, 500, seed=0).caller_kinds)
    assert len(kinds) > 2
    assert kinds <= set(env.world.kinds)
    assert dialgym.collect("Restaurants-v0", 5, seed=0).caller_kinds is None


def test_collecting_from_frozen_lake_keeps_its_dynamics():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    corpus = dialgym.collect(env, 100, seed=0)
    assert corpus.turns is None
    for state, action, following, _, ended in zip(*corpus.steps.transitions(), strict=True):
        assert env.unwrapped.P[state][action][0][1::2] == (following, ended)


def test_balanced_exploration_closes_later_than_uniform():
    balanced, uniform = (
        dialgym.collect("TownInfo-v0", 2000, seed=0, exploration=how).steps.lengths.mean()
        for how in ("balanced", "uniform")
    )
    assert uniform == pytest.approx(2.3, abs=0.15)
    assert balanced > 7


@pytest.mark.parametrize(("exploration", "share"), [("balanced", 9 / 13.1), ("uniform", 36 / 41)])
def test_balanced_exploration_asks_about_twelve_slots_as_often_as_about_three(exploration, share):
    steps = dialgym.collect("Laptops-Unmasked-v1", 500, seed=0, exploration=exploration).steps
    asked = np.isin(steps.actions, steps.layout.actions_with("request", "confirm", "select"))
    assert asked.mean() == pytest.approx(share, abs=0.02)


def test_evaluate_reports_the_true_score_under_any_wrapper():
    def policy(counts):
        return 0 if counts[0] else 3

    envs = (
        gym.make("TownInfo-v0"),
        gym.wrappers.TransformReward(SparseReward(gym.make("TownInfo-v0")), abs),
    )
    bare, wrapped = (dialgym.evaluate(policy, env, 600, seed=0) for env in envs)
    assert wrapped.score == pytest.approx(bare.score, abs=0.15)
    low, high = bare.intervals["score"]
    assert high - low == pytest.approx(2 * 1.96 * bare.outcomes["score"].std() / 600**0.5, rel=0.15)


def test_evaluate_falls_back_on_the_return():
    path = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2, 15: 0}
    result = dialgym.evaluate(path.get, gym.make("FrozenLake-v1", is_slippery=False), 3, seed=0)
    assert (result.score, result.turns) == (1, 6)
    assert np.isnan(result.success)


def logged(*turns):
    spoken = [Turn(parse_acts(system), (Hypothesis(parse_acts(user)),)) for system, user in turns]
    return Corpus.from_dialogues([Dialogue("one", turns=spoken)])


def test_logs_get_actions_and_a_reason_for_each_turn_that_has_none():
    corpus, report = track_with_report(
        logged(
            ("", "inform(Food=thai)"),
            ("request(Price_Range)", "inform(Price_Range=cheap)"),
            ("request(parking)", ""),
            ("apologise()", ""),
            ("offer(name=A)", "reqalts()"),
            ("inform(name=B)", "request(phone)"),
            ("inform(phone=1)", "bye()"),
        ),
        gym.make("Restaurants-v0"),
    )
    names = [
        None if a == UNMAPPED else corpus.steps.layout.actions[a] for a in corpus.steps.actions
    ]
    assert names == ["request pricerange", None, None, "offer", "alternative", "answer", "bye"]
    assert report.sources.tolist() == [1, 2, 3, 4, 5, 6, IMPLIED]
    assert report.reasons == {
        "'parking' is not a slot to search by": 1,
        "Restaurants-v0 has no action for 'apologise'": 1,
    }


def test_logs_of_another_domain_are_refused():
    with pytest.raises(DialgymError, match="none of the domain's slots"):
        dialgym.track(logged(("request(stars)", "inform(stars=4)")), gym.make("Restaurants-v0"))


def test_nearly_all_of_dstc2_is_mapped_to_allowed_actions(dstc2):
    corpus, report = track_with_report(dstc2["all"])
    assert report.slots == ("area", "food", "pricerange")
    assert report.unmapped < 0.01 * report.turns
    steps = corpus.steps
    assert steps.masks[steps.state_rows, steps.actions][steps.actions != UNMAPPED].mean() > 0.97


@pytest.mark.parametrize(
    ("system", "slots"), [("reqmore()", ("food",)), ("request(type)", ("food", "type"))]
)
def test_a_slot_with_one_value_counts_only_if_the_system_asks_for_it(system, slots):
    corpus = logged(("request(food)", "inform(type=hotel)"), (system, "inform(type=hotel)"))
    assert track_with_report(corpus)[1].slots == slots
