import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.agents import Handcrafted, RandomAgent
from dialgym.domain import Hypothesis, as_domain
from dialgym.simulation import Caller
from dialgym.tracking import DialogueManager


def success(agent, **settings):
    env = gym.make("Restaurants-v0", **settings)
    return dialgym.evaluate(agent(env.layout), env, 5000, seed=0).success


def test_handcrafted_succeeds_less_as_errors_rise_and_random_does_badly():
    clean, usual, noisy = (success(Handcrafted, error_rate=rate) for rate in (0, 0.15, 0.3))
    assert clean >= 0.98
    assert clean > usual + 0.02 > noisy + 0.04
    assert success(RandomAgent) < 0.4


def test_success_agrees_with_a_reading_of_the_transcript():
    venues = {venue["name"][0]: venue for venue in as_domain(None).venues}
    corpus = dialgym.collect(gym.make("Restaurants-v0", error_rate=0.3), 1000, seed=0)
    for position in range(len(corpus)):
        dialogue, name, ignored, answered = corpus.dialogue(position), None, set(), set()
        for turn in dialogue.turns:
            if turn.said is not None:  # Else the user has stopped listening.
                offer = next((act.value for act in turn.system if act.kind == "offer"), name)
                if offer != name:
                    name, ignored, answered = offer, set(), set()
                answered |= {act.slot for act in turn.system if act.kind == "inform"}
                asked = {act.slot for act in turn.said if act.kind == "request"}
                answered, ignored = answered - asked, (ignored - answered) | asked
                said_bye = any(act.kind == "bye" for act in turn.said)
        wishes = [act for act in dialogue.goal if act.kind == "inform"]
        questions = {act.slot for act in dialogue.goal if act.kind == "request"}
        fits = name is not None and all(act.value in venues[name][act.slot] for act in wishes)
        if dialogue.success or not fits:
            assert dialogue.success == (fits and not ignored)
        else:  # An answer given before the question occurred to the user does not count.
            assert ignored or (not said_bye and questions)
    assert corpus.ratings == pytest.approx(20 * corpus.successes - corpus.steps.lengths)
    assert 0.1 < corpus.successes.mean() < 0.9


def test_goals_vary_and_some_first_wishes_are_impossible():
    venues, goals = as_domain(None).venues, [Caller(seed=seed).goal for seed in range(600)]
    possible = [any(all(v[s] == (x,) for s, x in goal.items()) for v in venues) for goal in goals]
    assert 0.25 < 1 - np.mean(possible) < 0.45
    assert len({tuple(goal.items()) for goal in goals}) > 150


def test_a_user_who_is_told_the_same_again_and_again_hangs_up():
    result = dialgym.evaluate(lambda observation: 0, "Restaurants-v0", 200, seed=0)
    assert result.outcomes["turns"].max() == 6
    assert result.success == 0


@pytest.mark.parametrize("masks", [True, False])
def test_bye_is_masked_until_the_user_is_heard_to_finish(masks):
    env = gym.make("Restaurants-v0", masks=masks)
    assert env.reset(seed=0)[1]["action_mask"][-1] == (not masks)
    assert env.step(env.layout.actions.index("bye"))[1:3] == (-1, not masks)


def test_a_caller_and_a_manager_hold_the_envs_first_exchange():
    env = gym.make("Restaurants-v0", error_rate=0)
    for seed in range(30):
        manager, caller = DialogueManager(), Caller(seed=seed)
        manager.hear([Hypothesis(caller.reply(manager.greet()))])
        observation, info = env.reset(seed=seed)
        assert np.array_equal(manager.observation, observation)
        assert np.array_equal(manager.mask, info["action_mask"])


def test_the_handcrafted_agent_never_misreads_another_tasks_observations():
    town = gym.make("TownInfo-v0")
    stranger, native = Handcrafted(gym.make("Restaurants-v0").layout), Handcrafted(town.layout)
    with pytest.raises(dialgym.DialgymError, match="made for 51 features"):
        stranger.predict(town.reset(seed=0)[0])
    scores = [dialgym.evaluate(agent, town, 50, seed=0).score for agent in (stranger, native)]
    assert scores[0] == scores[1]
