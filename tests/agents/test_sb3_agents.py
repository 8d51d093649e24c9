"""The Stable-Baselines3 agents learn at their defaults, and act without torch as SB3 would."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.agents import A2CAgent, DQNAgent, Handcrafted, MaskablePPOAgent, PPOAgent
from dialgym.corpus import Layout
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import train

pytest.importorskip("sb3_contrib")

AGENTS = [PPOAgent, MaskablePPOAgent, A2CAgent, DQNAgent]


def lead_over_handcrafted(env_id, agent, reward):
    trained, env = train(Run(env_id, agent, reward)).agent, gym.make(env_id)
    ours, plain = (
        dialgym.evaluate(policy, env, 10_000, seed=1).score
        for policy in (trained, Handcrafted(Layout.of(env)))
    )
    return ours - plain


@pytest.mark.parametrize(
    ("agent", "reward"),
    [("ppo", "distance"), ("maskable-ppo", "sparse"), ("a2c", "shaping"), ("dqn", "distance")],
)
def test_each_beats_ask_then_close_and_the_papers_best(agent, reward):
    assert lead_over_handcrafted("TownInfo-v0", agent, reward) > 0.08


@pytest.mark.parametrize(("agent", "reward"), [("maskable-ppo", "true"), ("ppo", "shaping")])
def test_ppo_beats_the_handcrafted_restaurant_policy(agent, reward):
    assert lead_over_handcrafted("Restaurants-v0", agent, reward) > 0


def briefly(kind, seed=0, **settings):
    env = gym.make_vec("TownInfo-v0", 8, autoreset_mode="SameStep", **settings)
    return kind(hidden=(16, 8)).fit(env, dialogues=200, seed=seed), env


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize("observation", ["belief", "index"])
def test_a_saved_agent_acts_as_the_torch_model_does(kind, observation, tmp_path):
    agent, env = briefly(kind, observation=observation)
    agent.save(tmp_path / "agent.npz")
    env.single_observation_space.seed(0)
    states = np.array([env.single_observation_space.sample() for _ in range(300)])
    expected = agent.model.predict(states, deterministic=True)[0]
    assert kind.load(tmp_path / "agent.npz").predict(states)[0].tolist() == expected.tolist()
    masks = np.arange(4) != expected[:, None]
    for deterministic in True, False:
        chosen, _ = agent.predict(states, deterministic=deterministic, action_masks=masks)
        assert (chosen != expected).all()


@pytest.mark.parametrize("agent", ["ppo", "maskable-ppo", "a2c", "dqn"])
@pytest.mark.parametrize("rated", [25, 50])
def test_a_small_budget_of_ratings_is_learnt_from(agent, rated):
    trained = train(Run("TownInfo-v0", agent, "sparse", rated=rated, test_dialogues=5))
    steps = [state["step"] for state in trained.agent.model.policy.optimizer.state.values()]
    assert min(steps, default=0) >= 6
    assert trained.result["ratings"] == rated
    # SB3 starts the last layer of a policy with no bias. A learning rate of 0 would leave it so.
    assert trained.agent.to_fields()["layers"]["layer 2"][-1].any()


def test_more_envs_than_dialogues_still_give_an_update():
    env = gym.make_vec("TownInfo-v0", 64, autoreset_mode="SameStep")
    assert PPOAgent().fit(env, dialogues=10).to_fields()["layers"]["layer 2"][-1].any()


def test_maskable_ppo_learns_where_there_are_no_masks():
    lake = {"desc": ["SF", "HG"], "is_slippery": False}
    run = Run("FrozenLake-v1", "maskable-ppo", "true", dialogues=400, env_settings=lake)
    assert train(run).result["score"] == 1


def test_exploring_draws_from_the_models_own_distribution():
    agent, _ = briefly(PPOAgent)
    states = np.tile(np.float32([1, 1, 1]), (20_000, 1))
    policy = agent.model.policy
    chances = policy.get_distribution(policy.obs_to_tensor(states[0])[0]).distribution.probs
    drawn = np.bincount(agent.predict(states, deterministic=False)[0], minlength=4) / len(states)
    assert drawn == pytest.approx(chances.numpy(force=True)[0], abs=0.015)


@pytest.mark.parametrize("kind", AGENTS)
def test_the_seed_fixes_the_policy(kind, tmp_path):
    weights = []
    for number, seed in enumerate([1, 1, 2]):
        briefly(kind, seed)[0].save(tmp_path / f"{number}.npz")
        weights.append(np.load(tmp_path / f"{number}.npz")["layer 0"].tolist())
    assert weights[0] == weights[1] != weights[2]


def test_without_torch_an_agent_loads_and_acts_and_training_names_the_extra(tmp_path):
    briefly(PPOAgent)[0].save(tmp_path / "agent.npz")
    script = """
import sys
sys.modules.update(torch=None, stable_baselines3=None)
from dialgym.agents import PPOAgent
print(PPOAgent.load(sys.argv[1]).predict([3.0, 0.0, 0.0], action_masks=[0, 0, 0, 1])[0])
PPOAgent.create(None, 0)
"""
    command = [sys.executable, "-c", script, tmp_path / "agent.npz"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.stdout == "3\n"
    assert "the PPO agent needs stable_baselines3: run pip install" in ended.stderr


def test_mistakes_get_clear_errors(tmp_path):
    agent, _ = briefly(PPOAgent)
    agent.save(tmp_path / "ppo.npz")
    for mistake, message in [
        (lambda: PPOAgent(learnig_rate=0.1), "unknown setting 'learnig_rate'"),
        (lambda: PPOAgent(hidden=(64, 0)), "hidden layer"),
        (lambda: PPOAgent().predict(np.zeros(3)), "not trained"),
        (lambda: PPOAgent().fit(gym.make("TownInfo-v0"), 10), "vector env"),
        (lambda: PPOAgent().fit(gym.make_vec("TownInfo-v0", 2), 10), "same step"),
        (lambda: agent.predict(np.zeros(5)), "made for 3 features"),
        (lambda: agent.predict(2), "made for 3 features"),
        (lambda: DQNAgent.load(tmp_path / "ppo.npz"), "not a DQN agent"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
