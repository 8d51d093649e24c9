"""The text environments: the same callers as on acts, and no way to cheat them."""

import json
import pickle
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from dialgym.agents import Handcrafted, TextAgent
from dialgym.domain import Domain, Slot, as_domain
from dialgym.envs.text import converse
from dialgym.envs.text.spellings import is_true
from dialgym.errors import DialgymError

RESTAURANTS, TRIPS = ENVS = "RestaurantsText-v0", "TripsText-v0"
TOWN = as_domain(None)
every_env = pytest.mark.parametrize("name", ENVS)


def call(tool, /, **arguments):
    return json.dumps({"name": tool, "arguments": arguments})


def mean(key, env, agent, count=100):
    return np.mean([converse(env, agent, seed)[key] for seed in range(count)])


@every_env
def test_gymnasium_accepts_it(name):
    check_env(gym.make(name).unwrapped)


def as_call(acts, topics):
    """The tool call that says these acts."""
    kind, slot, value = acts[0]
    topic = max((topic for topic in topics if slot.startswith(topic)), key=len, default="")
    about = {"topic": topic.removesuffix(" booking")} if topic else {}
    told = {act.slot.removeprefix(topic).strip(): act.value for act in acts}
    if kind in ("request", "confirm"):
        return call(kind, slot=next(iter(told)), **about, **({"value": value} if value else {}))
    told = {slot: value for slot, value in told.items() if slot not in ("", "name")}
    if topic.endswith("booking") or kind == "canthelp":
        return call("book" if topic.endswith("booking") else "no_match", **about, **told)
    if kind == "offer" and told.keys() <= {"phone", "address", "postcode", "price", "duration"}:
        return call("answer", **about, **told)
    return call("offer", name=value, **about) if value else call(kind.replace("req", "ask_"))


@pytest.mark.parametrize(
    ("name", "settings"),
    [(RESTAURANTS, {"taste": 1001}), (RESTAURANTS, {"domain": "trains"}), (TRIPS, {})],
)
def test_the_same_words_get_the_same_dialogue_as_on_acts(name, settings):
    text, twin = (gym.make(name, **settings).unwrapped for _ in range(2))
    on_acts, batch = twin.on_acts, twin.on_acts.simulator.batch
    policy, topics = Handcrafted(on_acts.layout), getattr(on_acts.world.domain, "topics", ())
    for seed in range(60):
        text.reset(seed=seed), twin.reset(seed=seed)
        done = False
        while not done:
            _, reward, done, _, truth = on_acts.step(policy.predict(batch.observations[0])[0])
            said = batch.system[0, : batch.speech["system_count"][0]]
            acts = on_acts.world.vocabulary.decode_all(said)
            _, paid, ended, _, info = text.step(as_call(acts, topics) if acts else "")
            assert (paid, ended) == (reward, done), (seed, acts)
        assert (info["is_success"], info["score"]) == (truth["is_success"], truth["score"])
        assert bool(info["failure"]) != truth["is_success"]


@every_env
def test_a_seed_fixes_the_dialogue_and_a_pickle_goes_on_with_it(name, reference):
    env = gym.make(name)
    chats = [converse(env, reference, seed) for seed in (3, 4, 3)]
    assert chats[0] == chats[2] == converse(gym.make(name), TextAgent(), 3)
    assert chats[0]["messages"] != chats[1]["messages"]
    env.reset(seed=3)
    assert pickle.loads(pickle.dumps(env)).step("?") == env.step("?")


def test_the_splits_share_no_goal():
    def goals(split):
        env = gym.make(RESTAURANTS, split=split).unwrapped
        wishes = env.on_acts.simulator.batch.wishes["value"]
        return {env.reset(seed=seed) and wishes.tobytes() for seed in range(400)}

    train, test = goals("train"), goals("test")
    assert train.isdisjoint(test)
    assert min(len(train), len(test)) > 30


def test_a_given_goal_is_what_the_caller_types():
    env = gym.make(RESTAURANTS, typos=0)
    openings = [env.reset(seed=n, options={"goal": {"food": "thai"}})[0] for n in range(20)]
    assert sum("thai" in opening.lower() for opening in openings) > 12


