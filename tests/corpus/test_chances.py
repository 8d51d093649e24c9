"""The chance with which each rated dialogue was drawn, through sheets and rounds."""

import numpy as np
import pandas as pd
import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn
from dialgym.corpus.ratings import join_ratings
from dialgym.experiments.fitting.rating_sheet import write_rating_sheet

CORPUS = Corpus.from_dialogues(Dialogue(name, [Turn((), user_text=name)]) for name in "abcdef")


def fill_in(path, ratings):
    sheet = pd.read_csv(path) if path.suffix == ".csv" else pd.read_excel(path)
    sheet.loc[: len(ratings) - 1, "rating"] = ratings
    (sheet.to_csv if path.suffix == ".csv" else sheet.to_excel)(path, index=False)


def joined(tmp_path, text):
    (tmp_path / "sheet.csv").write_text(text)
    return join_ratings(CORPUS, tmp_path / "sheet.csv")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_chances_survive_rounds(tmp_path, suffix):
    logged = CORPUS.with_ratings([np.nan] * 5 + [2])
    write_rating_sheet(logged, [0, 1, 2], first := tmp_path / f"1.{suffix}", chances=[0.5, 1e-7, 1])
    fill_in(first, [5, 4, np.nan])
    rated, report = join_ratings(CORPUS, first)
    assert report.fields()["unanswered"] == 1
    assert "left blank: 1" in str(report)

    write_rating_sheet(rated, [3, 4], second := tmp_path / f"2.{suffix}")
    fill_in(second, [3, np.nan])
    rated, report = join_ratings(CORPUS, second)
    assert rated.votes.values.tolist() == [5, 4, 3, 2]
    np.testing.assert_equal(rated.votes.chances, [0.5, 1e-7, 0, np.nan])
    assert report.unanswered == 0


def test_chances_as_spreadsheets_write_them(tmp_path):
    cells = ["0,125", "1,25E-05", "12,5 %", "Not random", "0", "1,000"]
    rows = "".join(f"{name};3;{cell}\n" for name, cell in zip("abcdef", cells, strict=True))
    rated, _ = joined(tmp_path, "id;rating;Chance\n" + rows)
    assert rated.votes.chances.tolist() == [0.125, 1.25e-5, 0.125, 0, 0, 1]


def test_a_dialogue_that_another_rater_answered_is_not_unanswered(tmp_path):
    _, report = joined(tmp_path, "id,rating,rater,chance\na,,ann,0.1\na,4,bob,0.1\nb,,ann,0.1\n")
    assert (report.blank, report.unanswered) == (2, 1)


def test_a_sheet_without_chances_records_none(tmp_path):
    rated, _ = joined(tmp_path, "id,rating,rater,transcript\na,4,,User: a\n")
    np.testing.assert_equal(rated.votes.chances, [np.nan])


@pytest.mark.parametrize(
    ("cell", "cause"), [("0.00", "rounded"), ("0%", "rounded"), ("12", "lies"), ("high", "lies")]
)
def test_a_spoilt_chance_is_named(tmp_path, cell, cause):
    with pytest.raises(DialgymError, match=f"line 3: .*chance .*{cause}"):
        joined(tmp_path, f"id,rating,chance\na,4,0.5\nb,4,{cell}\n")
