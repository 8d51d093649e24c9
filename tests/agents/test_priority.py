from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.agents import Priority
from dialgym.corpus import Layout
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import train

LAYOUT = Layout(("request a", "confirm a", "request b", "confirm b", "offer", "bye"), ("x",))


def test_an_order_is_given_by_names_and_roles(tmp_path):
    agent = Priority(LAYOUT, "bye, confirm b, request")
    assert agent.order == ("bye", "confirm b", "request a", "request b", "confirm a", "offer")
    masks = np.array([[1, 1, 1, 1, 1, 0], [0, 1, 1, 0, 1, 0], [0, 0, 0, 0, 1, 0]], bool)
    for observations in np.zeros((3, 1)), np.full((3, 1), np.nan):
        assert agent.act(observations, masks, True).tolist() == [3, 2, 4]
    agent.save(tmp_path / "agent.npz")
    assert Priority.load(tmp_path / "agent.npz").order == agent.order
    with pytest.raises(DialgymError, match="unknown action or role 'select'"):
        Priority(LAYOUT, ["select"])


def test_it_runs_on_other_slots_by_role():
    other = Layout(("request c", "confirm c", "offer", "bye"), ("x",))
    moved = Priority(LAYOUT, ["confirm", "offer", "request"]).for_layout(other)
    assert moved.order == ("confirm c", "offer", "request c", "bye")


@pytest.mark.parametrize("taste", [None, {"right": 1.0, "confirmations": -0.5, "empty": -1.0}])
def test_the_search_does_as_well_as_trying_every_order(taste):
    env = gym.make_vec("TownInfo-v0", 1000, taste=taste)
    layout = Layout.of(env)
    run = Run("TownInfo-v0", "priority", "true", dialogues=100_000, env_settings={"taste": taste})
    agents = [train(run).agent, *(Priority(layout, o) for o in permutations(layout.actions))]
    found, *every = (dialgym.evaluate(agent, env, 2000, seed=0).score for agent in agents)
    assert found > max(every) - 0.02


def test_the_search_recovers_from_the_worst_start():
    env = gym.make_vec("Restaurants-v0", 1024, autoreset_mode="SameStep")
    good = Priority(Layout.of(env))
    found = Priority(good.layout, good.order[::-1]).search(env, 300_000)
    tests = gym.make_vec("Restaurants-v0", 1000)
    scores = [dialgym.evaluate(agent, tests, 4000, seed=0).score for agent in (found, good)]
    assert scores[0] > scores[1] - 0.3


def test_a_given_order_is_kept():
    run = Run("TownInfo-v0", "priority", "true", agent_settings={"order": ["close"]})
    assert train(run).result["turns"] == 1
