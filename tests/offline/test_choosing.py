import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.domain import Hypothesis, parse_acts
from dialgym.rewards import Bayesian, choose, choose_in_rounds
from dialgym.rewards.offline.choosing import most_telling


@given(st.integers(0, 10_000))
def test_picks_are_those_of_a_direct_greedy_search(seed):
    rng = np.random.default_rng(seed)
    design, aims = rng.normal(size=(25, 4)), rng.normal(size=(2, 4))
    variances, expected = rng.uniform(0.1, 2, 4), []

    def doubt(row):
        rows = design[[*expected, row]]
        return np.trace(aims @ np.linalg.inv(np.diag(1 / variances) + rows.T @ rows) @ aims.T)

    for _ in range(8):
        expected.append(min(set(range(25)) - set(expected), key=doubt))
    assert most_telling(design, np.diag(variances), aims.T @ aims, 8).tolist() == expected


def test_rounds_keep_to_the_budget_and_cover_bad_dialogues_too(town):
    asked = []

    def ask(positions):
        asked.extend(positions)
        return np.where(positions % 10, town.ratings[positions], np.nan)  # Some are declined.

    rated = choose_in_rounds(Bayesian(), town, 100, ask)
    assert len(asked) == len(set(asked)) == 100
    assert set(np.flatnonzero(rated.rated)) == {position for position in asked if position % 10}
    assert np.nanmin(rated.ratings) < -5 < 0 < np.nanmax(rated.ratings)


def test_rounds_read_no_rating_that_they_did_not_ask_for(town):
    scrambled = town.with_ratings(town.ratings[::-1])
    first, second = (
        choose_in_rounds(Bayesian(), corpus, 40, town.ratings.__getitem__).rated
        for corpus in (town, scrambled)
    )
    assert (first == second).all()


def test_choosing_seeks_out_the_dialogues_that_settle_the_policy(town):
    finals = town.steps.states[town.steps.state_offsets[1:] - 1]
    chosen = choose_in_rounds(Bayesian(), town, 100, town.ratings.__getitem__)
    # Dialogues closed with several slots unconfirmed are rare, and show what confirming is worth.
    assert (finals[chosen.rated, 1] >= 2).mean() > 2 * (finals[:, 1] >= 2).mean()


def test_no_more_can_be_chosen_than_are_unrated(town):
    with pytest.raises(DialgymError, match="only 0 are unrated"):
        choose(town, 1)


def test_a_sheet_is_filled_in_over_two_rounds_and_read_back(restaurants, cli, tmp_path):
    truth = dict(zip(restaurants.ids, restaurants.ratings.tolist(), strict=True))
    restaurants.with_ratings(np.full(len(restaurants), np.nan)).save(
        logs := tmp_path / "logs.jsonl"
    )

    picks = cli("choose", logs, "--count", 20, "--out", first := tmp_path / "first.csv")["ids"]
    with first.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == picks
    assert all(row["transcript"].startswith("System: ") and not row["rating"] for row in rows)
    with first.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"rating": truth[row["id"]]} for row in rows)

    second = tmp_path / "second.xlsx"
    more = cli("choose", logs, "--ratings", first, "--count", 15, "--out", second)["ids"]
    assert not set(more) & set(picks)
    book = load_workbook(second)
    for name, rating, *_ in book.active.iter_rows(min_row=2):
        assert rating.value == (truth[name.value] if name.value in picks else None)
        rating.value = truth[name.value]
    book.save(second)
    assert cli("fit-reward", logs, "--ratings", second, "--out", tmp_path / "fit")["rated"] == 35


def test_users_text_stays_text_in_a_sheet(cli, refused, tmp_path):
    turn = Turn(parse_acts("request(food)"), (Hypothesis(parse_acts("inform(food=thai)")),))
    dialogues = [Dialogue(f"=1+{n}", [turn] * (1 + n % 3)) for n in range(5)]
    dialogues.append(Dialogue("rated", [turn], votes=[Vote(3, "=cmd\x07")]))
    Corpus.from_dialogues(dialogues).save(logs := tmp_path / "logs.jsonl")
    cli("choose", logs, "--count", 5, "--out", tmp_path / "sheet.xlsx")
    cells = [cell for row in load_workbook(tmp_path / "sheet.xlsx").active for cell in row]
    assert sum(str(cell.value).startswith("=") for cell in cells) == 6
    assert all(cell.data_type != "f" for cell in cells)
    cli("choose", logs, "--count", 5, "--out", tmp_path / "sheet.csv")
    assert (tmp_path / "sheet.csv").read_text().count("'=") == 6
    assert "already exists" in refused("choose", logs, "--out", tmp_path / "sheet.csv")
    assert ".csv or .xlsx" in refused("choose", logs, "--count", 1, "--out", tmp_path / "sheet.txt")


def test_earlier_ratings_are_carried_over_in_the_raters_own_words(town, cli, tmp_path):
    town.take(slice(40)).save(logs := tmp_path / "logs.jsonl")
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text(f"id,rating\n{town.ids[0]},Agree\n{town.ids[1]},strongly disagree\n")
    cli("choose", logs, "--ratings", first, "--count", 1, "--out", second)
    with second.open(newline="") as file:
        assert [row["rating"] for row in csv.DictReader(file)] == ["", "agree", "strongly disagree"]
