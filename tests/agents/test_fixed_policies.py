"""The policies that read no reward: the handcrafted one, the random one, and the imitation."""

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.agents import Handcrafted, Logged, RandomAgent
from dialgym.cli import main
from dialgym.corpus import Layout
from dialgym.saved import load_run


@pytest.mark.parametrize("kind", [Handcrafted, RandomAgent])
@pytest.mark.parametrize("slots", ["colour,size", "colour,shape,size"])
def test_a_policy_stated_by_role_runs_on_any_domain(kind, slots, tmp_path):
    rows = [f"v{k}" + f",x{k % 3}" * len(slots.split(",")) for k in range(9)]
    (tmp_path / "venues.csv").write_text("\n".join([f"name,{slots}", *rows]))
    env = gym.make("Restaurants-v1", domain=tmp_path / "venues.csv")
    moved, native = (
        dialgym.evaluate(kind(Layout.of(made)), env, 200, seed=0).score
        for made in (gym.make("Restaurants-v1"), env)
    )
    assert moved == native


@pytest.mark.parametrize("observation", ["counts", "index", "belief"])
def test_the_handcrafted_policy_fills_every_slot_in_any_view(observation, tmp_path):
    env = gym.make("TownInfo-v0", observation=observation)
    Handcrafted(Layout.of(env)).save(tmp_path / "agent.npz")
    outcomes = dialgym.evaluate(Handcrafted.load(tmp_path / "agent.npz"), env, 50, seed=0).outcomes
    assert not outcomes["empty"].any()


def test_the_handcrafted_policy_refuses_other_tasks():
    with pytest.raises(DialgymError, match="knows only TownInfo, Restaurants and Trips"):
        Handcrafted(Layout.of(gym.make("FrozenLake-v1")))


@pytest.mark.parametrize("env_id", ["Restaurants-v1", "TownInfo-v0"])
@pytest.mark.parametrize(("kind", "tolerance"), [(Handcrafted, 0.3), (RandomAgent, 0.8)])
def test_the_imitation_scores_as_the_logged_system_does(env_id, kind, tolerance):
    env = gym.make_vec(env_id, 500)
    bot = kind(Layout.of(env))
    imitation = Logged().fit(dialgym.collect(env, 1000, seed=0, policy=bot, rated=0).visible())
    ours, theirs = (dialgym.evaluate(p, env, 4000, seed=5000).score for p in (imitation, bot))
    assert ours == pytest.approx(theirs, abs=tolerance)
    assert (imitation.agreement > 0.95) == (kind is Handcrafted)


def test_the_command_needs_no_rating_and_its_agent_keeps_to_the_mask(tmp_path):
    corpus = dialgym.collect("Restaurants-v0", 50, seed=0, rated=0)
    corpus.save(tmp_path / "logs.jsonl")
    words = ["--corpus", str(tmp_path / "logs.jsonl"), "--out", str(tmp_path / "run")]
    assert not main(["train", "Restaurants-v0", "--agent", "logged", *words])
    masks = np.eye(14, dtype=bool)
    actions = load_run(tmp_path / "run").agent.act(corpus.steps.states[:14], masks, True)
    assert actions.tolist() == list(range(14))


def test_mistakes_get_clear_errors(tmp_path):
    with pytest.raises(DialgymError, match="call fit"):
        Logged().save(tmp_path / "agent.npz")
    with pytest.raises(DialgymError, match="too few to imitate"):
        Logged().fit(dialgym.collect("TownInfo-v0", 1, seed=0))
