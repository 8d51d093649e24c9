"""Numbers and times, in wishes, searches and simulated goals."""

import operator

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialgym
from dialgym.agents import Handcrafted
from dialgym.corpus import Layout
from dialgym.domain import Act, Domain, Hypothesis, Slot
from dialgym.errors import DialgymError
from dialgym.tracking import DialogueManager

RELATIONS = {
    "after": operator.gt,
    "before": operator.lt,
    "at least": operator.ge,
    "at most": operator.le,
}


def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def timetable(minutes):
    hours = tuple(f"after {hour:02}:00" for hour in range(24))
    slots = Slot("leaves", hours, scale="time"), Slot("to", ("Ely", "Leeds"), essential=True)
    venues = [
        {"name": (f"T{n}",), "leaves": (clock(time),), "to": (("Ely", "Leeds")[n % 2],)}
        for n, time in enumerate(minutes)
    ]
    return Domain("train", slots, (), tuple(venues))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(300, 330), min_size=1, max_size=80),
    st.sampled_from([*RELATIONS]),
    st.integers(295, 335),
)
def test_the_first_train_within_any_bound_is_offered_with_its_own_time(minutes, relation, bound):
    manager = DialogueManager(timetable(minutes))
    manager.greet()
    wish = f"{relation} {clock(bound)}"
    manager.hear([Hypothesis((Act("inform", "leaves", wish),))])
    said = manager.act(manager.summary.actions.index("offer"))
    fitting = [n for n, time in enumerate(minutes) if RELATIONS[relation](time, bound)]
    if fitting:
        time = clock(minutes[fitting[0]])
        assert said[:2] == (Act("offer", "name", f"T{fitting[0]}"), Act("inform", "leaves", time))
    else:
        assert said == (Act("canthelp", "leaves", wish),)


def test_simulated_callers_take_the_trains_within_their_bounds():
    domain = timetable(range(307, 1400, 13))
    env = gym.make("Restaurants-v0", domain=domain, error_rate=0)
    corpus = dialgym.collect(env, 300, 0, Handcrafted(Layout.of(env)))
    bounded = 0
    for dialogue in map(corpus.dialogue, range(len(corpus))):
        goal = {act.slot: act.value for act in dialogue.goal if act.kind == "inform"}
        assert "to" in goal
        if dialogue.success and "leaves" in goal:
            acts = [act for turn in dialogue.turns for act in turn.system]
            stated = [act.value for act in acts if act[:2] == ("inform", "leaves")]
            assert stated[-1] > goal["leaves"].removeprefix("after ")
            bounded += 1
    assert bounded > 200


def test_a_value_that_is_no_amount_is_refused():
    venues = ({"name": ("T1",), "leaves": ("soon",)},)
    with pytest.raises(DialgymError, match="'T1' has the leaves 'soon', which is not a time"):
        Domain("train", (Slot("leaves", ("after 09:00",), scale="time"),), (), venues)
    with pytest.raises(DialgymError, match="'early' of 'leaves' is neither a time nor a bound"):
        Domain("train", (Slot("leaves", ("early",), scale="time"),), (), venues)
