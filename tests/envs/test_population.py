"""Restaurants-v1: who calls, how they leave, and that the benchmark on it is sound."""

import gymnasium as gym
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import dialgym
from dialgym.agents import GPSarsa, Handcrafted
from dialgym.errors import DialgymError
from dialgym.simulation import load_user, save_user

V1 = "Restaurants-v1"


def dialogues(count, policy=None, **settings):
    corpus = dialgym.collect(gym.make(V1, **settings), count, seed=0, policy=policy)
    return [corpus.dialogue(number) for number in range(count)]


def kinds(acts):
    return {act.kind for act in acts or ()}


def ending_auc(env, policy):
    """How well success is told by a goodbye heard at the end, and by the system's own."""
    corpus, layout = dialgym.collect(env, 10_000, seed=0, policy=policy), env.unwrapped.layout
    steps = corpus.steps
    heard, last = steps.states[:, layout.feature("heard bye")] >= 0.2, steps.state_offsets[1:] - 1
    returned = steps.actions[steps.offsets[1:] - 1] == layout.action("bye")
    endings = 2 * (heard[last] | heard[last - 1]) + returned
    rates = np.bincount(endings, corpus.successes) / np.maximum(np.bincount(endings), 1)
    return roc_auc_score(corpus.successes, rates[endings])


@pytest.mark.parametrize("policy", ["exploring", "handcrafted", "trained"])
def test_the_way_a_call_ends_says_little_of_success(policy):
    env = gym.make(V1)
    layout = env.unwrapped.layout
    agent = {"exploring": None, "handcrafted": Handcrafted(layout)}.get(policy)
    if policy == "trained":
        agent = GPSarsa(layout, seed=0).learn(env, 3000, seed=0)
    assert ending_auc(env, agent) <= 0.6


def test_in_v0_it_says_much():
    assert ending_auc(gym.make("Restaurants-v0"), None) > 0.7


@pytest.mark.parametrize(("kind", "goodbyes"), [("polite", 1), ("silent", 0)])
def test_a_caller_leaves_in_their_own_way_whatever_happened(kind, goodbyes):
    calls = dialogues(600, callers=kind)
    for success in True, False:
        said = [
            any("bye" in kinds(turn.said) for turn in call.turns[-2:])
            for call in calls
            if call.success == success
        ]
        assert len(said) > 100
        assert np.mean(said) == pytest.approx(goodbyes, abs=0.02)


def test_a_terse_caller_volunteers_one_wish_at_most():
    terse, polite = (
        max(sum(act.kind == "inform" for act in call.turns[0].said) for call in calls)
        for calls in (dialogues(200, callers=kind) for kind in ("terse", "polite"))
    )
    assert terse == 1 < polite


def test_a_touchy_caller_says_goodbye_at_any_confirmation_and_is_not_served():
    calls = dialogues(300, callers="touchy")
    confirmed = [
        (turn, call) for call in calls for turn in call.turns if "confirm" in kinds(turn.system)
    ]
    assert len(confirmed) > 100
    assert all("bye" in kinds(turn.said) or turn is call.turns[-1] for turn, call in confirmed)
    answer = calls[0].steps.layout.action("answer")
    assert np.mean([c.success for _, c in confirmed if answer not in c.steps.actions]) < 0.02


def test_one_wrong_offer_is_too_many_for_an_impatient_caller():
    def most_wrong_offers(kind):
        env = gym.make(V1, callers=kind, taste={"wrong_offers": 1})
        offer = env.unwrapped.layout.action("offer")
        steps = dialgym.collect(env, 500, seed=0, policy=lambda _: offer).steps
        return np.percentile(steps.returns(steps.rewards), 90)

    assert most_wrong_offers("impatient") == 1 < most_wrong_offers("polite")


@pytest.mark.parametrize(("masks", "action"), [(False, "bye"), (True, "alternative")])
def test_neither_a_goodbye_nor_silence_is_a_way_out(masks, action):
    env = gym.make(V1, masks=masks)
    number = env.unwrapped.layout.action(action)
    calls = dialogues(200, lambda _: number, masks=masks)
    assert np.mean([len(call.steps.actions) for call in calls]) > 27
    told = [set(call.turns[0].said) for call in calls]
    again = [{act for turn in call.turns[1:] for act in turn.said or ()} for call in calls]
    wishes = [{act for act in acts if act.kind == "inform"} for acts in again]
    assert np.mean([bool(acts) for acts in wishes]) > 0.7
    for first, later in zip(told, wishes, strict=True):
        assert {act.slot for act in later} <= {act.slot for act in first}


def test_kinds_come_in_their_shares():
    envs = gym.make_vec(V1, 4000, callers={"terse": 3, "touchy": 1})
    envs.reset(seed=0)
    drawn = np.array(envs.world.kinds)[envs.simulator.batch.minds["kind"]]
    assert set(drawn) == {"terse", "touchy"}
    assert np.mean(drawn == "terse") == pytest.approx(0.75, abs=0.03)


def test_the_population_is_one_network_that_can_be_edited_and_saved(tmp_path):
    network = load_user(callers="all")
    assert network.check_model()
    shipped = [call.turns for call in dialogues(50)]
    save_user(network, tmp_path / "all.xml")
    assert [call.turns for call in dialogues(50, user=tmp_path / "all.xml")] == shipped
    network.get_cpds("caller_kind").values[:] = [0, 1, 0, 0, 0]
    silent = [call.turns for call in dialogues(50, callers="silent")]
    assert [call.turns for call in dialogues(50, user=network)] == silent != shipped


def test_its_logs_track_to_the_steps_that_were_taken():
    env = gym.make(V1)
    corpus = dialgym.collect(env, 300, seed=0)
    tracked = dialgym.track(corpus.visible(), env)
    assert np.array_equal(tracked.steps.states, corpus.steps.states)
    assert tracked.steps.layout == gym.make("Restaurants-v0").unwrapped.layout


@pytest.mark.parametrize(
    ("callers", "cause"),
    [
        ("rude", "unknown kind of caller 'rude': choose from polite"),
        ({"terse": -1}, "0 or more"),
        ({"terse": 0}, "above 0"),
    ],
)
def test_bad_callers_are_refused(callers, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make(V1, callers=callers)
