"""The compiled user against pgmpy."""

import sys
from collections import Counter
from importlib.resources import files

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import XMLBIFReader

import dialgym
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.errors import DialgymError
from dialgym.simulation import load_user, save_user
from dialgym.simulation.chance import alias_table
from dialgym.simulation.compiler import Node
from dialgym.simulation.fitting import columns_of, observe_corpus
from dialgym.simulation.network import nodes_of, to_pgmpy
from dialgym.simulation.variables import STATES, TURN_INPUTS

FIRST_QUESTION = {
    **{"system_act": "ask", "conflict": "no", "venue": "none", "questions": "unasked"},
    **{"undecided": "no", "repeats": "none", "role": "asked", "grounding": "untold"},
}


def assert_frequencies(counts, chances):
    """Each count lies within five standard deviations of what its chance leads one to expect."""
    total = sum(counts.values())
    assert total > 300
    for event in {*counts, *chances}:
        chance = chances.get(event, 0)
        assert abs(counts[event] - total * chance) <= 5 * np.sqrt(total * chance) + 2, event


def random_network(seed):
    """Shuffled states, random edges, and extra nodes at every level."""
    random = np.random.default_rng(seed)
    states = {name: tuple(random.permutation(names).tolist()) for name, names in STATES.items()}
    states |= {"mood": ("calm", "cross", "rushed"), "whim": ("a", "b"), "salience": ("lo", "hi")}

    def some(*names):
        return [name for name in names if random.random() < 0.6]

    parents = {
        "wish_count": ["mood"],
        "whim": ["system_act", *some("mood", "repeats")],
        "act": ["whim", *some("mood", "conflict", "venue", "wish_count")],
        "hang_up": some("act", "whim", "mood", "questions"),
        "salience": ["role", *some("wish", "mood")],
        "mention": ["salience", *some("act", "whim", "so_far", "wish", "system_act", "grounding")],
    }
    nodes = []
    for name in random.permutation(list(states)).tolist():
        given = tuple(parents.get(name, ()))
        table = random.dirichlet(np.ones(len(states[name])), [len(states[p]) for p in given])
        nodes.append(Node(name, states[name], given, np.moveaxis(table, -1, 0)))
    return to_pgmpy(nodes)


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 3])
def test_first_replies_match_exact_inference(seed):
    network = load_user() if seed is None else random_network(seed)
    envs = gym.make_vec("TownInfo-v0", 40_000, user=network, channel="perfect")
    envs.reset(seed=0)
    batch = envs.simulator.batch
    cares = batch.wishes["value"] != ANY_VALUE
    hung_up = envs.step(np.zeros(envs.num_envs, dtype=int))[2]
    openers = {"affirm": "affirm", "negate": "negate", "request": "request", "bye": "bye"}
    openers["alternative"] = "reqalts"

    for wishes, wish, so_far in [
        (1, "firm", "last_chance"),
        (1, "any", "nothing"),
        (2, "firm", "nothing"),
    ]:
        counts = Counter()
        for row in np.flatnonzero(
            (cares.sum(axis=1) == wishes) & (cares[:, 0] == (wish == "firm"))
        ):
            said = envs.world.vocabulary.decode_all(
                batch.said[row, : batch.speech[row]["said_count"]]
            )
            opener = next((act.kind for act in said if act.kind != "inform"), None)
            counts[opener, hung_up[row], any(act[:2] == ("inform", "area") for act in said)] += 1
        evidence = FIRST_QUESTION | {"wish": wish, "so_far": so_far}
        evidence["wish_count"] = STATES["wish_count"][wishes - 1]
        exact = VariableElimination(network).query(["act", "hang_up", "mention"], evidence)
        chances = Counter()
        for act in STATES["act"]:
            for gone in ("no", "yes"):
                for mention in ("no", "yes"):
                    chance = exact.get_value(act=act, hang_up=gone, mention=mention)
                    chances[openers.get(act), gone == "yes", mention == "yes"] += chance
        if counts.total() > 300 or seed is None:
            assert_frequencies(counts, chances)


