"""A new reward is one small class, which pays alike in every place."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.agents import GPSarsa
from dialgym.chat import ChatService
from dialgym.rewards import DistanceMinimisation, Paradise, RewardModel, Sparse
from dialgym.rewards.adapters import paid
from dialgym.rewards.payer import Payer
from dialgym.rewards.payment import as_payer
from dialgym.wrappers import LearntReward

ENV = "Restaurants-v0"


class NoRepeats(Payer):
    """A turn costs as much as its action has been taken so far, and an ending pays 10."""

    def open(self, step):
        self.uses = np.zeros((len(step), len(step.layout.actions)))

    def begin(self, rows):
        self.uses[rows] = 0

    def pay(self, step):
        taken = np.arange(len(step)), step.actions
        self.uses[taken] += 1
        return 10 * step.ended - self.uses[taken]


def by_hand(actions):
    rewards = [-list(actions[: turn + 1]).count(action) for turn, action in enumerate(actions)]
    return [*rewards[:-1], rewards[-1] + 10]


def dialogues(steps):
    states = np.split(steps.states, steps.state_offsets[1:-1])
    return list(zip(states, np.split(steps.actions, steps.offsets[1:-1]), strict=True))


@pytest.mark.parametrize("make", [gym.make, lambda name: gym.make_vec(name, 7)])
def test_one_class_pays_single_vector_and_off_line(make):
    steps = dialgym.collect(paid(make(ENV), NoRepeats()), 40, seed=0).steps
    expected = [reward for _, actions in dialogues(steps) for reward in by_hand(actions)]
    assert steps.rewards.tolist() == expected
    logged = [NoRepeats().pay_dialogue(steps.layout, *one) for one in dialogues(steps)]
    assert np.concatenate(logged).tolist() == expected


def test_one_payer_may_be_given_to_several_envs():
    payer = NoRepeats()
    envs = gym.make_vec(ENV, 3, "sync", wrappers=[lambda env: paid(env, payer)])
    steps = dialgym.collect(envs, 12, seed=0).steps
    assert steps.rewards.tolist() == [r for _, taken in dialogues(steps) for r in by_hand(taken)]
    with pytest.raises(DialgymError, match="a wrapper's own"):
        envs.envs[0].payer.pay_dialogue(steps.layout, *dialogues(steps)[0])


def test_and_in_the_chat(monkeypatch):
    lessons = []

    def note(agent, states, actions, rewards, number):
        lessons.append((actions.tolist(), rewards.tolist()))

    monkeypatch.setattr(GPSarsa, "learn_dialogue", note)
    with ChatService(from_scratch=True, reward=NoRepeats()) as service:
        for _ in range(3):
            conversation, _ = service.open()
            for message in "thai", "hm", "cheap", "north", "hm", "bye":
                service.say(conversation, message)
        service.learning.consult(id).result()
    assert len(lessons) == 3
    assert all(rewards == by_hand(actions) for actions, rewards in lessons)
    assert min(min(rewards) for _, rewards in lessons) < -1


def test_the_chat_refuses_a_reward_that_needs_the_envs_own():
    with pytest.raises(DialgymError, match="a chat has none"):
        ChatService(from_scratch=True, reward=Sparse())


def test_a_model_pays_a_logged_dialogue_what_it_gives_the_corpus():
    corpus = dialgym.collect(ENV, 100, seed=0)
    model, steps = DistanceMinimisation().fit(corpus), corpus.steps
    payer = as_payer(model)
    logged = [payer.pay_dialogue(steps.layout, *one) for one in dialogues(steps)]
    assert np.concatenate(logged) == pytest.approx(model.rewards(corpus))
    with pytest.raises(DialgymError, match="does not fit"):
        payer.pay_dialogue(steps.layout, steps.states[:3, :5], [0, 1])


@pytest.mark.parametrize("parent", [DistanceMinimisation, Paradise])
def test_a_subclass_that_changes_the_rewards_pays_them_and_loads_as_itself(parent, tmp_path):
    class Doubled(parent):
        def turn_rewards(self, transitions):
            return 2 * super().turn_rewards(transitions)

    corpus = dialgym.collect(ENV, 100, seed=0)
    Doubled().fit(corpus).save(tmp_path / "doubled.npz")
    models = parent().fit(corpus), RewardModel.load(tmp_path / "doubled.npz")
    envs = [LearntReward(gym.make(ENV), model) for model in models]
    once, twice = (dialgym.collect(env, 5, seed=0).steps.rewards for env in envs)
    assert twice == pytest.approx(2 * once)


@pytest.mark.parametrize("outside", [-1, 10, 10**9])
def test_a_state_outside_the_layout_never_reaches_compiled_code(outside, tmp_path):
    corpus = dialgym.collect(gym.make("TownInfo-v0", observation="index"), 100, seed=0)
    model, steps = Paradise().fit(corpus), corpus.steps
    assert len(steps.layout.features) == 10
    states, turns = np.append(steps.states[:-1], outside), steps.transitions()
    corpus.save(tmp_path / "corpus.jsonl")
    line = json.loads((tmp_path / "corpus.jsonl").read_text().splitlines()[0])
    line["steps"]["states"][-1] = outside
    (tmp_path / "corpus.jsonl").write_text(json.dumps(line))
    for call in (
        lambda: model.turn_rewards(turns._replace(observations=turns.times * 0 + outside)),
        lambda: model.turn_rewards(turns._replace(next_observations=turns.times * 0 + outside)),
        lambda: as_payer(model).pay_dialogue(steps.layout, [0, outside], [0]),
        lambda: replace(steps, states=states),
        lambda: dialgym.Corpus.load(tmp_path / "corpus.jsonl"),
    ):
        with pytest.raises(DialgymError, match="10 states and 4 actions"):
            call()


def test_a_model_migrates_an_earlier_state_and_refuses_a_later_one(tmp_path):
    class InPence(RewardModel):
        name = "test-priced"

        def learn(self, corpus):
            self.pence = 250

        def turn_rewards(self, transitions):
            return np.full(len(transitions.actions), self.pence / 100)

    corpus = dialgym.collect(ENV, 30, seed=0)
    InPence().fit(corpus).save(tmp_path / "old.npz")

    class InPounds(InPence):
        name, version = "test-priced", 2

        def migrate(self, version, state):
            return state | {"pounds": state["pence"] / 100}

        def turn_rewards(self, transitions):
            return np.full(len(transitions.actions), self.pounds)

    model = RewardModel.load(tmp_path / "old.npz")
    assert (type(model), set(model.rewards(corpus))) == (InPounds, {2.5})
    model.save(tmp_path / "new.npz")
    InPounds.version = 1
    with pytest.raises(DialgymError, match=r"new.npz: .*format version 2"):
        RewardModel.load(tmp_path / "new.npz")


def test_an_env_that_strays_outside_its_space_is_refused():
    bare = gym.make("TownInfo-v0", observation="index")
    model = Paradise().fit(dialgym.collect(bare, 100, seed=0))
    env = LearntReward(bare, model)
    env.reset(seed=0)
    env.env.step = lambda action: (10**9, 0.0, False, False, {})
    with pytest.raises(DialgymError, match="outside its own observation space"):
        env.step(0)