@pytest.mark.parametrize(
    ("name", "domain", "least"),
    [(RESTAURANTS, None, 0.9), (RESTAURANTS, "hotels", 0.85), (TRIPS, None, 0.75)],
)
def test_our_parser_and_a_policy_serve_most_callers(name, domain, least):
    assert mean("success", gym.make(name, domain=domain), TextAgent(domain=domain)) >= least


def test_the_reference_agent_says_only_what_a_search_has_shown(reference):
    env, stated = gym.make(RESTAURANTS), 0
    for seed in range(30):
        shown = ""
        for message in converse(env, reference, seed)["messages"]:
            shown += message["content"] * (message["role"] == "tool")
            for made in (made["function"] for made in message.get("tool_calls", ())):
                if made["name"] in ("offer", "answer"):
                    assert all(fact in shown for fact in json.loads(made["arguments"]).values())
                    stated += 1
    assert stated > 50


def test_the_reference_agent_refuses_another_domain():
    with pytest.raises(DialgymError, match="the env's domain"):
        converse(gym.make(RESTAURANTS, domain="hotels"), TextAgent())


def lister(messages, tools):
    """Offers venue after venue, and tells all about each."""
    turn = sum(message["role"] == "assistant" for message in messages)
    venue = TOWN.venues[turn // 2]
    details = {slot.name: venue[slot.name][0] for slot in TOWN.requestable}
    return call("answer", **details) if turn % 2 else call("offer", name=venue["name"][0])


@pytest.mark.parametrize(
    ("agent", "most"),
    [
        (lambda messages, tools: "", 0),
        (lambda messages, tools: call("bye"), 0),
        (lambda messages, tools: call("search"), 0),
        (lambda messages, tools: call("offer", name="The Ritz"), 0),
        (lister, 0.25),
    ],
)
def test_idlers_and_listers_score_badly(agent, most):
    env = gym.make(RESTAURANTS)
    assert mean("success", env, agent, 40) <= most
    assert mean("score", env, agent, 40) < 3  # The reference agent scores over 12.


@pytest.mark.parametrize(
    ("lie", "failure"),
    [
        (call("answer", phone="555"), "stated a false fact"),
        (call("no_match", area="centre"), "stated a false fact"),
        (call("offer", name="The Ritz"), "offered a venue that does not exist"),
    ],
)
def test_one_falsehood_fails_a_dialogue_that_would_have_succeeded(lie, failure, reference):
    def once(wasted):
        def agent(messages, tools):
            chosen, fresh = reference(messages, tools), "Error" not in str(messages)
            return wasted if fresh and '"answer"' in chosen else chosen

        return converse(gym.make(RESTAURANTS), agent, 1000)

    honest, lying = once("nonsense"), once(lie)
    assert (honest["success"], lying["success"], lying["failure"]) == (True, False, failure)
    assert lying["reward"] == lying["score"] == honest["score"] - 20


@pytest.mark.parametrize(
    "question",
    [call("no_match", food="martian"), call("confirm", slot="food", value="?"), call("ask_more")],
)
def test_a_question_in_disguise_costs_what_a_question_does(question):
    env = gym.make(RESTAURANTS, taste={"questions": -7})
    env.reset(seed=0)
    assert env.step(question)[1] == -7


@pytest.mark.parametrize(
    ("domain", "wishes", "fits"),
    [
        (None, {"Food": "THAI", "area": "any"}, lambda venue: venue["food"] == ("thai",)),
        (None, {"food": "martian"}, lambda venue: False),
        ("hotels", {"parking": False}, lambda venue: venue["parking"] == ("no",)),
        ("hotels", {"stars": "at least 4"}, lambda venue: venue["stars"][0] in "45"),
        ("hotels", {"stars": ">= 4 stars"}, lambda venue: venue["stars"][0] in "45"),
        (
            "trains",
            {"leaveat": "after 8.41 PM and <=21:00"},
            lambda venue: "20:41" < venue["leaveat"][0] <= "21:00",
        ),
        (
            "trains",
            {"leaveat": "after 20:41", "day": "sunday"},
            lambda venue: venue["leaveat"][0] > "20:41" and venue["day"] == ("sunday",),
        ),
    ],
)
def test_a_search_finds_what_a_scan_does(domain, wishes, fits):
    env, names = gym.make(RESTAURANTS, domain=domain), set()
    expected = {venue["name"][0] for venue in as_domain(domain).venues if fits(venue)}
    for skip in range(len(expected) + 1):
        env.reset(seed=0)
        found, reward, *_ = env.step(call("search", skip=skip, **wishes))
        assert (json.loads(found)["matches"], reward) == (len(expected), 0)
        names |= {json.loads(found)["venue"]["name"]} if expected else set()
    assert names == expected


def test_a_venue_may_have_several_values_or_none():
    venues = [
        {"name": (f"Café {n}",), "food": ("thai", "greek"), "phone": ("1",) * (n > 0)}
        for n in range(3)
    ]
    domain = Domain("café", (Slot("food", ("greek", "thai")),), (Slot("phone"),), tuple(venues))
    env, agent = gym.make(RESTAURANTS, domain=domain, typos=0), TextAgent(domain=domain)
    wrong = []
    for seed in range(20):
        info, done = env.reset(seed=seed, options={"goal": {"food": "greek"}})[1], False
        while not done:
            words, _, done, _, info = env.step(agent(info["messages"], info["tools"]))
            assert words in env.observation_space
        wrong.append(info["wrong_offers"] + info["errors"] + (not info["is_success"]))
    assert sum(map(bool, wrong)) <= 2


TEXTS = st.sampled_from(["hotel", "train", "day", "food", "4", "friday", "any"]) | st.text(
    max_size=4
)
VALUES = st.recursive(TEXTS | st.integers() | st.floats() | st.booleans() | st.none(), st.lists)
TOOLS = [
    "search",
    "request",
    "confirm",
    "offer",
    "answer",
    "no_match",
    "book",
    "ask_more",
    "bye",
    "other",
]
KEYS = (
    st.sampled_from(
        ["topic", "topic", "slot", "value", "name", "skip", "food", "day", "people", "phone"]
    )
    | TEXTS
)
CALLS = st.fixed_dictionaries(
    {"name": st.sampled_from(TOOLS), "arguments": st.dictionaries(KEYS, VALUES, max_size=3)}
)
ODD = [None, 3, object(), b"{}", "\ud800", "{" * 4000, '{"a":' * 800 + "1" + "}" * 800, "x" * 10**6]


@every_env
def test_no_action_raises_or_spoils_the_messages_or_grows_the_vocabulary(name, reference):
    env = gym.make(name, max_turns=8)
    known = env.unwrapped.on_acts.world.vocabulary
    before = pickle.dumps(known)

    @settings(max_examples=25, deadline=None)
    @given(st.lists(CALLS | CALLS.map(json.dumps) | st.sampled_from(ODD) | VALUES, min_size=1))
    def play(actions):
        env.reset(seed=0)
        for step in range(4 * 8):
            words, _, done, _, info = env.step(actions[step % len(actions)])
            assert words in env.observation_space
            if done:
                break
        assert done
        messages = json.loads(json.dumps(info["messages"]))
        for message, reply in pairwise(messages):
            for made in message.get("tool_calls", ()):
                assert reply["tool_call_id"] == made["id"]
        reference(messages, info["tools"])

    play()
    assert pickle.dumps(known) == before


@pytest.mark.parametrize(
    "action",
    [
        '<tool_call>\n{"name": "request", "arguments": {"slot": "Price Range"}}\n</tool_call>',
        {"name": "request", "arguments": '{"slot": "pricerange"}'},
        {"type": "tool_use", "id": "1", "name": "request", "input": {"slot": "pricerange"}},
        {"name": "request", "slot": "pricerange"},
        f"<think>{'Which {slot}? ' * 500}</think>{call('request', slot='pricerange')}",
        SimpleNamespace(model_dump=lambda: {"name": "request", "args": {"slot": "pricerange"}}),
        {"tool_calls": [{"function": {"name": "request", "arguments": '{"slot": "pricerange"}'}}]},
    ],
    ids=range(7),
)
def test_a_call_is_read_as_models_write_it(action):
    env, plain = gym.make(RESTAURANTS), gym.make(RESTAURANTS)
    env.reset(seed=1), plain.reset(seed=1)
    assert env.step(action)[:4] == plain.step(call("request", slot="pricerange"))[:4]


@pytest.mark.parametrize(
    ("action", "advice"),
    [
        ("Hello!", "reply with one tool call"),
        (call(" "), "reply with one tool call"),
        (call("find"), "use search, request"),
        (call("request", slot="colour"), "use area, food, pricerange"),
        (call("confirm", slot="food"), "confirm needs slot and value"),
        (call("answer", phone="1"), "no restaurant is on offer yet"),
    ],
)
def test_a_malformed_call_costs_a_turn_and_gets_advice(action, advice):
    env = gym.make(RESTAURANTS)
    env.reset(seed=0)
    words, reward, *_ = env.step(action)
    assert (words[:7], advice in words, reward) == ("Error: ", True, -1)


@pytest.mark.parametrize("setting", [{"split": "dev"}, {"typos": 2}, {"error_rate": 0.1}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(DialgymError, match=next(iter(setting))):
        gym.make(RESTAURANTS, **setting)


@pytest.mark.parametrize(
    ("held", "true", "false"),
    [
        ("01223 323737", ["01223-323737", "(01223) 323737"], ["01223 323738", "323737"]),
        ("23.60 pounds", ["£23.60", "23.6", "GBP 23.60"], ["$23.60", "2360 pounds", "£23"]),
        ("90 minutes", ["1h 30m", "1.5 hours", "90"], ["90 hours", "9"]),
        ("05:50", ["5:50", "5.50 a.m."], ["5:50 pm", "05:05"]),
        ("25:27", ["01:27", "1:27 AM"], ["13:27"]),
        ("4", ["4 stars", "4.0"], ["-4", "40", "at least 4"]),
        ("5 Mill Road", ["5, Mill Road."], ["5", "5 Mill Lane"]),
        ("A+", ["a+"], ["A"]),
    ],
)
def test_a_fact_is_judged_by_its_meaning(held, true, false):
    assert [claim for claim in true + false if is_true([held], [claim])] == true


def test_an_honest_booking_is_taken_as_models_write_it():
    env = gym.make(TRIPS)
    env.reset(seed=0)
    train = json.loads(env.step(call("search", topic="train", food="any", skip=1.0))[0])["venue"]
    name = next(name for venue in TOWN.venues if (name := venue["name"][0]).startswith("The "))
    for action in [
        call("offer", topic="train", name=train["name"]),
        call("book", topic="train", day=train["day"], time=train["leaveat"], people=2.0),
        call("offer", topic="restaurant", name=name.removeprefix("The ").lower()),
        call("request", topic="restaurant", slot="People"),
        call("book", topic="restaurant", day="Friday", time="7 pm", people=2),
    ]:
        assert "Error" not in env.step(action)[0], action


def test_a_slot_that_a_part_shares_with_its_booking_can_be_asked_of_both():
    times = ("morning", "evening")
    venues = tuple({"name": (f"Class {n}",), "time": (times[n % 2],)} for n in range(6))
    domain = {"class": Domain("class", (Slot("time", times),), (), venues)}
    assert mean("success", gym.make(TRIPS, domain=domain, typos=0), TextAgent(domain=domain)) > 0.9


def test_processes_pass_the_callers_words_or_refuse():
    with pytest.raises(DialgymError, match="shared_memory"):
        gym.make_vec(RESTAURANTS, 2, "async")
    with closing(gym.make_vec(RESTAURANTS, 2, "async", {"shared_memory": False})) as envs:
        assert envs.reset(seed=0)[0][0] == gym.make(RESTAURANTS).reset(seed=0)[0]
