from dataclasses import replace
from pathlib import Path

import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.flat import read_flat_log
from dialgym.domain import Hypothesis, parse_acts

INPUTS = Path(__file__).with_name("inputs")
CLEAN = """\
id,turn,system,user,confidence,rating,success,caller
a,1,hello(),inform(food=thai),0.75,,,
a,1,hello(),inform(food=irish),0.25,,,
a,2,request(area),,,,,
a,10,bye(),,,4,yes,ann
b,1,hello(),bye(),0.5,,,
"""
SHUFFLED = """\
Calls in March
Row;Session ID;Turn No;System Acts;User Acts;User;Conf;Rating;Success;Caller ID
1;a;10;Goodbye;;x;;agree;1;ann
2;b;1;welcome();BYE();y;50%;n/a;;
3;a;1;hello();inform(food=irish);x;0,25;Agree;TRUE;ann
4;a;1;;inform(food=thai);x;0,75;agree;;ann
5;;2;request(area);null();x;;;;
"""


def turn(system, *heard):
    return Turn(parse_acts(system), tuple(Hypothesis(parse_acts(a), c) for a, c in heard))


EXPECTED = [
    Dialogue(
        "a",
        (
            turn("hello", ("inform(food=thai)", 0.75), ("inform(food=irish)", 0.25)),
            turn("request(area)", ("", 1)),
            turn("bye"),
        ),
        "ann",
        (Vote(4, "ann"),),
        True,
    ),
    Dialogue("b", (turn("hello", ("bye", 0.5)),)),
]


def write(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8")
    return tmp_path / "log.csv"


@pytest.mark.parametrize(
    ("text", "tags"), [(CLEAN, {}), (SHUFFLED, {"User": ["x", "y"]})], ids=["clean", "shuffled"]
)
def test_rows_become_dialogues(tmp_path, text, tags):
    corpus = read_flat_log(write(tmp_path, text))
    assert [replace(corpus.dialogue(n), tags={}) for n in range(len(corpus))] == EXPECTED
    assert {tag: list(values) for tag, values in corpus.tags.items()} == tags


def test_the_command_takes_other_column_names(tmp_path, cli, refused):
    words = ["import", "table", write(tmp_path, CLEAN.replace("user", "nlu"))]
    words += ["--out", tmp_path / "log.jsonl"]
    assert "--column user=NAME" in refused(*words)
    assert cli(*words, "--column", "user=NLU") == {"dialogues": 2, "turns": 4, "rated": 1}
    assert Corpus.load(tmp_path / "log.jsonl").dialogue(0) == EXPECTED[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("request(area)", "request(area", "line 4: cannot read"),
        ("request(area)", "which part of town", "line 4: .* is words"),
        ("a,2", "a,1", "line 4: turn 1 of 'a' is in line 2 too"),
        ("a,2", "a,two", "line 4: the turn must be a number"),
        ("0.25,", "25,", "line 3: a confidence"),
        ("0.25,", "0.25,3", "line 5: another row of 'a' has the rating 3"),
        ("yes", "partly", "line 5: success must be yes or no"),
        ("b,1", ",1", "line 6: the dialogue's id is empty"),
        ("user,confidence,rating,success,caller", "x,confidence,y,z,user", "'user' has no acts"),
    ],
)
def test_a_bad_row_is_named(tmp_path, old, new, message):
    with pytest.raises(DialgymError, match=message):
        read_flat_log(write(tmp_path, CLEAN.replace(old, new)))


def test_text_alone():
    corpus = read_flat_log(INPUTS / "text-only.csv")
    assert corpus.transcript(0)[2:4] == ["System: Which area", "User: No idea"]
    assert not corpus.turns.has_acts


def test_intents_keep_their_names():
    turns = read_flat_log(INPUTS / "intents.csv").dialogue(0).turns
    assert turns == (
        turn("utter_greet", ('"greet"()', 1)),
        turn("utter_ask_cuisine", ("inform(cuisine=thai)", 1)),
    )


