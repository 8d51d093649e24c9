import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.flat import read_flat_log
from dialgym.domain import Hypothesis, parse_acts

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
    (tmp_path / "log.csv").write_text(text)
    return tmp_path / "log.csv"


@pytest.mark.parametrize("text", [CLEAN, SHUFFLED], ids=["clean", "shuffled"])
def test_rows_become_dialogues(tmp_path, text):
    corpus = read_flat_log(write(tmp_path, text))
    assert [corpus.dialogue(position) for position in range(len(corpus))] == EXPECTED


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
