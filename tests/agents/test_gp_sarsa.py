import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import norm

import dialgym
from dialgym import DialgymError
from dialgym.agents.gp_sarsa import GPSarsa
from dialgym.agents.handcrafted import Handcrafted
from dialgym.corpus import Layout
from dialgym.rewards.online.active import Corrections

LAYOUT = Layout(("a", "b", "c"), ("w", "x", "y", "z"))


def dialogues(seed, count=6):
    rng = np.random.default_rng(seed)
    return [
        (rng.random((n + 1, 4), np.float32).round(1), rng.integers(3, size=n), rng.normal(0, 5, n))
        for n in rng.integers(1, 6, count)
    ]


def taught(held, **settings):
    agent = GPSarsa(LAYOUT, **settings)
    for number, dialogue in enumerate(held):
        agent.learn_dialogue(*dialogue, number=number)
    return agent


@given(st.integers(0, 1000), st.floats(0.5, 1), st.floats(0.5, 5))
def test_it_equals_the_function_space_posterior(seed, gamma, prior):
    """Gašić and Young's equation: r = HQ + noise, whose covariance is σ²HHᵀ."""
    held = dialogues(seed)
    states = np.concatenate([states[:-1] for states, _, _ in held]).astype(float)
    actions, rewards = (np.concatenate([dialogue[k] for dialogue in held]) for k in (1, 2))
    h = block_diag(*(np.eye(len(a)) - gamma * np.eye(len(a), k=1) for _, a, _ in held))

    def kernel(x, a, y, b):
        return prior**2 * (x @ y.T + 1) * np.equal.outer(a, b)

    inverse = np.linalg.inv(h @ kernel(states, actions, states, actions) @ h.T + 25 * h @ h.T)
    new = np.tile([0.25, 0.0, 1.0, 0.5], (3, 1)), np.arange(3)
    cross = kernel(*new, states, actions) @ h.T
    means, variances = taught(held, gamma=gamma, prior=prior, noise=5).posterior(new[0][:1])
    assert means[0] == pytest.approx(cross @ inverse @ rewards, abs=1e-6)
    assert variances[0] == pytest.approx(np.diag(kernel(*new, *new) - cross @ inverse @ cross.T))


@given(st.integers(0, 1000), st.floats(0.5, 1))
def test_relabelling_equals_learning_the_corrected_rewards(seed, gamma):
    held, changes = dialogues(seed), np.array([3.0, 0.0, -7.0])
    agent = taught(held, gamma=gamma)
    agent.relabel(Corrections(2, changes))
    for (_, _, rewards), change in zip(held[2:], changes, strict=False):
        rewards[-1] += change
    assert agent.weights == pytest.approx(taught(held, gamma=gamma).weights, abs=1e-6)


def test_payments_that_were_corrected_leave_no_extra_doubt():
    held = dialogues(0)
    for _, _, rewards in held:
        rewards[:-1] = 0.0
    overpaid = taught([(states, actions, 10 * rewards) for states, actions, rewards in held])
    overpaid.relabel(Corrections(0, np.array([-9 * rewards[-1] for _, _, rewards in held])))
    states = held[0][0]
    assert overpaid.posterior(states)[1] == pytest.approx(taught(held).posterior(states)[1])


def test_corrections_never_reach_the_dialogues_of_an_earlier_reward():
    agent = taught(dialogues(0))
    agent.learn_dialogue(*dialogues(1)[0], number=0)
    before = agent.weights.copy()
    agent.relabel(Corrections(1, np.full(5, 20.0)))
    assert agent.weights == pytest.approx(before)


def test_exploration_samples_allowed_actions_from_the_scaled_posterior():
    agent, state = taught(dialogues(3, 40), exploration=2.0), np.full((1, 4), 0.5, np.float32)
    (means,), (variances,) = agent.posterior(state)
    masks = np.tile([True, False, True], (20_000, 1))
    chosen, _ = agent.predict(state.repeat(20_000, 0), deterministic=False, action_masks=masks)
    expected = norm.cdf((means[0] - means[2]) / (2 * np.sqrt(variances[0] + variances[2])))
    assert set(chosen) == {0, 2}
    assert np.mean(chosen == 0) == pytest.approx(expected, abs=0.01)
    assert agent.predict(state[0])[0] == means.argmax()


