"""Chats as teams log them."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym import Corpus, DialgymError
from dialgym.corpus import Vote, documents
from dialgym.corpus.messages import read_messages
from dialgym.domain import Act

INPUTS = Path(__file__).with_name("inputs")


def user(content, **more):
    return {"role": "user", "content": content, **more}


def bot(content, **more):
    return {"role": "assistant", "content": content, **more}


def read(tmp_path, *chats, **options):
    lines = (chat if isinstance(chat, str) else json.dumps(chat) for chat in chats)
    (tmp_path / "chats.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return read_messages(tmp_path / "chats.jsonl", **options)


CHAT = [user("Hi"), bot("Hello")]
ASKED, ANSWER, ARGUMENTS = "Where is it?", "I cannot tell.", {"order": 7}
PROVIDERS = {
    "openai": [
        {"role": "developer", "content": "Be brief."},
        user([{"type": "text", "text": ASKED}]),
        bot(
            None,
            tool_calls=[{"id": "c", "function": {"name": "findIt", "arguments": '{"order": 7}'}}],
        ),
        {"role": "tool", "tool_call_id": "c", "content": '{"error": "timeout"}'},
        bot(None, refusal=ANSWER),
    ],
    "responses": [
        {"type": "message", **user([{"type": "input_text", "text": ASKED}])},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "findIt", "arguments": '{"order": 7}'},
        {"type": "function_call_output", "call_id": "c", "output": "Error: timeout"},
        bot([{"type": "output_text", "text": ANSWER}]),
    ],
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            user(ASKED),
            bot(
                [
                    {"type": "thinking", "thinking": "Hm."},
                    {"type": "tool_use", "id": "c", "name": "findIt", "input": ARGUMENTS},
                ]
            ),
            user([{"type": "tool_result", "tool_use_id": "c", "content": "x", "is_error": True}]),
            bot([{"type": "text", "text": ANSWER}]),
        ],
    },
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": ASKED}]},
            {"role": "model", "parts": [{"functionCall": {"name": "findIt", "args": ARGUMENTS}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "findIt", "response": {"error": 1}}}],
            },
            {"role": "model", "parts": [{"text": ANSWER}]},
        ]
    },
    "sharegpt": {
        "conversations": [
            {"from": "system", "value": "Be brief."},
            {"from": "human", "value": ASKED},
            {"from": "function_call", "value": '{"name": "findIt", "arguments": {"order": 7}}'},
            {"from": "observation", "value": "Traceback (most recent call last)"},
            {"from": "gpt", "value": ANSWER},
        ]
    },
    "langchain": [
        {"type": "human", "data": {"content": ASKED}},
        {
            "type": "ai",
            "data": {
                "content": "",
                "tool_calls": [{"name": "findIt", "args": ARGUMENTS, "id": "c"}],
            },
        },
        {"type": "tool", "data": {"content": "x", "tool_call_id": "c", "status": "error"}},
        {"type": "ai", "data": {"content": ANSWER}},
    ],
}


@pytest.mark.parametrize("chat", PROVIDERS.values(), ids=PROVIDERS)
def test_each_providers_form_gives_the_same_turns(tmp_path, chat, caplog):
    corpus = read(tmp_path, chat)
    assert corpus.turns.words() == (["", ANSWER], [ASKED, ""])
    first, second = corpus.dialogue(0).turns
    assert (first.system, second.heard) == ((), ())
    assert second.system == (Act("findIt", "order", "7"), Act("tool_error", "findit"))
    assert not corpus.tags
    assert "tools' results" in caplog.text


def test_the_command(tmp_path, cli):
    words = "import", "messages", INPUTS / "messages.jsonl", "--out", tmp_path / "out"
    assert cli(*words) == {"dialogues": 1, "turns": 2, "rated": 1}
    lines = ["User: Where is my parcel?", "System: It arrives on Friday."]
    assert Corpus.load(tmp_path / "out").transcript(0) == lines


@pytest.mark.parametrize(
    ("chat", "system", "users"),
    [
        ([bot("a"), bot("b"), user("c"), user("d"), bot("e")], ["a\nb", "e"], ["c\nd", ""]),
        ([user("a"), user("b")], ["", ""], ["a", "b"]),
        ([bot("a"), bot("b")], ["a", "b"], ["", ""]),
        ([bot("a"), user(None), bot(""), user(42)], ["a", ""], ["", "42"]),
        ([], [""], [""]),
        ([{"role": "system", "content": "Be brief."}, user("a")], [""], ["a"]),
        ([user("a"), {"role": "system", "content": "b"}], ["", "b"], ["a", ""]),
        ([user("a"), {"role": "system", "content": "Be brief."}, bot("b")], ["", "b"], ["a", ""]),
        ([user("😀 नमस्ते \ud83d"), bot("x" * 10**6)], ["", "x" * 10**6], ["😀 नमस्ते \ufffd", ""]),
    ],
    ids=range(9),
)
def test_messages_pair_up(tmp_path, chat, system, users):
    read(tmp_path, {"messages": chat}).save(tmp_path / "out")
    assert Corpus.load(tmp_path / "out").turns.words() == (system, users)


def test_ids_callers_ratings_and_tags(tmp_path, caplog):
    first = {
        "Session-ID": 7,
        "messages": CHAT,
        "rating": "Very good",
        "success": "yes",
        "beta": True,
    }
    first |= {"metadata": {"user_id": "ann", "bot": 2.5, "deep": {}}, "prompt": "x" * 999}
    second = {"messages": CHAT, "rating": [{"rating": "bad", "rater": "bob"}, "ok"], "bot": "B"}
    corpus = read(
        tmp_path, first, second, '{"messages": [], "rating": NaN, "bot": NaN, "user": NaN}'
    )
    assert corpus.ids.tolist() == ["7", "chats-2", "chats-3"]
    assert [corpus.dialogue(n).votes for n in range(3)] == [
        (Vote(5, "ann"),),
        (Vote(2, "bob"), Vote(3)),
        (),
    ]
    assert corpus.callers.tolist() == ["ann", "", ""]
    np.testing.assert_equal(corpus.successes, [1, np.nan, np.nan])
    tags = {name: values.tolist() for name, values in corpus.tags.items()}
    assert tags == {"bot": ["2.5", "B", ""], "beta": ["yes", "", ""]}
    assert "left out the keys 'deep', 'prompt'" in caplog.text


def test_a_rating_on_a_message_is_its_turns():
    chat = [
        user("a"),
        bot("b", rating="👍"),
        bot("c", rating="down"),
        user("d"),
        bot("e", rating=1),
    ]
    corpus = Corpus.from_messages([CHAT, chat, {"messages": chat, "rating": 4}])
    np.testing.assert_equal(corpus.turns.ratings[:5], [np.nan, np.nan, np.nan, 0.5, 1])
    assert corpus.rated.tolist() == [False, False, True]
    hidden = corpus.visible().keep_ratings([2]).turns.ratings
    np.testing.assert_equal(hidden, [np.nan] * 6 + [0.5, 1])


def test_a_reply_beside_the_messages_is_the_last_of_them():
    completion = {"choices": [{"message": bot("b")}]}
    replies = [completion, *({"response": reply} for reply in (completion, bot("b"), "b"))]
    corpus = Corpus.from_messages({"messages": [user("a")], **reply} for reply in replies)
    assert (corpus.turns.words()[0], corpus.tags) == (["", "b"] * 4, {})


def test_a_files_own_keys_and_roles(tmp_path):
    chat = {"log": [{"role": "Kunde", "text": "a"}, {"role": "Notiz", "text": "b"}], "fb": {"n": 3}}
    options = {
        "keys": {"messages": "log", "rating": "fb.n"},
        "roles": {"kunde": "user", "Notiz": "ignore"},
    }
    corpus = read(tmp_path, chat, **options)
    assert (corpus.transcript(0), corpus.ratings.tolist()) == (["User: a"], [3])
    with pytest.raises(DialgymError, match="no chat has the key 'stars'"):
        read(tmp_path, CHAT, keys={"rating": "stars"})


def test_an_agents_many_tool_calls_are_all_kept():
    calls = [{"name": "read", "arguments": {"path": f"{n}" + "x" * 500}} for n in range(600)]
    corpus = Corpus.from_messages([[user("Go"), bot("Done", tool_calls=calls)]])
    assert len(corpus.turns.system.values) == 600


@given(st.lists(st.text(min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_any_intent_keeps_its_name(tmp_path_factory, names):
    names = [*names, "greet", "hello", "close", "null", "Bye", "faq/opening hours", "नमस्ते", "a.b"]
    corpus = Corpus.from_messages([user("", intent=name)] for name in names)
    corpus.save(path := tmp_path_factory.mktemp("intents") / "out")
    copied = Corpus.from_dialogues(map(corpus.dialogue, range(len(corpus))))
    for same in (Corpus.load(path), copied):
        assert [
            act.kind for act in same.turns.vocabulary.decode_all(same.turns.heard.values)
        ] == names


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize("form", ["lines", "array", "indented", "wrapped", "folder"])
def test_every_layout_of_json(tmp_path, monkeypatch, form, chunk):
    monkeypatch.setattr(documents, "_CHUNK", chunk)
    chats = [
        {"id": n, "messages": [user("é\\ 😀" * n), bot(None)], "rating": n / 4} for n in range(9)
    ]
    path = tmp_path / "chats.json"
    if form == "folder":
        for chat in chats:
            (tmp_path / f"{chat['id']}.json").write_text(json.dumps(chat, indent=1))
        path = tmp_path
    else:
        text = {
            "lines": "\r\n\r\n".join(map(json.dumps, chats)),
            "array": json.dumps(chats, ensure_ascii=False),
            "indented": json.dumps(chats, indent=2),
            "wrapped": json.dumps({"total": 9, "conversations": chats}),
        }
        path.write_text(text[form], encoding="utf-8-sig")
    corpus = read_messages(path)
    assert corpus.ratings.tolist() == [n / 4 for n in range(9)]
    assert corpus.turns.words()[1][::2] == ["é\\ 😀" * n for n in range(9)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [{"role": "user", "content": "cut', "not valid JSON"),
        ('{"messages": []', "not valid JSON"),
        ("[" * 100_000, "too deep"),
        ("7", "expected a list of messages"),
        ({"log": CHAT}, "no list of messages among 'log'"),
        (user("Hi"), "one message"),
        ([user("a", session_id=1), bot("b", session_id=2)], "of several chats"),
        ({"messages": ["Hi"]}, "message 1: expected an object"),
        ([user("a"), {"content": "b"}], "message 2: it has no role"),
        ([user("a"), {"role": "Ann", "content": "b"}], "message 2: unknown role 'Ann'"),
        ([{"role": "user", "words": "b"}], "message 1: it has no content"),
        ([bot("a", tool_calls=[{}])], "needs a name"),
        ([user("a", intent="x", confidence=80)], "a confidence"),
        ({"messages": CHAT, "rating": "meh"}, "cannot read 'meh'"),
        ({"messages": CHAT, "rating": 44}, "off the scale"),
        ({"messages": CHAT, "success": "partly"}, "success must be"),
        ({"messages": CHAT, "id": 0}, "has the id '0' too"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    good = [{"id": n, "messages": CHAT, "rating": 3 + n} for n in range(3)]
    with pytest.raises(DialgymError, match=f"chats.jsonl, line 3.*{cause}"):
        read(tmp_path, *good[:2], line, good[2])


SPOKEN = "role content type text user assistant tool system name function tool_calls tool_use"
WORDS = st.sampled_from(
    f"{SPOKEN} tool_result input arguments messages metadata rating intent entities data id".split()
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | WORDS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.tuples(WORDS, st.dictionaries(WORDS, JUNK, max_size=3)), min_size=8, max_size=8))
def test_junk_is_read_or_refused(cases):
    for word, junk in cases:
        for chat in (
            junk,
            [junk],
            [bot([junk])],
            [user("a") | junk],
            [{"role": "tool"} | junk],
            [bot("", tool_calls=junk | {"name": word})],
        ):
            try:
                corpus = Corpus.from_messages([chat])
            except DialgymError:
                continue
            assert len(corpus.dialogue(0).turns) >= 1
