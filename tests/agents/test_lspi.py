"""LSPI, against value iteration."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.agents import LSPI, Handcrafted
from dialgym.corpus import UNMAPPED, Layout, Steps, Votes
from dialgym.rewards import DistanceMinimisation, PotentialShaping, Sparse
from dialgym.wrappers import PotentialShapedReward

TAXI = next(name for name in gym.registry if name.startswith("Taxi-"))  # v3 in older Gymnasium.


def corpus_of(transitions, masks):
    """A dialogue for each (state, action, reward, next state, ended)."""
    states, actions, rewards, reached, ended = map(np.array, zip(*transitions, strict=True))
    count, visited = len(states), np.column_stack([states, reached]).ravel()
    layout = Layout(("",) * masks.shape[1], ("",) * len(masks), discrete=True)
    steps = Steps(layout, np.arange(count + 1), visited, masks[visited], actions, ended, rewards)
    names = np.arange(count).astype(str).astype(object)
    return Corpus(names, names, Votes.one_each(rewards), np.full(count, np.nan), steps)


def value_iteration(transitions, masks, gamma):
    states, actions, rewards, reached, ended = map(np.array, zip(*transitions, strict=True))
    pairs, table = states * masks.shape[1] + actions, np.zeros(masks.shape)
    for _ in range(int(25 / (1 - gamma))):
        targets = rewards + gamma * ~ended * np.where(masks, table, -np.inf).max(axis=1)[reached]
        table = (np.bincount(pairs, targets) / np.bincount(pairs)).reshape(masks.shape)
    return table


def transitions_of(env):
    """Each outcome of a toy-text env once: they are all equally likely."""
    return [
        (state, action, float(reward), reached, ended)
        for state, choices in env.unwrapped.P.items()
        for action, outcomes in choices.items()
        for _, reached, reward, ended in outcomes
    ]


@given(st.integers(0, 10_000), st.integers(1, 8), st.integers(1, 4), st.booleans())
def test_lspi_agrees_with_value_iteration_on_random_masked_tasks(seed, states, actions, as_cells):
    rng = np.random.default_rng(seed)
    masks = rng.random((states, actions)) < 0.6
    masks[np.arange(states), rng.integers(actions, size=states)] = True
    transitions = [
        (state, action, rng.normal() - 1, rng.integers(states), rng.random() < 0.2)
        for state, action in np.ndindex(masks.shape)
        for _ in range(rng.integers(1, 5))
    ]
    basis = None if as_cells else lambda observations: np.eye(states)[observations]
    agent = LSPI(basis, gamma=0.9, ridge=1e-9, support=0).fit(corpus_of(transitions, masks))
    expected = value_iteration(transitions, masks, 0.9)
    assert agent.values(np.arange(states)) == pytest.approx(expected, abs=1e-5)
    best = np.where(masks, expected, -np.inf).argmax(axis=1)
    assert agent.predict(np.arange(states), action_masks=masks)[0].tolist() == best.tolist()


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1", TAXI])
def test_lspi_agrees_with_value_iteration_on_gymnasiums_tasks(name):
    env = gym.make(name)
    masks = np.ones((env.observation_space.n, env.action_space.n), bool)
    agent = LSPI(gamma=0.95).fit(corpus_of(transitions_of(env), masks))
    expected = value_iteration(transitions_of(env), masks, 0.95)
    assert agent.values(np.arange(len(masks))) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("reward", [Sparse, PotentialShaping, DistanceMinimisation])
def test_ratings_that_are_all_high_do_not_draw_lspi_back_to_the_start(reward):
    lake = gym.make("FrozenLake-v1")
    corpus = dialgym.collect(lake, dialogues=3000, seed=0)
    corpus = corpus.with_ratings(1 + 4 * corpus.ratings)
    agent = LSPI().fit(corpus, reward().fit(corpus))
    assert dialgym.evaluate(agent, lake, dialogues=200, seed=1).score > 0.4


def test_ngs_shaping_keeps_frozen_lakes_optimal_policy():
    lake, gamma = gym.make("FrozenLake-v1"), 0.95
    corpus = dialgym.collect(lake, dialogues=1000, seed=0)
    shaped = PotentialShapedReward(lake, corpus, gamma=gamma, form="ng")
    paid = set()
    for state, action in np.ndindex(16, 4):
        for seed in range(25):
            lake.unwrapped.initial_state_distrib = np.eye(16)[state]
            shaped.reset(seed=seed)
            reached, reward, *_ = shaped.step(action)
            paid.add((state, action, reached, reward))
    rewards = {(state, action, reached): reward for state, action, reached, reward in paid}
    plain = transitions_of(lake)
    reshaped = [(s, a, rewards[s, a, reached], reached, ended) for s, a, _, reached, ended in plain]
    before, after = (value_iteration(t, np.ones((16, 4), bool), gamma) for t in (plain, reshaped))
    assert np.abs(after - before).max() > 0.05
    advantages = [table - table.max(axis=1, keepdims=True) for table in (before, after)]
    assert advantages[1] == pytest.approx(advantages[0], abs=1e-8)


@pytest.mark.parametrize("basis", [None, lambda states: np.eye(3)[states]])
def test_an_untried_action_is_taken_only_if_nothing_else_is_allowed(basis):
    transitions = [(0, 1, -5.0, 1, True), (0, UNMAPPED, 9.0, 1, True), (0, 2, -7.0, 1, True)]
    agent = LSPI(basis).fit(corpus_of(transitions, np.ones((3, 3), bool)))
    assert agent.predict(0)[0] == 1
    assert agent.predict(0, action_masks=[1, 0, 1])[0] == 2
    assert agent.predict(0, action_masks=[1, 0, 0])[0] == 0


def test_a_state_from_which_nothing_was_tried_does_not_attract():
    transitions = [(0, 0, -1.0, 1, False), (0, 1, -3.0, 2, True), (2, 0, -4.0, 2, True)]
    agent = LSPI(gamma=1.0).fit(corpus_of(transitions, np.ones((3, 2), bool)))
    assert agent.values(np.array([0]))[0] == pytest.approx([-5.0, -3.0])


@pytest.fixture(scope="module")
def town():
    env = gym.make("TownInfo-v0")
    return env, dialgym.collect(env, dialogues=2300, seed=0)


@pytest.mark.parametrize("reward", [Sparse, PotentialShaping, DistanceMinimisation])
@pytest.mark.parametrize("basis", [None, "rbf"])
def test_lspi_learns_town_info_and_is_saved(reward, basis, town, tmp_path):
    env, corpus = town
    agent = LSPI(basis).fit(corpus.visible(), reward().fit(corpus.visible()))
    ours, plain = (
        dialgym.evaluate(p, env, 4000, seed=1) for p in (agent, Handcrafted(agent.layout))
    )
    assert ours.score > plain.score
    agent.save(tmp_path / "agent.npz")
    states = corpus.steps.states[:500]
    assert np.array_equal(LSPI.load(tmp_path / "agent.npz").values(states), agent.values(states))


@pytest.mark.parametrize("reward", [Sparse, PotentialShaping, DistanceMinimisation])
def test_lspi_learns_restaurants(reward):
    env = gym.make("Restaurants-v0")
    corpus = dialgym.collect(env, dialogues=2300, seed=0).visible()
    agent = LSPI().fit(corpus, reward().fit(corpus))
    assert dialgym.evaluate(agent, env, dialogues=500, seed=1).success > 0.8


@pytest.mark.parametrize("env_id", ["Restaurants-v0", "Restaurants-v1"])
def test_lspi_comes_within_a_point_of_the_handcrafted_policy(env_id):
    env = gym.make_vec(env_id, 500)
    agents = [LSPI().fit(dialgym.collect(env, 2300, seed)) for seed in range(3)]
    agents.append(Handcrafted(Layout.of(env)))
    *learnt, plain = (dialgym.evaluate(agent, env, 3000, seed=10_000).score for agent in agents)
    assert np.mean(learnt) > plain - 1


def test_credit_reaches_an_action_whose_effect_the_states_hide():
    """Both actions lead to state 1. The first costs 1, and adds 3 to the last reward."""
    first = np.random.default_rng(0).integers(2, size=400)
    rewards = np.column_stack([first - 1.0, 3.0 - 3 * first]).ravel()
    actions, states = np.column_stack([first, 0 * first]).ravel(), np.tile([0, 1, 2], 400)
    corpus = corpus_of([(0, 0, 0.0, 1, True)] * 400, np.ones((3, 2), bool))
    steps = replace(
        corpus.steps, offsets=2 * np.arange(401), states=states, actions=actions, rewards=rewards
    )
    corpus = replace(corpus, steps=replace(steps, masks=np.ones((1200, 2), bool)))
    values = LSPI(gamma=1.0).fit(corpus).values(np.array([0]))[0]
    assert values == pytest.approx([2, 0], abs=0.05)
    assert LSPI(gamma=1.0, credit=False).fit(corpus).predict(0)[0] == 1


def test_noise_alone_earns_no_credit():
    corpus = dialgym.collect("FrozenLake-v1", dialogues=500, seed=0)
    noise = np.random.default_rng(0).normal(size=len(corpus.steps))
    corpus = replace(corpus, steps=replace(corpus.steps, rewards=corpus.steps.rewards + noise))
    assert np.array_equal(LSPI().fit(corpus).weights, LSPI(credit=False).fit(corpus).weights)


def test_from_logs_that_never_explore_lspi_does_about_as_well_as_their_policy(tmp_path):
    env = gym.make("Restaurants-v0")
    bot = Handcrafted(Layout.of(env))
    logs = dialgym.collect(env, dialogues=1500, seed=0, policy=bot)
    LSPI().fit(logs).save(tmp_path / "agent.npz")
    policies = bot, LSPI.load(tmp_path / "agent.npz"), LSPI(support=0, ridge=0.01).fit(logs)
    logged, careful, trusting = (dialgym.evaluate(p, env, 2000, seed=1).score for p in policies)
    assert careful > logged - 0.6
    assert trusting < logged - 3


def test_mistakes_get_clear_errors(town, tmp_path):
    _, corpus = town
    unmapped = replace(corpus.steps, actions=np.full(len(corpus.steps), UNMAPPED))
    Sparse().save(tmp_path / "reward.npz")
    for mistake, message in [
        (lambda: LSPI("cubic"), "unknown basis"),
        (lambda: LSPI().fit(corpus, Sparse), "not the class Sparse"),
        (lambda: LSPI(support=2), "support"),
        (lambda: LSPI(gamma=0.9).fit(corpus, Sparse(0.99)), "gamma is 0.99"),
        (lambda: LSPI().fit(corpus.visible()), "no rewards"),
        (lambda: LSPI().fit(replace(corpus, steps=unmapped)), "no transition has a known action"),
        (lambda: LSPI().predict(np.zeros(3)), "not fitted"),
        (lambda: LSPI().fit(corpus).predict(np.zeros(5)), "made for 3 features"),
        (lambda: LSPI.load(tmp_path / "reward.npz"), "not a LSPI agent"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
