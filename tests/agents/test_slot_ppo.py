"""slot-ppo reads roles and never positions, so one policy serves any slots."""

import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError, Run, train
from dialgym.agents import Handcrafted, SlotPPOAgent
from dialgym.cli import main
from dialgym.corpus import Layout
from dialgym.domain import Domain, Slot

pytest.importorskip("sb3_contrib")

ENV = "Restaurants-v1"


@pytest.fixture(scope="module")
def trained():
    return train(Run(ENV, "slot-ppo", "true", dialogues=30_000))


def table(slots):
    names, rng = [f"slot {k}" for k in range(slots)], np.random.default_rng(slots)
    venues = [{name: (rng.choice([*"abcd"]).item(),) for name in names} for _ in range(50)]
    return Domain(
        "thing",
        tuple(Slot(name, tuple("abcd")) for name in names),
        (Slot("phone"),),
        tuple(venue | {"name": (f"n{k}",), "phone": (f"p{k}",)} for k, venue in enumerate(venues)),
    )


def layout_of(domain=None, env=ENV):
    return Layout.of(gym.make(env, domain=domain))


def batch(env=ENV, **settings):
    return gym.make_vec(env, 8, autoreset_mode="SameStep", **settings)


@pytest.mark.parametrize(("slots", "least"), [(1, -0.4), (6, 0.4), (20, 0.4)])
def test_the_towns_policy_holds_its_own_on_other_tables(trained, slots, least):
    env = gym.make(ENV, domain=table(slots))
    ours, plain = (
        dialgym.evaluate(policy, env, 3000, seed=1).score
        for policy in (trained.agent, Handcrafted(Layout.of(env)))
    )
    assert ours - plain > least


def test_it_acts_as_the_torch_model_does_wherever_the_names_stand(trained):
    agent, rng = trained.agent, np.random.default_rng(0)
    layout = agent.layout
    states = rng.random((300, len(layout.features)), np.float32)
    masks = rng.random((300, len(layout.actions))) < 0.6
    expected = agent.model.predict(states, deterministic=True, action_masks=masks)[0]
    assert len(set(expected)) > 5
    actions, features = (rng.permutation(size) for size in layout.shape[:2])
    mixed = Layout(np.take(layout.actions, actions), np.take(layout.features, features))
    chosen = agent.for_layout(mixed).predict(states[:, features], action_masks=masks[:, actions])[0]
    assert actions[chosen].tolist() == expected.tolist()


def test_slots_that_nobody_has_spoken_of_change_nothing(trained):
    steps, wide = dialgym.collect(gym.make(ENV), 40, seed=0).steps, layout_of("laptops")
    narrow, spoken_of = steps.layout, dict(zip(steps.layout.slots, wide.slots[4:], strict=False))
    features = [wide.feature(role, spoken_of.get(slot)) for slot, role in narrow.feature_roles]
    actions = np.array([wide.action(role, spoken_of.get(s)) for s, role in narrow.action_roles])
    states = np.zeros((len(steps.states), len(wide.features)), np.float32)
    masks = np.zeros((len(states), len(wide.actions)), np.bool_)
    states[:, features], masks[:, actions] = steps.states, steps.masks
    states[:, wide.feature("slots filled")] /= 4
    here = trained.agent.predict(steps.states, action_masks=steps.masks)[0]
    there = trained.agent.for_layout(wide).predict(states, action_masks=masks)[0]
    assert [wide.action_roles[k].role for k in there] == [narrow.action_roles[k].role for k in here]


def test_going_on_starts_from_the_saved_weights_and_changes_them(trained, tmp_path, capsys):
    trained.save(town := tmp_path / "town")

    def score(*words):
        assert main([*map(str, words), "--domain", "hotels", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["score"]

    go_on = "train", ENV, "--agent", "slot-ppo", "--start-from", town, "--dialogues", 60, "--out"
    carried = score("evaluate", town)
    assert score(*go_on, tmp_path / "still", "--set", "agent.learning_rate=0") == carried
    assert 0 < abs(score(*go_on, tmp_path / "further") - carried) < 1
    further = SlotPPOAgent.load(tmp_path / "further" / "agent.npz")
    assert further.layout == layout_of("hotels")


def test_it_loads_and_acts_on_other_slots_without_torch(trained, tmp_path):
    trained.agent.save(tmp_path / "agent.npz")
    script = """
import sys
sys.modules.update(torch=None, stable_baselines3=None, sb3_contrib=None)
import dialgym, gymnasium
from dialgym.agents import SlotPPOAgent
env = gymnasium.make("Restaurants-v1", domain="hotels")
print(dialgym.evaluate(SlotPPOAgent.load(sys.argv[1]), env, 50, seed=0).score)
"""
    command = [sys.executable, "-c", script, tmp_path / "agent.npz"]
    expected = dialgym.evaluate(trained.agent, gym.make(ENV, domain="hotels"), 50, seed=0).score
    assert float(subprocess.check_output(command)) == expected


def test_other_tasks_and_agents_tied_to_their_slots_are_refused(trained, tmp_path):
    on_trips = SlotPPOAgent().fit(batch("Trips-v0"), 10)
    assert dialgym.evaluate(on_trips, "Trips-v0", 5, seed=0).turns > 0
    tied = train(Run(ENV, "gp-sarsa", "true", dialogues=2, test_dialogues=2))
    tied.save(tmp_path / "tied")
    start = {"agent_settings": {"start_from": tmp_path / "tied"}}
    for mistake, message in [
        (lambda: dialgym.evaluate(trained.agent, "Trips-v0"), "does not know the actions 'book'"),
        (lambda: on_trips.fit(batch(), 10), "also needs the actions 'book'"),
        (lambda: train(Run("TownInfo-v0", "slot-ppo", "true")), "use maskable-ppo"),
        (lambda: SlotPPOAgent().for_layout(layout_of()), "not trained"),
        (lambda: tied.agent.for_layout(layout_of("hotels")), "use the agent slot-ppo"),
        (lambda: train(Run(ENV, "gp-sarsa", "true", **start)), "the agent slot-ppo can"),
        (lambda: train(Run(ENV, "slot-ppo", "true", **start)), "not a slot-ppo agent"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
