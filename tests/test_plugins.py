"""Plugins that are not installed: named as module:Name, or given as objects."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from dialgym import DialgymError, collect, registry
from dialgym.agents import LSPI
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import evaluate_saved, train
from dialgym.plugins import Agent
from dialgym.registry import agent_class, plugin_name, reward_plugin
from dialgym.rewards import RewardModel
from dialgym.saved import load_run, named_files

MODULE = """
import numpy as np
from dialgym.plugins import Agent

class Closer(Agent):
    def act(self, observations, masks, deterministic):
        return np.full(len(observations), 3)
"""


@pytest.fixture(autouse=True)
def module_in_this_folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_agents", None)
    registry.GIVEN.clear()


def test_a_saved_run_never_imports_the_module_that_it_names():
    trained = train(Run("TownInfo-v0", "my_agents:Closer", "true", test_dialogues=5))
    assert trained.result["turns"] == 1
    trained.save("run")
    assert type(load_run("run").agent) is type(trained.agent)
    del sys.modules["my_agents"]
    with pytest.raises(DialgymError, match="--agent my_agents:Closer"):
        load_run("run")
    assert "my_agents" not in sys.modules
    assert load_run("run", "my_agents:Closer").agent.predict(np.zeros(3))[0] == 3


def test_a_third_partys_saved_policy_refuses_other_slots():
    Path("venues.csv").write_text("name,a,b,c\nx,1,1,1\ny,2,2,2\nz,1,2,1\nw,2,1,2\n")
    train(Run("Restaurants-v0", "my_agents:Closer", "true", test_dialogues=5)).save("run")
    with pytest.raises(DialgymError, match="slots area, food, pricerange, but"):
        evaluate_saved("run", domain="venues.csv")


def test_only_a_declared_setting_is_taken_for_a_file():
    Path("standard").mkdir()
    declared = dict.fromkeys(["domain", "weights_file", "path"], "my_agents.py")
    others = {"label": "my_agents.py", "profile": "my_agents.py", "user": "standard"}
    assert named_files(declared | others).keys() == declared.keys()


def test_objects_get_names_that_no_other_plugin_has():
    def made(name):
        return type(name, (Agent,), {})

    agents = [made("Mine"), made("Mine"), made("lspi"), LSPI]
    names = [plugin_name(agent) for agent in agents * 2]
    assert names == ["Mine", "Mine-2", "lspi-2", "lspi"] * 2
    assert [agent_class(name) for name in names] == agents * 2


class Brevity(RewardModel):
    """A cost for each turn."""

    name = "brevity"

    def learn(self, corpus):
        pass

    def turn_rewards(self, transitions):
        return np.full(len(transitions.actions), -1.0)


def test_a_reward_model_class_is_a_plugin_as_it_is():
    plugin, env = reward_plugin(plugin_name(Brevity)), gym.make("TownInfo-v0")
    assert plugin.summary == "A cost for each turn."
    paying = plugin.wrapper(env, plugin.model(gamma=1.0).fit(collect(env, 20, seed=0)))
    paying.reset(seed=0)
    assert paying.step(0)[1] == -1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: agent_class("nobody"), "unknown agent 'nobody'.*module:Name"),
        (lambda: agent_class("nowhere:Agent"), "No module named 'nowhere'"),
        (lambda: agent_class("my_agents:Opener"), "no attribute 'Opener'"),
        (lambda: agent_class("my_agents:np"), "must be a subclass"),
        (lambda: reward_plugin("my_agents:Closer"), "must be a RewardModel class"),
        (lambda: plugin_name(LSPI()), "an Agent class"),
    ],
)
def test_mistakes_get_clear_errors(mistake, message):
    with pytest.raises(DialgymError, match=message):
        mistake()