SAME_CHAT = {
    "a row a message": "id,role,content,bot\na,system,Be brief,B\na,user,Hi?,\n"
    "a,assistant,Yes (1),B\na,user,你好,B\n",
    "the bot as system": "id,speaker,text,bot\na,USER,Hi?,B\na,SYSTEM,Yes (1),B\na,USER,你好,B\n",
    "numbered": "id,turn,from,message,bot\na,2,human,你好,B\na,1,human,Hi?,B\na,1,bot,Yes (1),B\n",
    "newest first": "id,timestamp,sender,text,bot\na,2024-05-02 00:00,user,你好,B\n"
    "a,2024-05-01 23:59,bot,Yes (1),B\na,2024-05-01 23:59,user,Hi?,B\n",
    "mixed zones": "id,time,role,text\na,0001-01-01,user,Hi?\na,2023-01-01T10:00Z,user,你好\n"
    "a,2023-01-01T11:00+02:00,bot,Yes (1)\n",
    "the user first": "id,user,assistant\na,Hi?,Yes (1)\na,你好,\n",
    "prompts": "id,prompt,response\na,Hi?,Yes (1)\na,你好,\n",
    "the system first": "id,bot_text,user_text\na,,Hi?\na,Yes (1),你好\n",
}


@pytest.mark.parametrize("text", SAME_CHAT.values(), ids=SAME_CHAT)
def test_each_layout_of_text_gives_the_same_turns(tmp_path, text):
    corpus = read_flat_log(write(tmp_path, text))
    assert corpus.turns.words() == (["", "Yes (1)"], ["Hi?", "你好"])
    assert not corpus.turns.has_acts
    assert corpus.dialogue(0).tags.get("bot") == ("B" if ",B" in text else None)


def test_the_first_time_gives_the_date(tmp_path):
    corpus = read_flat_log(write(tmp_path, SAME_CHAT["newest first"]))
    assert corpus.dialogue(0).tags == {"bot": "B", "date": "2024-05-01"}


@pytest.mark.parametrize(
    "text",
    [
        "id,user,intent,bot,action\na,Shut it,close account,It is done,Close\n",
        "id,speaker,text,intent\na,user,Shut it,close account\na,bot,It is done,Close\n",
        "id,speaker,text,intent,action\na,user,Shut it,close account,\na,bot,It is done,,Close\n",
    ],
)
def test_text_beside_intents(tmp_path, text):
    first, second = read_flat_log(write(tmp_path, text)).dialogue(0).turns
    assert (first.user_text, first.heard[0].acts[0].kind) == ("Shut it", "close account")
    assert (second.system_text, second.system[0].kind) == ("It is done", "Close")


@pytest.mark.parametrize(
    "text",
    [
        "id,speaker,text,rating\na,user,Hi,good\na,bot,Yes,\na,user,No,bad\n",
        "id,speaker,text,turn rating\na,user,Hi,4\na,bot,Yes,1\na,user,No,3\n",
        "id,bot_text,user_text,turn_rating\na,,Hi,4\na,Yes,No,2\n",
    ],
)
def test_ratings_of_single_turns(tmp_path, text):
    corpus = read_flat_log(write(tmp_path, text))
    assert (corpus.turns.ratings.tolist(), corpus.rated.tolist()) == ([4, 2], [False])


def test_a_tables_own_speakers(tmp_path, cli, refused):
    log = write(tmp_path, f"id,speaker,text\na,bot,Hallo\na,Kunde,{'x' * 200_000}\n")
    words = "import", "table", log, "--out", tmp_path / "out"
    assert "line 3: unknown role 'Kunde'" in refused(*words)
    assert cli(*words, "--role", "Kunde=user")["turns"] == 1


def test_two_actions_in_one_turn_are_no_repeat(tmp_path):
    text = "id,turn,speaker,action\na,1,bot,look_up\na,1,bot,reply\n"
    assert len(read_flat_log(write(tmp_path, text)).turns.system.values) == 2


def test_one_side_alone_is_read_unless_another_column_could_be_the_other(tmp_path):
    assert len(read_flat_log(write(tmp_path, "id,user_text\na,Hi\na,Bye\n")).turns) == 2
    log = write(tmp_path, "id,user_text,Antwort\na,Hi,Hallo\n")
    with pytest.raises(DialgymError, match="--column system=NAME"):
        read_flat_log(log)
    assert read_flat_log(log, {"user_text": "user_text"}).transcript(0) == ["User: Hi"]


def test_intents_that_look_like_text_can_be_named(tmp_path):
    log = write(tmp_path, "id,system,user\na,Fallback Intent,दिनांक\n")
    turns = read_flat_log(log, {"action": "system", "intent": "user"}).dialogue(0).turns
    assert turns == (turn('"Fallback Intent"()', ('"दिनांक"()', 1)),)


def test_talk_about_code_is_text(tmp_path):
    text = "id,bot,user\na,You can call len(x) for that.,What does print(x) do?\n"
    assert read_flat_log(write(tmp_path, text)).turns.words()[1] == ["What does print(x) do?"]
