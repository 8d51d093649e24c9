import json
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Episode, Layout, Turn, Vote
from dialgym.corpus.layout import numbered
from dialgym.domain import Act, Hypothesis
from dialgym.envs.logs import can_track

INPUTS = Path(__file__).with_name("inputs")
LINE = {"id": "a", "turns": [{"system": "request(food)", "user": "inform(food=thai)"}]}
STEPS = {
    "layout": {"actions": 2, "features": 3, "type": "index"},
    **{"states": [0, 2], "masks": ["11", "10"], "actions": [1], "terminated": True},
}

numbers = st.floats(allow_nan=False, allow_infinity=False)
acts = st.builds(
    Act,
    st.sampled_from(["inform", "offer", "book"]),
    st.sampled_from(["food", "price range"]),
    st.sampled_from(["", "dontcare", "Café (new)", 'a, "b"=c']),
)
utterances = st.lists(acts, max_size=3).map(tuple)
turns = st.builds(
    Turn,
    utterances,
    st.lists(st.builds(Hypothesis, utterances, st.floats(0, 1)), max_size=3).map(
        lambda heard: tuple(sorted(heard, key=lambda hypothesis: -hypothesis.confidence))
    ),
    st.none() | utterances,
    st.text(),
    st.text(),
    st.text(),
    st.lists(st.tuples(st.text(), numbers), max_size=2).map(tuple),
    st.none() | numbers,
    st.none() | st.floats(0, 1),
    st.text(),
)
dialogues = st.builds(
    Dialogue,
    st.text(min_size=1).filter(str.strip),
    st.lists(turns, min_size=1, max_size=3).map(tuple),
    st.text(),
    st.lists(st.builds(Vote, numbers, st.text(), st.none() | st.floats(0, 1)), max_size=2).map(
        tuple
    ),
    st.none() | st.booleans(),
    utterances,
    tags=st.dictionaries(st.text(), st.text(min_size=1), max_size=2),
)


