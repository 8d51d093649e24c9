import json
from pathlib import Path

import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus.rasa import read_rasa
from dialgym.domain import Act, Hypothesis

INPUTS = Path(__file__).with_name("inputs")
STAMP = {"timestamp": 1_700_000_000.5, "metadata": {"model_id": "m1", "assistant_id": "shop"}}


def user(text, intent, confidence=1.0, **parsed):
    parsed["intent"] = {"name": intent, "confidence": confidence}
    return {"event": "user", "text": text, "parse_data": parsed, "input_channel": "rest", **STAMP}


def action(name):
    return {"event": "action", "name": name, **STAMP}


def bot(text, **metadata):
    return {"event": "bot", "text": text, "data": {"buttons": None}, "metadata": metadata}


START = [action("action_session_start"), {"event": "session_started"}, action("action_listen")]
EVENTS = [
    *START,
    user("/session_start", "session_start"),
    *START,
    user("blah", "nlu_fallback", 0.3),
    action("action_default_fallback"),
    bot("Sorry?", utter_action="utter_default"),
    {"event": "rewind"},
    action("action_listen"),
    user(
        "open?",
        "faq",
        response_selector={"faq": {"response": {"intent_response_key": "faq/hours"}}},
    ),
    {"event": "slot", "name": "topic", "value": "hours"},
    action("utter_faq"),
    bot("At nine.", utter_action="utter_faq"),
    *START,
    user("pay Ann", None, None, commands=[{"command": "start flow", "flow": "pay"}]),
    {"event": "flow_started", "flow_id": "pay"},
    bot("How much?"),
]


def test_the_command(tmp_path, cli):
    words = "import", "rasa", INPUTS / "rasa_tracker.json", "--out", tmp_path / "out"
    assert cli(*words) == {"dialogues": 1, "turns": 2, "rated": 0}
    first, second = Corpus.load(tmp_path / "out").dialogue(0).turns
    assert first.heard == (Hypothesis((Act("greet"),), 0.9),)
    assert (second.system, second.system_text) == ((Act("utter_ask_size"),), "Which size?")
    assert second.heard == (Hypothesis((Act("inform", "size", "large"),), 0.8),)


@pytest.mark.parametrize("form", ["array", "lines", "folder", "broker"])
def test_each_session_is_a_dialogue(tmp_path, form, caplog):
    trackers = [{"sender_id": name, "events": EVENTS, "paused": False} for name in "ab"]
    loose = [{"sender_id": name, **event} for event in EVENTS for name in "ab"]
    texts = {
        "array": [json.dumps(trackers)],
        "lines": ["\n".join(map(json.dumps, trackers))],
        "folder": [json.dumps(tracker, indent=2) for tracker in trackers],
        "broker": ["\n".join(map(json.dumps, loose))],
    }
    for number, text in enumerate(texts[form]):
        (tmp_path / f"{number}.json").write_text(text)
    corpus = read_rasa(tmp_path)
    assert corpus.ids.tolist() == ["a", "a#2", "b", "b#2"]
    assert corpus.callers.tolist() == list("aabb")
    first, second = corpus.dialogue(2), corpus.dialogue(3)
    assert first.transcript() == ["User: blah", "System: Sorry?", "User: open?", "System: At nine."]
    assert [[act.kind for act in turn.system] for turn in first.turns] == [
        [],
        ["action_default_fallback", "utter_default"],
        ["utter_faq"],
    ]
    assert [turn.heard for turn in first.turns] == [
        (((Act("nlu_fallback"),), 0.3),),
        (((Act("faq/hours"),), 1),),
        (),
    ]
    assert first.tags == {**STAMP["metadata"], "input_channel": "rest", "date": "2023-11-14"}
    assert second.turns[0].heard[0].acts == (Act("start flow", "pay"),)
    assert second.turns[1].system == (Act("flow_started", "pay"),)
    assert "left out the events 'slot'" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"sender_id": "b"}, "line 2: .*missing required field `events`"),
        ({"events": [{"event": "user", "text": []}]}, r"line 2: .*events\[0\].text"),
        ({"sender_id": "a", "events": EVENTS}, "line 2: .*the id 'a' too"),
    ],
)
def test_a_bad_tracker_is_named(tmp_path, line, cause):
    lines = map(json.dumps, [{"sender_id": "a", "events": EVENTS}, line])
    (tmp_path / "trackers.jsonl").write_text("\n".join(lines))
    with pytest.raises(DialgymError, match=cause):
        read_rasa(tmp_path / "trackers.jsonl")