def test_whole_dialogues_match_exact_inference():
    """Replayed as if they were logs, simulated dialogues show the network's own probabilities."""
    network = load_user()
    # Logs show a wish to be tentative only by its later change, so these users keep theirs.
    for cpd in map(network.get_cpds, ("impossible_wish", "change")):
        cpd.values[0], cpd.values[1] = 1, 0
    corpus = dialgym.collect(gym.make("Restaurants-v0", user=network), 6000, seed=0)
    turns = columns_of(observe_corpus(corpus))[1]
    frame = pd.DataFrame(
        {name: np.array(STATES[name])[turns[name]] for name in (*TURN_INPUTS, "act")}
    )
    # An inform that mentions nothing sounds like silence.
    frame["act"] = frame["act"].replace("inform", "silence")
    oracle, checked = VariableElimination(network), 0
    for context, rows in frame.groupby(list(TURN_INPUTS)):
        if len(rows) > 400:
            exact = oracle.query(["act"], dict(zip(TURN_INPUTS, context, strict=True)))
            chances = Counter()
            for act in STATES["act"]:
                chances[act.replace("inform", "silence")] += exact.get_value(act=act)
            assert_frequencies(Counter(rows["act"]), chances)
            checked += 1
    assert checked >= 15


@given(st.lists(st.sampled_from([0, 0, 1e-6, 0.1, 0.5, 1, 7]), min_size=1, max_size=30).filter(any))
def test_an_alias_table_holds_its_distribution(weights):
    chances = np.array([weights]) / sum(weights)
    (entries,) = alias_table(chances)
    own, aliases = (entries >> 31) / 2**31, entries & (2**31 - 1)
    found = (own + np.bincount(aliases, 1 - own, len(weights))) / len(weights)
    assert found == pytest.approx(chances[0], abs=1e-8)


def test_files_read_as_pgmpy_reads_them(tmp_path):
    save_user(random_network(0), tmp_path / "random.xml")
    for path in (files("dialgym.simulation") / "data" / "user.xml", tmp_path / "random.xml"):
        theirs, ours = XMLBIFReader(str(path)).get_model(), load_user(path)
        assert set(theirs.edges) == set(ours.edges)
        for cpd in theirs.get_cpds():
            assert cpd == ours.get_cpds(cpd.variable)


def test_a_saved_network_is_the_live_one(tmp_path):
    network = random_network(1)
    save_user(network, tmp_path / "user.xml")
    live, saved = (
        dialgym.collect(gym.make("Restaurants-v0", user=user), 200, seed=0)
        for user in (network, tmp_path)
    )
    assert np.array_equal(live.turns.said.values, saved.turns.said.values)


def with_a_node(states):
    nodes = [*nodes_of("standard"), Node("party size?", states, (), np.array([0.25, 0.75]))]
    return to_pgmpy(nodes)


def test_punctuation_in_names_survives_saving(tmp_path):
    save_user(with_a_node(("<3", ">3")), tmp_path / "user.xml")
    for network in load_user(tmp_path), XMLBIFReader(str(tmp_path / "user.xml")).get_model():
        assert network.get_cpds("party size?").state_names == {"party size?": ["<3", ">3"]}


@pytest.mark.parametrize("name", ["few ", "", "a\x00"])
def test_a_name_that_would_not_survive_is_refused(tmp_path, name):
    with pytest.raises(DialgymError, match="cannot hold the name"):
        save_user(with_a_node(("few", name)), tmp_path / "user.xml")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("name", ["TownInfo-v0", "Restaurants-v0", "Restaurants-v1"])