def load(tmp_path, *lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    (tmp_path / "logs.jsonl").write_text(text, encoding="utf-8")
    return Corpus.load(tmp_path / "logs.jsonl")


def reloaded(corpus, factory):
    corpus.save(path := factory.mktemp("corpus") / "saved.jsonl")
    assert [json.loads(line)["id"] for line in path.read_bytes().splitlines()] == list(corpus.ids)
    return Corpus.load(path)


@given(st.lists(dialogues, min_size=1, max_size=4, unique_by=lambda dialogue: dialogue.id))
def test_any_dialogues_read_back(tmp_path_factory, records):
    corpus = reloaded(Corpus.from_dialogues(records), tmp_path_factory)
    assert [corpus.dialogue(position) for position in range(len(corpus))] == records


@given(st.data(), st.sampled_from([np.float32, np.float64, np.int64]), st.booleans())
def test_any_steps_read_back(tmp_path_factory, data, dtype, rewarded):
    discrete = dtype is np.int64
    layout = numbered(3, 2, True) if discrete else Layout(("a", "b", "c"), ("x", "y"))
    cells = (
        {"min_value": 0, "max_value": 1}
        if discrete
        else {"allow_nan": False, "allow_infinity": False}
    )
    episodes = [
        Episode(
            layout,
            data.draw(arrays(dtype, length + 1 if discrete else (length + 1, 2), elements=cells)),
            data.draw(arrays(np.bool_, (length + 1, 3))),
            data.draw(arrays(np.int64, length, elements=st.integers(-1, 2))),
            data.draw(st.booleans()),
            data.draw(arrays(np.float64, length, elements=numbers)) if rewarded else None,
        )
        for length in (2, 1, 3)
    ]
    corpus = Corpus.from_dialogues(Dialogue(str(n), steps=e) for n, e in enumerate(episodes))
    corpus = reloaded(corpus, tmp_path_factory)
    assert corpus.turns is None
    assert corpus.steps.states.dtype == dtype
    for position, episode in enumerate(episodes):
        np.testing.assert_equal(vars(corpus.dialogue(position).steps), vars(episode))


def test_a_corpus_longer_than_a_batch_reads_back(tmp_path_factory):
    records = [
        Dialogue(str(n), (Turn((Act("offer", "name", f"v{n}"),) * 2),) * 100, votes=(Vote(n),))
        for n in range(1100)
    ]
    corpus = reloaded(Corpus.from_dialogues(records), tmp_path_factory)
    assert [corpus.dialogue(n) for n in (0, 500, -1)] == [records[n] for n in (0, 500, -1)]


def test_a_strangers_log_equals_a_clean_one(tmp_path):
    clean = load(
        tmp_path,
        {
            "id": "7",
            "rating": 4,
            "turns": [
                {"system": "", "user": [["inform(food=thai)", 0.75], ["", 0.25]]},
                {"system": "request(area)", "user": "inform(area=dontcare)", "confidence": 0.5},
                {"system": "confirm(food=thai)", "user": "affirm()", "user_text": "yes"},
                {"system": "bye()", "user": []},
            ],
        },
    ).dialogue(0)
    messy = {
        "ID": 7,
        "Rating": "4",
        "success": float("nan"),
        "channel": "web",
        "turns": [
            {"user": [["null()", 0.25], ["Inform(Food=thai)", 0.75]], "time": 1},
            {"System": "request(slot=area)", "User": "inform(this=don't care)", "confidence": 0.5},
            {"system": "expl-conf(food=THAI)", "user": "yes", "userText": "yes", "said": None},
            {"system": "goodbye"},
        ],
    }
    assert load(tmp_path, "\ufeff" + json.dumps(messy) + "\r", " ", "").dialogue(0) == clean
    assert clean.votes == (Vote(4.0),)


REFUSALS = {
    "Expecting": '{"id": "b", ',
    "one dialogue": "[1]",
    "nested too deeply": '{"x": ' + "[" * 100_000,
    "limit of 10,000,000 bytes": "x" * 10_000_001,
    "limit of 10,000$": {"id": "b", "turns": LINE["turns"] * 10_001},
    "20,000 characters": {"id": "b", "turns": [{"system": "bye() " * 4000, "user": ""}]},
    "format version 4": {"version": 4, "id": "b", "turns": "in some later form"},
    "has the id 'a' too": LINE,
    "required field `id`": {"turns": LINE["turns"]},
    "no turns": {"id": "b"},
    "required field `user`": {"id": "b", "turns": [{"system": "hello()", "usr": "bye()"}]},
    "is words, not acts": {"id": "b", "turns": [{"system": "", "user": "hello thai food"}]},
    "confidence": {"id": "b", "turns": [{"system": "", "user": "", "confidence": 85}]},
    "finite": {**LINE, "id": "b", "rating": float("inf")},
    "others have none": {**LINE, "id": "b", "steps": STEPS},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_line_is_named(tmp_path, message):
    with pytest.raises(DialgymError, match=rf"logs\.jsonl, line 3: .*{message}"):
        load(tmp_path, LINE, "", REFUSALS[message])


@pytest.mark.parametrize(
    "change",
    [
        {"states": [0, 3]},
        {"states": [0, [1.0]]},
        {"states": [0]},
        {"actions": [2]},
        {"masks": ["111", "1"]},
        {"masks": ["12", "10"]},
        {"rewards": [1.0]},
        {"layout": {**STEPS["layout"], "features": 4}},
    ],
)
def test_steps_that_would_index_out_of_bounds_are_refused(tmp_path, change):
    with pytest.raises(DialgymError, match="line 2"):
        load(tmp_path, {"id": "a", "steps": STEPS}, {"id": "b", "steps": STEPS | change})


def test_saving_loses_nothing(tmp_path):
    corpus, path = load(tmp_path, {"id": "a", "steps": STEPS}), tmp_path / "logs.jsonl"
    before = path.read_bytes()
    with pytest.raises(DialgymError, match="already exists"):
        corpus.save(path)
    with pytest.raises(DialgymError, match="NaN"):
        replace(corpus, steps=replace(corpus.steps, rewards=np.array([np.nan]))).save(path, True)
    assert path.read_bytes() == before


def test_a_transcript_prefers_words_and_shows_what_was_misheard():
    thai, irish = (Act("inform", "food", "thai"),), (Act("inform", "food", "irish"),)
    spoken = [
        Turn((Act("hello"),), (Hypothesis(irish),), thai, system_text="Hello!"),
        Turn((Act("request", "food"),), (Hypothesis(thai),), user_text="thai please"),
        Turn((Act("bye"),)),
    ]
    assert Corpus.from_dialogues([Dialogue("a", spoken)]).transcript(0) == [
        "System: Hello!",
        "User: inform(food=thai)  [heard: inform(food=irish)]",
        "System: request(food)",
        "User: thai please",
        "System: bye()",
    ]


@pytest.mark.parametrize("env", ["TownInfo-v0", "Restaurants-v0", "FrozenLake-v1"])
def test_a_simulated_corpus_reads_back(tmp_path_factory, env):
    corpus = dialgym.collect(gymnasium.make(env), 60, seed=0)
    loaded = reloaded(corpus, tmp_path_factory)
    np.testing.assert_equal(vars(loaded.steps), vars(corpus.steps))
    np.testing.assert_equal(loaded.ratings, corpus.ratings)
    for position in range(60):
        ours, read = (replace(c.dialogue(position), steps=None) for c in (corpus, loaded))
        assert read == ours


def test_a_callers_kind_is_a_truth_and_alone_raises_the_version(tmp_path):
    records = [Dialogue(kind or "none", (Turn(()),), caller_kind=kind) for kind in ("terse", "")]
    Corpus.from_dialogues(records).save(path := tmp_path / "kinds.jsonl")
    assert [json.loads(line)["version"] for line in path.read_bytes().splitlines()] == [2, 1]
    corpus = Corpus.load(path)
    assert [corpus.dialogue(0), corpus.dialogue(1)] == records
    assert corpus.take([1, 0]).caller_kinds.tolist() == ["", "terse"]
    assert corpus.visible().caller_kinds is None
    for stranger in ("premium", 3):
        assert load(tmp_path, LINE | {"caller_kind": stranger}).caller_kinds is None


@pytest.mark.parametrize("picks", [[2, 0, 2], [True, False, True], slice(0, 3, 2)])
def test_only_the_picked_dialogues_keep_their_votes(picks):
    votes = [(Vote(1, "a"), Vote(2, "b")), (Vote(3),), (Vote(4, "c"),)]
    corpus = Corpus.from_dialogues(Dialogue(str(v), [Turn(())], votes=v) for v in votes)
    kept = corpus.keep_ratings(picks)
    assert [kept.dialogue(n).votes for n in range(3)] == [votes[0], (), votes[2]]
    assert not corpus.keep_ratings([]).rated.any()


def test_a_corpus_needs_neither_slots_nor_acts(tmp_path):
    intents, text = (Corpus.load(INPUTS / f"{name}.jsonl") for name in ("no-slots", "text-only"))
    assert (intents.turns.has_acts, intents.turns.has_text) == (True, False)
    assert (text.turns.has_acts, text.turns.has_text) == (False, True)
    assert not can_track(intents)
    turns = [{"user_text": "Hi"}, {"system_text": "Yes?", "user": ""}, {"system_text": "Bye"}]
    lines = load(tmp_path, {"id": "a", "turns": turns}).transcript(0)
    assert lines == ["User: Hi", "System: Yes?", "System: Bye"]


def test_a_learner_sees_the_recognised_words_and_tracking_keeps_them(tmp_path):
    turn = LINE["turns"][0] | {"user_text": "tie", "transcript": "thai", "rating": 2}
    corpus = load(tmp_path, LINE | {"turns": [turn], "tags": {"bot": 2}})
    assert can_track(corpus)
    seen = dialgym.track(corpus).visible().dialogue(0)
    assert (seen.turns[0].user_text, seen.turns[0].transcript) == ("tie", "")
    assert (seen.tags, seen.turns[0].rating) == ({"bot": "2"}, 2)


def test_only_a_line_that_needs_it_has_version_3(tmp_path):
    turn = LINE["turns"][0]
    news = [{}, {"tags": {"a": "b"}}, {"votes": [{"rating": 1, "chance": 0}]}, {}]
    news += [{"turns": [turn | new]} for new in ({"rating": 0}, {"user": '"hi"()'}, {"user": "hi"})]
    load(tmp_path, *(LINE | {"id": n} | new for n, new in enumerate(news))).save(tmp_path / "out")
    lines = (tmp_path / "out").read_bytes().splitlines()
    assert [json.loads(line)["version"] for line in lines] == [1, 3, 3, 1, 3, 3, 1]


def test_a_stream_has_the_same_dialogues_in_parts():
    whole, parts = Corpus.load(path := INPUTS / "text-only.jsonl"), list(Corpus.stream(path, 15))
    assert list(map(len, parts)) == [15, 15, 10]
    streamed = [part.dialogue(n) for part in parts for n in range(len(part))]
    assert streamed == list(map(whole.dialogue, range(40)))
