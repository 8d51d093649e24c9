"""Small files that are easy to misread: each gives the right value, or names the cause."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn
from dialgym.corpus.flat import read_flat_log
from dialgym.corpus.ratings import join_ratings
from dialgym.corpus.scales import read_ratings
from dialgym.domain import domain_from_table
from dialgym.experiments.fitting.rating_sheet import read_pairs, write_rating_sheet

INPUTS = Path(__file__).with_name("inputs")
IDS = ["a1", "a2", "a3", "c1", "c2", "c3", "c4", "c5"]
CORPUS = Corpus.from_dialogues(Dialogue(name, [Turn(())]) for name in IDS)
FIVE_POINT = [1, 2, 3, 4, 4, 5, 5, 5] * 25


def numbers(ratings):
    cells = list(map(str, ratings))
    read = read_ratings(cells, "row {}".format, False)
    return [read[cell] for cell in cells]


def write(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("over.csv", "line 3: the rating '45/5' is not on its own scale"),
        ("sentinel.csv", "line 3: the rating -99 is off the scale.* from 1 to 5"),
        ("score-and-sat.csv", "'score', 'satisfaction' could each.*--rating-column"),
        ("two-kinds.csv", "'task score', 'asr confidence score' could each.*--rating-column"),
    ],
)
def test_doubtful_sheets_stop(name, message):
    with pytest.raises(DialgymError, match=message):
        join_ratings(CORPUS, INPUTS / name)


def test_five_words_are_five_points():
    rated, _ = join_ratings(CORPUS, INPUTS / "five-words.csv", rating_column="Q1")
    assert rated.ratings[3:].tolist() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("others", "strays"),
    [
        *((FIVE_POINT, [stray]) for stray in (44, 11, 9, -1, 0.5e3, -99)),
        (FIVE_POINT, [44, 55, 33]),
        (FIVE_POINT[:8], [99] * 20),
        ([5] * 200, [55]),
        ([4, 3, 5], [44]),
        ([1, 6, 2, 5, 6], [66]),
        ([3.25, 4.5, 1.75, 4.33], [44]),
        ([0, 1] * 20, [5]),
        ([0.1, 0.35, 0.9, 0.62, 1], [85]),
        (list(range(11)) * 2, [77]),
        ([80, 15, 100, 62], [-99]),
        ([80, 15, 100, 62], [800]),
        (["4/5", "3"], ["-1"]),
        (["80%"], ["800%"]),
    ],
)
def test_a_stray_rating_is_named(others, strays):
    with pytest.raises(DialgymError, match=rf"^row {len(others)}: the rating"):
        numbers(others + strays)


@pytest.mark.parametrize(
    "ratings",
    [
        [5] * 199 + [1],
        [1] * 199 + [5],
        [1] * 199 + [-1],
        [0] * 199 + [100],
        [100] * 150 + [95] * 49 + [0],
        [*FIVE_POINT, 6],
        [*FIVE_POINT, 0],
        [3, 4, 5, 10],
        [0, 5, 10, 10, 80],
        [13, 12, 14, 11, 13, 12, 9, -25],
    ],
)
def test_a_rare_rating_is_no_stray(ratings):
    assert numbers(ratings) == ratings


@pytest.mark.parametrize("size", [10, 25, 200])
def test_honest_scores_raise_no_alarm(size):
    rng = np.random.default_rng(size)
    for _ in range(100):
        for scores in (
            rng.normal(rng.uniform(-5, 5), 10 ** rng.uniform(-1, 2), size),
            rng.lognormal(0, 0.75, size),
            rng.standard_t(4, size),
            np.round(100 * rng.beta(*rng.uniform(0.7, 4, 2), size)),
            rng.choice(5, size, p=rng.dirichlet([0.3] * 5)) + 1,
            rng.choice(11, size, p=rng.dirichlet([0.5] * 11)),
        ):
            assert numbers(scores.tolist()) == scores.tolist()


def test_a_rating_that_gives_its_scale_is_believed():
    assert numbers([*FIVE_POINT, "44/100"])[-1] == 44


def test_a_stray_stops_a_flat_log(tmp_path):
    rows = "".join(f"d{n},hello(),bye(),{r}\n" * 30 for n, r in enumerate([4, 5, 44, 3, 1]))
    with pytest.raises(DialgymError, match="line 62: the rating 44"):
        read_flat_log(write(tmp_path, "log.csv", "id,system,user,rating\n" + rows))


def test_a_stray_stops_a_corpus_file_but_a_stored_corpus_opens(tmp_path):
    ratings, turns = [4, 5, 44, 3, 1], [{"system": "hello()", "user": "bye()"}]
    lines = (json.dumps({"id": n, "rating": r, "turns": turns}) for n, r in enumerate(ratings))
    with pytest.raises(DialgymError, match="line 5: the rating 44"):
        Corpus.load(write(tmp_path, "log.jsonl", "\n\n".join(lines)))
    CORPUS.take(slice(5)).with_ratings(ratings).save(stored := tmp_path / "stored.jsonl")
    assert Corpus.load(stored).ratings.tolist() == ratings
    with pytest.raises(DialgymError, match="line 3: the rating 44"):
        Corpus.load(stored, strict=True)


def test_repeated_rows_count_once(tmp_path, cli):
    printed = cli("import", "table", INPUTS / "repeated-rows.csv", "--out", tmp_path / "out")
    turns = Corpus.load(tmp_path / "out").dialogue(0).turns
    assert [[h.confidence for h in turn.heard] for turn in turns] == [[0.15], [0.5], [0.8]]
    assert printed["notes"] == [
        f"{INPUTS / 'repeated-rows.csv'}: counted repeated rows once (lines 5, 6, 7)"
    ]


def test_without_turn_numbers_only_a_whole_second_copy_is_a_repeat(tmp_path):
    rows = "a,hello(),hello()\na,bye(),bye()\n" + "b,request(area),null()\n" * 4
    log = read_flat_log(write(tmp_path, "log.csv", "id,system,user\n" + rows * 2))
    assert np.diff(log.turns.offsets).tolist() == [2, 4]


def test_a_stray_quote_swallows_no_rows(caplog):
    log = read_flat_log(INPUTS / "quote.tsv")
    assert (len(log), len(log.turns)) == (4, 5)
    assert log.dialogue(0).turns[0].user_text == '"thai food'
    assert log.dialogue(2).turns[0].user_text == 'golden wok"'
    assert "stray quote" in caplog.text


@pytest.mark.parametrize(
    ("cell", "text"),
    [('"two\nlines"', "two\nlines"), ('"open', '"open'), ('"thai" please', '"thai" please')],
)
def test_quotes_between_tabs(tmp_path, cell, text):
    rows = f"id\tsystem\tuser\tuser_text\na\thello()\tbye()\t{cell}\nb\thello()\tbye()\tx\n"
    log = read_flat_log(write(tmp_path, "log.tsv", rows))
    assert [log.dialogue(n).turns[0].user_text for n in range(len(log))] == [text, "x"]


def test_a_column_of_lists_is_split_throughout(caplog):
    domain = domain_from_table(INPUTS / "cuisines.csv", ["cuisine"])
    assert domain.informable[0].values == ("bar", "pizza", "thai", "vegan")
    assert "'thai, vegan' as thai + vegan" in caplog.text


def test_whatever_is_dropped_or_guessed_is_reported(tmp_path, cli):
    text = (
        "Our calls\nsession,turn,system,user,stars,channel\n,,,,(1-5),\na,1,hello(),hello(),,web\n"
        "session,turn,system,user,stars,channel\n,2,bye(),bye(),good,app\nTotal,,,,4,\nBy Ann\n"
    )
    log = write(tmp_path, "log.csv", text)
    notes = cli("import", "table", log, "--out", tmp_path / "out")["notes"]
    assert {text.removeprefix(f"{log}: ") for text in notes} == {
        "took 'session' for id, 'stars' for rating",
        "left out 'channel'; see --column",
        "skipped what stands above the header (line 1)",
        "skipped a row of units (line 3)",
        "skipped a repeated header (line 5)",
        "took a missing id from the row above (line 6)",
        "skipped a row of totals (line 7)",
        "skipped a footnote (line 8)",
        "read good as 4",
    }


def test_a_misspelt_key_is_reported(tmp_path, caplog):
    line = {"id": "a", "ratng": 4, "turns": [{"system": "", "user": "bye()", "cnf": 0.5}]}
    Corpus.load(write(tmp_path, "log.jsonl", json.dumps(line)))
    assert "ignored the keys 'cnf', 'ratng'" in caplog.text


awkward = st.sampled_from(["\uffff", "\ufffe", "\0", "\x1b", "é", "😀" * 20_000, '";=1', "\n"])


@given(st.lists(awkward | st.text(), max_size=4).map("".join), st.sampled_from(["csv", "xlsx"]))
def test_any_words_leave_a_sheet_readable(tmp_path_factory, words, suffix):
    spoken = [Dialogue(name, [Turn((), user_text=words)]) for name in ("a", "b")]
    corpus = Corpus.from_dialogues(spoken).with_ratings([np.nan, 4])
    write_rating_sheet(corpus, [0], path := tmp_path_factory.mktemp("sheet") / f"sheet.{suffix}")
    rated, report = join_ratings(corpus, path)
    np.testing.assert_equal(rated.ratings, corpus.ratings)
    assert (report.blank, report.problems) == (1, ())


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_is_refused_by_another_corpus_with_its_ids(tmp_path, suffix):
    ours, theirs = (
        Corpus.from_dialogues([Dialogue("1", [Turn((), user_text=f"Café;=1 {food} " * 9000)])])
        for food in ("thai", "irish")
    )
    write_rating_sheet(ours, [0], path := tmp_path / f"sheet.{suffix}")
    load, save = {"csv": (pd.read_csv, "to_csv"), "xlsx": (pd.read_excel, "to_excel")}[suffix]
    getattr(load(path).assign(rating=4), save)(path, index=False)
    assert join_ratings(ours, path)[0].ratings.tolist() == [4]
    with pytest.raises(DialgymError, match="2: the corpus has another dialogue under this id"):
        join_ratings(theirs, path)


def test_bare_units_are_no_venue_and_thousands_are_no_list(tmp_path):
    text = 'name,seats,price\n-,-,$\nA,1,5\nB,"1,200 or so",6\n'
    domain = domain_from_table(write(tmp_path, "venues.csv", text), ["seats"])
    assert [venue["seats"] for venue in domain.venues] == [("1",), ("1,200 or so",)]


def test_one_person_in_two_spellings(tmp_path):
    text = "id,system,user,caller\na,hello(),hello(),Zoe\u0308\na,bye(),bye(),ZOË\n"
    assert read_flat_log(write(tmp_path, "log.csv", text)).callers.tolist() == ["Zoë"]
    sheet = write(tmp_path, "sheet.csv", "id,rater,rating\na1,Bob,1\na2,bob.,2\n")
    assert join_ratings(CORPUS, sheet)[0].votes.raters.tolist() == ["Bob", "Bob"]


def test_lost_cells_and_split_dialogues_are_reported(tmp_path, caplog):
    text = "id,system,user,confidence,rating\n7,hello(),hello(),,#REF!\n7.0,bye(),bye(),0.5,4\n"
    read_flat_log(write(tmp_path, "log.csv", text))
    assert {message.partition(": ")[2] for message in caplog.messages} == {
        "kept apart ids that are only spelt differently (line 3)",
        "took '#REF!' for no rating (line 2)",
        "took a missing confidence for 1 (line 2)",
    }


def test_a_sheet_of_no_pairs_is_refused(tmp_path):
    with pytest.raises(DialgymError, match="no pairs"):
        read_pairs(CORPUS, write(tmp_path, "pairs.csv", "better,worse\n"))


@pytest.mark.parametrize(
    ("header", "used"),
    [
        ("score,rating,rater 2", ("rating",)),
        ("rating 1,score,rating 2", ("rating 1", "rating 2")),
        ("rater 1,stars,rater 2", ("stars",)),
        ("success,turns,Overall score", ("Overall score",)),
        ("turns,success,rating date", ("success",)),
    ],
)
def test_the_column_of_ratings_is_found(tmp_path, header, used):
    sheet = write(tmp_path, "sheet.csv", f"id,{header}\na1,1,1,1\n")
    assert join_ratings(CORPUS, sheet)[1].columns == used
