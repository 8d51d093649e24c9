"""What an agent says of its action's probability, against how often it takes that action."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import dialgym
from dialgym.agents import GPSarsa, Handcrafted, Logged, RandomAgent
from dialgym.agents.thompson import chance_of_greatest
from dialgym.corpus import Layout
from dialgym.plugins import Agent

NORMAL = st.tuples(st.floats(-20, 20), st.floats(-3, 2).map(lambda power: 10**power))


@given(NORMAL, NORMAL)
def test_the_greater_of_two_normals_has_a_closed_form(first, second):
    mu, sigma = np.transpose([first, second])
    exact = norm.cdf((mu[0] - mu[1]) / np.hypot(*sigma))
    assert chance_of_greatest(mu, sigma, 0) == pytest.approx(exact, abs=1e-5)


@given(st.lists(NORMAL, min_size=1, max_size=20))
def test_one_of_many_normals_is_the_greatest(normals):
    mu, sigma = np.transpose(normals)
    chances = [chance_of_greatest(mu, sigma, a) for a in range(len(mu))]
    assert sum(chances) == pytest.approx(1, abs=1e-5)


MAKERS = {
    "gp-sarsa": lambda env: GPSarsa(Layout.of(env), exploration=2).learn(env, 60, 0),
    "handcrafted": lambda env: Handcrafted(Layout.of(env)),
    "logged": lambda env: Logged().fit(dialgym.collect(env, 60, seed=0)),
    "random": lambda env: RandomAgent(Layout.of(env)),
}


@pytest.mark.parametrize(
    ("name", "deterministic"), [*((name, True) for name in MAKERS), ("gp-sarsa", False)]
)
def test_it_is_how_often_the_action_is_taken(name, deterministic):
    env = gym.make("Restaurants-v1")
    agent, draws = MAKERS[name](env), 20_000
    observation, info = env.reset(seed=3)
    mask = info["action_mask"].astype(bool)
    batch = (np.tile(row, (draws, 1)) for row in (observation, mask))
    actions, counts = np.unique(agent.act(*batch, deterministic), return_counts=True)
    said = [agent.action_probability(observation, mask, a, deterministic) for a in actions]
    np.testing.assert_allclose(said, counts / draws, atol=0.012)
    assert deterministic or len(actions) > 2


def test_an_agent_that_does_not_say_is_not_taken_to_be_certain():
    class Own(Agent):
        def act(self, observations, masks, deterministic):
            return np.random.default_rng().integers(2, size=len(observations))

    assert Own().action_probability(np.zeros(3), np.ones(2, bool), 1, True) is None
