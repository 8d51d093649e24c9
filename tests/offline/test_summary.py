import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import dialgym
from dialgym import DialgymError
from dialgym.agents import LSPI
from dialgym.corpus import Layout, Steps
from dialgym.rewards import Bayesian, SummaryTree
from dialgym.wrappers import LearntSummary, vector


@pytest.fixture(scope="module")
def believed():
    return dialgym.collect(gym.make("TownInfo-v0", observation="belief"), 2300, seed=0)


@pytest.fixture(scope="module")
def tree(believed):
    return SummaryTree(12).fit(believed, Bayesian().fit(believed))


def test_the_tree_finds_the_one_threshold_that_matters():
    rng, count = np.random.default_rng(0), 4000
    states, actions = rng.random((2 * count, 3), np.float32), rng.integers(2, size=count)
    rewards = (actions == (states[::2, 1] > 0.5)) + rng.normal(0, 0.3, count)
    layout, masks = Layout(("no", "yes"), ("a", "b", "c")), np.ones((2 * count, 2), bool)
    steps = Steps(
        layout, np.arange(count + 1), states, masks, actions, np.ones(count, bool), rewards
    )
    tree = SummaryTree(2).adapted(steps)
    assert [name[:4] for name in tree.names()] == ["b <=", "b > "]
    assert np.mean(tree(states) == (states[:, 1] > 0.5)) > 0.98
    assert SummaryTree().adapted(steps).size <= 4


def test_each_name_states_the_conditions_of_its_state(believed, tree):
    states, features = believed.steps.states, believed.steps.layout.features
    assert tree.size == 12
    for state, name in enumerate(tree.names()):
        inside = np.ones(len(states), bool)
        for condition in name.split(", "):
            low, _, rest = condition.rpartition(" < ")
            feature, sign, bound = rest.rsplit(" ", 2)
            values = states[:, features.index(feature)].astype(float)
            inside &= values > float(bound) if sign == ">" else values <= float(bound)
            inside &= values > float(low or "-inf")
        assert (inside == (tree(states) == state)).all()


def test_the_tree_beats_the_counts_where_only_doubtful_values_are_worth_confirming(believed):
    env = gym.make("TownInfo-v0", observation="belief")
    turns, empty = (
        believed.steps.lengths,
        believed.steps.states[believed.steps.state_offsets[1:] - 1, 0],
    )
    right = np.round(believed.ratings + 3 * empty + 0.75 * (3 - empty) + 0.015 * turns)
    corpus = believed.with_ratings(right - 0.05 * turns)

    def score(policy):
        outcomes = dialgym.evaluate(policy, env, 4000, seed=1).outcomes
        return np.mean(outcomes["right"] - 0.05 * outcomes["turns"])

    never = score(lambda seen: 0 if seen[0] else 3)
    always = score(lambda seen: 0 if seen[0] else 1 if seen[1] else 3)
    assert score(LSPI("tree").fit(corpus, Bayesian().fit(corpus))) > max(never, always) + 0.03


def test_lspi_saves_its_tree(believed, tree, tmp_path):
    agent = LSPI(tree).fit(believed)
    agent.save(tmp_path / "agent.npz")
    loaded, states = LSPI.load(tmp_path / "agent.npz"), believed.steps.states
    assert (loaded.predict(states)[0] == agent.predict(states)[0]).all()
    assert str(loaded.basis) == str(tree)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_is_a_discrete_env_with_named_states(tree):
    env = LearntSummary(gym.make("TownInfo-v0", observation="belief"), tree)
    check_env(env, skip_render_check=True)
    assert Layout.of(env).features == tuple(tree.names())
    assert env.action_masks().shape == (4,)
    with pytest.raises(DialgymError, match="made for 9 features"):
        LearntSummary(gym.make("TownInfo-v0"), tree)
    with pytest.raises(DialgymError, match="not fitted"):
        LearntSummary(gym.make("TownInfo-v0"), SummaryTree())


def test_the_vector_wrapper_summarises_final_observations_too(tree):
    settings = {"observation": "belief", "autoreset_mode": AutoresetMode.SAME_STEP}
    plain = gym.make_vec("TownInfo-v0", 8, **settings)
    wrapped = vector.LearntSummary(gym.make_vec("TownInfo-v0", 8, **settings), tree)
    assert (wrapped.reset(seed=0)[0] == tree(plain.reset(seed=0)[0])).all()
    for actions in [[0] * 8] * 4 + [[0, 3] * 4]:
        (seen, *_, info), (summary, *_, summarised) = (
            e.step(np.array(actions)) for e in (plain, wrapped)
        )
        assert (summary == tree(seen)).all()
    assert (wrapped.action_masks() == plain.action_masks()).all()
    assert list(summarised["final_obs"][1::2]) == list(tree(np.stack(info["final_obs"][1::2])))