def test_a_truncated_dialogue_is_completed_from_the_q_values():
    cut, (states, actions, rewards) = taught(dialogues(0)), dialogues(1)[0]
    whole = copy.deepcopy(cut)
    cut.learn_dialogue(states, actions, rewards, terminated=False)
    rewards[-1] += whole.posterior(states[-1:])[0][0, actions[-1]]
    whole.learn_dialogue(states, actions, rewards)
    assert cut.weights == pytest.approx(whole.weights)


def test_a_loaded_agent_goes_on_identically(tmp_path):
    agent = taught(dialogues(0, 20), memory=25)
    agent.predict(np.ones(4), deterministic=False)
    agent.save(tmp_path / "agent.npz")
    twins = agent, GPSarsa.load(tmp_path / "agent.npz")
    for twin in twins:
        twin.learn_dialogue(*dialogues(1)[0], number=20)
        twin.relabel(Corrections(0, np.arange(21.0)))
    assert np.array_equal(*(twin.weights for twin in twins))
    assert np.array_equal(*(twin.act(np.ones((50, 4)), None, False) for twin in twins))


def test_it_solves_a_task_of_discrete_states():
    env = gym.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"], is_slippery=False)
    agent = GPSarsa(Layout.of(env), gamma=0.9, noise=0.3, exploration=1).learn(env, 300, seed=0)
    assert dialgym.evaluate(agent, env, 5, seed=0).score == 1


class Rescaled(gym.Wrapper):
    def __init__(self, env, unit, level):
        super().__init__(env)
        self.unit, self.level = unit, level

    def step(self, action):
        observation, reward, ended, *rest = self.env.step(action)
        return observation, self.unit * reward + self.level * ended, ended, *rest


@pytest.mark.parametrize(("unit", "level"), [(0.05, 0.0), (0.1, 3.0), (50.0, -1000.0)])
def test_the_rewards_unit_and_level_change_no_value(unit, level):
    env = gym.make("Restaurants-v0")
    plain, rescaled = (
        GPSarsa(Layout.of(env)).learn(paying, 200, seed=0)
        for paying in (env, Rescaled(env, unit, level))
    )
    states = dialgym.collect(env, 5, seed=1).steps.states
    (means, variances), found = plain.posterior(states), rescaled.posterior(states)
    assert (found[0] - level) / unit == pytest.approx(means, abs=1e-3)
    assert found[1] / unit**2 == pytest.approx(variances, rel=1e-3)


def test_it_earns_about_what_the_handcrafted_policy_does():
    env, tests = gym.make("Restaurants-v0"), gym.make_vec("Restaurants-v0", 500)
    layout = Layout.of(env)
    agents = [GPSarsa(layout, seed).learn(env, 1000, seed) for seed in range(5)]
    learnt = np.mean([dialgym.evaluate(agent, tests, 2000, 0).score for agent in agents])
    assert learnt > dialgym.evaluate(Handcrafted(layout), tests, 2000, 0).score - 0.5


@pytest.mark.parametrize(
    ("states", "actions", "rewards", "cause"),
    [
        (np.ones((2, 5)), [0], [1], "is given observations of shape"),
        (np.ones((2, 4)), [0, 1], [1, 1], "T \\+ 1 states"),
        (np.ones((2, 4)), [3], [1], "from 0 to 2"),
        (np.ones((2, 4)), [-1], [1], "from 0 to 2"),
        (np.ones((2, 4)), [0], [np.nan], "finite"),
    ],
)
def test_a_bad_dialogue_is_refused(states, actions, rewards, cause):
    with pytest.raises(DialgymError, match=cause):
        GPSarsa(LAYOUT).learn_dialogue(states, actions, rewards)
