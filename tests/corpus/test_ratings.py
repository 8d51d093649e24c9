import numpy as np
import pandas as pd
import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.ratings import join_ratings
from dialgym.corpus.scales import read_ratings
from dialgym.files import write_csv

CORPUS = Corpus.from_dialogues(
    Dialogue(name, [Turn(())], votes=[Vote(9)]) for name in ("Call-A", "007", "=c", "d")
)


def join(tmp_path, text, **options):
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    return join_ratings(CORPUS, tmp_path / "sheet.csv", **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("4|3,5|-1|0|5 stars|2 - poor|Good (4)|★★★☆☆", [4, 3.5, -1, 0, 5, 2, 4, 3]),
        ("4/5|3 out of 5|2", [4, 3, 2]),
        ("Yes|n|TRUE|0|👍", [1, 0, 1, 0, 1]),
        (
            "Strongly Disagree|disagree|Neither agree nor disagree|agree|strongly_agree",
            [1, 2, 3, 4, 5],
        ),
        (
            "strongly disagree|slightly disagree|slightly agree|agree|agree strongly",
            [1, 3, 4, 5, 6],
        ),
        ("very dissatisfied|neutral|somewhat satisfied|very satisfied", [1, 3, 4, 5]),
        ("very unhappy|neutral|somewhat happy|happy|very happy", [1, 4, 5, 6, 7]),
        ("slightly helpful|moderately helpful|very helpful|extremely helpful", [5, 6, 7, 8]),
        ("poor|fair|good|very good|excellent", [1, 2, 3, 4, 5]),
        ("very poor|poor|neutral|good|excellent", [1, 2, 3, 4, 5]),
    ],
)
def test_scales(cells, numbers):
    assert list(read_ratings(cells.split("|"), str, False).values()) == numbers


@pytest.mark.parametrize(
    "cells", ["yes|4", "agree|4", "4/5|8/10", "80%|4", "4,125", "3 or 4", "meh"]
)
def test_doubtful_ratings_are_refused(cells):
    with pytest.raises(DialgymError, match=r"^here: "):
        read_ratings(cells.split("|"), lambda _: "here", False)


@pytest.mark.parametrize(
    "text",
    [
        "id,rating\nCall-A,4.5\n007,0\n=c,\n",
        "\ufeffMarch ratings;;\n;;\nID;Dialogue ID;Score\n"
        "1;call-a ;4,5\n\n2;7;0\n3;d;n/a\nMean;;2,25\n",
        "session\tOverall rating (1-5)\trating date\n7.0\t0\tMonday\nCall-A\t4.5\t\n",
    ],
)
def test_the_sheet_replaces_the_ratings_and_an_empty_cell_is_no_zero(tmp_path, text):
    corpus, report = join(tmp_path, text)
    np.testing.assert_equal(corpus.ratings, [4.5, 0, np.nan, np.nan])
    assert not report.problems


def test_a_sheet_that_dialgym_wrote_finds_its_dialogues(tmp_path):
    write_csv(tmp_path / "sheet.csv", [{"id": "=c", "rating": 2}])
    assert join_ratings(CORPUS, tmp_path / "sheet.csv")[0].ratings[2] == 2


def test_raters_in_rows_or_columns(tmp_path):
    wide = pd.DataFrame({"id": [7, "d"], "Ann": [True, False], "Bob": ["no", None]})
    wide.to_excel(tmp_path / "wide.xlsx")
    long, _ = join(tmp_path, "id,rater,rating\nd,Ann,no\n007,ANN,yes\n007,Bob,no\n")
    by_column, _ = join_ratings(CORPUS, tmp_path / "wide.xlsx", rating_column=["ann", "bob"])
    for corpus in (long, by_column):
        assert corpus.dialogue(1).votes == (Vote(1, "Ann"), Vote(0, "Bob"))
        np.testing.assert_equal(corpus.ratings, [np.nan, 0.5, np.nan, 0])
    assert join(tmp_path, "id,rater 1,rater 2\nd,1,4\n")[0].ratings[3] == 2.5


def test_every_row_is_accounted_for(tmp_path):
    corpus, report = join(tmp_path, "id,rater,rating\nd,a,1\nd,a,1\nd,a,4\ne,a,5\n007,a,\n")
    assert corpus.ratings[3] == 2.5
    assert report.problems == (
        "line 5: no dialogue 'e'",
        "line 4: d is rated 4 by 'a', but 1 in line 2",
        "line 3: d is rated 1 by 'a', as in line 2",
    )
    assert (report.votes, report.rated, report.blank) == (2, 1, 1)
    assert all(problem in str(report) for problem in report.problems)


def test_an_id_that_could_be_either_of_two_is_unmatched(tmp_path):
    corpus = Corpus.from_dialogues(Dialogue(name, [Turn(())]) for name in ("07", "007"))
    (tmp_path / "sheet.csv").write_text("id,rating\n7,1\n07,2\n")
    rated, report = join_ratings(corpus, tmp_path / "sheet.csv")
    np.testing.assert_equal(rated.ratings, [2, np.nan])
    assert len(report.unmatched) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,rating\nx,1\n", "none of its 1 rated rows.*'Call-A'"),
        ("id,rating\nd,1\n007,so so\n", "line 3: cannot read 'so so'"),
        ("id,turns\nd,1\n", "--rating-column"),
        ("key,rating\nd,1\n", "--id-column"),
    ],
)
def test_unusable_sheets(tmp_path, text, message):
    with pytest.raises(DialgymError, match=message):
        join(tmp_path, text)