def test_a_fitted_user_brings_its_channel_unless_another_is_named(tmp_path, name):
    def misheard(**settings):
        turns = dialgym.collect(gym.make(name, user=tmp_path, **settings), 50, seed=0).turns
        return not np.array_equal(turns.said.values, turns.heard.values)

    save_user(load_user(), tmp_path / "user.xml")
    assert misheard()
    (tmp_path / "channel.json").write_bytes(dialgym.simulation.Channel().to_json())
    assert not misheard()
    assert misheard(channel="dstc2")


def test_only_a_live_network_needs_pgmpy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pgmpy.models", None)
    save_user(nodes_of("unfriendly"), tmp_path / "user.xml")
    gym.make("Restaurants-v1", user=tmp_path).reset()
    with pytest.raises(DialgymError, match="needs pgmpy"):
        load_user(tmp_path)


def test_editing_a_table_changes_behaviour():
    network = load_user()
    hang_up = network.get_cpds("hang_up")
    hang_up.values[0], hang_up.values[1] = 0.75, 0.25
    env = gym.make(
        "TownInfo-v0",
        user=network,
        channel=dialgym.simulation.Channel(dialgym.simulation.Errors({"inform": 1.0})),
    )
    result = dialgym.evaluate(lambda observation: 0, env, 5000, seed=0)
    assert result.turns == pytest.approx(1 / 0.25, abs=0.2)


def test_a_node_without_parents_lasts_a_whole_dialogue():
    network = load_user()
    network.remove_edges_from(list(network.in_edges("hang_up")))
    network.add_edge("temper", "hang_up")
    states = {"temper": ["mild", "short"], "hang_up": ["no", "yes"]}
    network.add_cpds(
        TabularCPD("temper", 2, [[0.7], [0.3]], state_names={"temper": states["temper"]}),
        TabularCPD("hang_up", 2, [[1, 0], [0, 1]], ["temper"], [2], states),
    )
    env = gym.make("TownInfo-v0", user=network, max_turns=9)
    turns = dialgym.evaluate(lambda observation: 0, env, 4000, seed=0).outcomes["turns"]
    assert set(turns) == {1, 9}
    assert np.mean(turns == 1) == pytest.approx(0.3, abs=0.03)


def test_the_unfriendly_user_gives_one_value_at_first():
    def most_values(user):
        turns = dialgym.collect(gym.make("Restaurants-v0", user=user), 500, seed=0).turns
        openings = [turns.vocabulary.decode_all(turns.said[row]) for row in turns.offsets[:-1]]
        return max(sum(act.kind == "inform" for act in acts) for acts in openings)

    assert most_values("unfriendly") == 1 < most_values("standard")


def changed(name, **fields):
    return [node._replace(**fields) if node.name == name else node for node in nodes_of("standard")]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (
            [node for node in nodes_of("standard") if node.name != "change"],
            "lacks the nodes change",
        ),
        (changed("hang_up", states=("stay", "go")), "'hang_up' must have the states no, yes"),
        (changed("impossible_wish", table=np.array([0.9, 0.9])), "sum to 1"),
        (changed("impossible_wish", table=np.array([np.nan, 1])), "sum to 1"),
        (changed("conflict", parents=("undecided",), table=np.eye(2)), "cannot have parents"),
        (changed("hang_up", parents=("mention",), table=np.eye(2)), "cannot depend on 'mention'"),
    ],
)
def test_a_bad_network_is_refused(nodes, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make("TownInfo-v0", user=to_pgmpy(nodes))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<BIF", "BIF", "not XMLBIF"),
        ("dialgym user 1", "dialgym user 2", "format version 2"),
        ("<TABLE>", "<TABLE>0.5 ", "'act' has no table that fits"),
        ("<TABLE>", "<TABLE>__import__('os') ", "'act' has no table that fits"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, old, new, cause):
    text = (files("dialgym.simulation") / "data" / "user.xml").read_text("utf-8")
    (tmp_path / "user.xml").write_text(text.replace(old, new, 1))
    with pytest.raises(DialgymError, match=rf"user\.xml.*{cause}"):
        gym.make("TownInfo-v0", user=tmp_path)
