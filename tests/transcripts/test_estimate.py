import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.experiments.estimation.samples import Groups, check_looks_random, drawn_from
from dialgym.experiments.estimation.survey import Survey, represented
from dialgym.rewards.features.transcripts import TranscriptFeatures


def fill_in(sheet, lines, column="rating", most=None):
    truth = {line["id"]: line[column] for line in lines}
    with sheet.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:most]:
        row["rating"] = row["rating"] or truth[row["id"]]
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def unrated(chats, tmp_path, cli):
    """A corpus file with no ratings, and the lines with the truth."""
    lines = chats(600)
    bare = ({key: line[key] for key in ("id", "bot", "messages")} for line in lines)
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, bare)))
    cli("import", "messages", tmp_path / "chats.jsonl", "--out", tmp_path / "corpus.jsonl")
    return tmp_path / "corpus.jsonl", lines


@pytest.fixture(scope="module")
def survey(shop):
    return Survey(shop, TranscriptFeatures.of(shop, "auto").remembering())


def test_a_drawn_sheet_tells_which_version_is_better(unrated, tmp_path, cli):
    (corpus, lines), sheet = unrated, tmp_path / "sheet.csv"
    cli("choose", corpus, "--for", "estimate", "--by", "bot", "--count", 60, "--out", sheet)
    fill_in(sheet, lines)
    found = cli("estimate", corpus, "--ratings", sheet, "--by", "Bot", "--out", tmp_path / "report")
    assert found["verdict"].startswith("Bot B is better than Bot A")
    assert (found["sample"], found["differences"][0]["clear"]) == ("recorded", True)
    for row in found["rows"]:
        truth = np.mean([line["rating"] for line in lines if line["bot"] == row["group"]])
        assert row["low"] < truth < row["high"] < row["low"] + 0.8
        assert row["rated"] == 30
    assert found["verdict"] in (tmp_path / "report" / "report.html").read_text()


def test_half_a_sheet_of_yes_and_no_gives_a_success_rate(unrated, tmp_path, cli):
    (corpus, lines), sheet = unrated, tmp_path / "sheet.csv"
    cli("choose", corpus, "--for", "estimate", "--count", 200, "--out", sheet)
    fill_in(sheet, lines, "success", most=60)
    found = cli("estimate", corpus, "--ratings", sheet, "--target", "success")
    ((group, row),) = ((row["group"], row) for row in found["rows"])
    assert (group, row["rated"], found["sheet"]["unanswered"]) == ("all", 60, 140)
    assert row["low"] < np.mean([line["success"] for line in lines]) < row["high"] < 1


def test_picks_for_a_reward_are_no_sample_until_one_is_drawn_beside_them(
    unrated, tmp_path, cli, refused
):
    (corpus, lines), first, second = unrated, tmp_path / "first.csv", tmp_path / "second.csv"
    assert "none of the dialogues is rated" in refused("estimate", corpus)
    cli("choose", corpus, "--count", 30, "--out", first)
    fill_in(first, lines)
    assert "no random sample" in refused("estimate", corpus, "--ratings", first, "--assume-random")
    cli("choose", corpus, "--ratings", first, "--for", "estimate", "--count", 40, "--out", second)
    fill_in(second, lines)
    assert cli("estimate", corpus, "--ratings", second)["rows"][0]["rated"] == 70
    with corpus.open("a") as file:
        file.write(
            corpus.read_text().replace('"id":"c', '"id":"d')
            + corpus.read_text().replace('"id":"c', '"id":"e')
        )
    assert "but the corpus has 1,800" in refused("estimate", corpus, "--ratings", second)


def test_volunteered_ratings_are_refused_and_unrecorded_ones_carry_their_condition(shop):
    rng = np.random.default_rng(0)
    angry = shop.keep_ratings(rng.random(600) < np.where(shop.ratings < 3, 0.4, 0.08))
    with pytest.raises(DialgymError, match="clearly differ from the other"):
        dialgym.estimate(angry)
    assert dialgym.estimate(angry, assume_random=True).fields["sample"] == "assumed"
    fair = dialgym.estimate(shop.keep_ratings(rng.permutation(600)[:100]))
    assert "only if the rated dialogues are a random sample" in fair.fields["verdict"]


def test_random_samples_are_seldom_refused_even_at_a_rate_for_each_group(shop, survey):
    rng, groups, refusals = np.random.default_rng(0), Groups.of(shop, "bot").numbers, 0
    for _ in range(400):
        some = shop.keep_ratings(rng.random(600) < np.where(groups, 0.05, 0.3))
        try:
            check_looks_random(drawn_from(some, groups), survey.places, groups)
        except DialgymError:
            refusals += 1
    assert refusals <= 3


def test_rounds_of_draws_and_picks_count_every_dialogue_once_on_average(shop):
    corpus, rng = shop.take(slice(40)), np.random.default_rng(0)
    survey, groups, counts = Survey(corpus, None), (np.arange(40) < 8) * 1, []
    for _ in range(1500):
        chances = np.where(np.arange(40) % 10 == 0, 0, np.nan)  # Four are picked by hand.
        for count in 4, 8:
            known = corpus.with_ratings(corpus.ratings + 0 * chances, chances=chances)
            picks, drawn, votes = survey.draw(known, count, groups, rng)
            chances[votes.dialogues], chances[picks] = votes.chances, drawn
        counts.append(
            represented(corpus.with_ratings(corpus.ratings + 0 * chances, chances=chances))
        )
    assert np.mean(counts, axis=0) == pytest.approx(1, abs=0.2)


def test_two_equal_draws_count_alike_however_many_were_picked_by_hand(shop):
    survey, rng, chances = Survey(shop, None), np.random.default_rng(0), np.full(600, np.nan)
    chances[:200] = 0
    for _ in range(2):
        known = shop.with_ratings(shop.ratings + 0 * chances, chances=chances)
        picks, drawn, votes = survey.draw(known, 20, np.zeros(600, int), rng)
        chances[votes.dialogues], chances[picks] = votes.chances, drawn
    assert (chances[:200] == 1).all()
    assert chances[chances < 1] == pytest.approx(40 / 400)


def test_an_unclear_gap_says_how_many_more_ratings_would_tell(chats):
    corpus = Corpus.from_messages(chats(6000, rates=(("A", 0.6), ("B", 0.66))))
    order = np.random.default_rng(1).permutation(6000)
    found = dialgym.estimate(corpus.keep_ratings(order[:40]), by="bot").fields
    assert f"about {found['more_ratings']:,} more ratings" in found["verdict"]
    assert not found["differences"][0]["clear"]


def test_the_suggested_draw_gives_the_two_rivals_all_the_ratings_that_they_need(
    chats, tmp_path, monkeypatch, cli
):
    monkeypatch.chdir(tmp_path)
    corpus = Corpus.from_messages(chats(3000, rates=(("A", 0.6), ("B", 0.6), ("C", 0.1))))
    corpus.keep_ratings(slice(60)).save("logs.jsonl")
    found = cli("estimate", "logs.jsonl", "--by", "bot", "--encoder", "none")
    drawn = np.isin(corpus.ids, cli(*found["next"].split()[1:])["ids"])
    rivals = np.count_nonzero(corpus.tags["bot"][drawn] != "C")
    assert rivals == pytest.approx(40 + found["more_ratings"], abs=2)


def test_a_list_of_chats_will_do_and_a_tiny_p_is_not_shown_as_zero(chats):
    assert str(dialgym.estimate(chats(300), by="bot")).endswith(" <0.001")


def test_the_prediction_narrows_the_interval_and_shuffled_ratings_get_no_help(shop):
    rng = np.random.default_rng(0)
    picks = rng.permutation(600)[:60]

    def width(corpus):
        (row,) = dialgym.estimate(corpus.keep_ratings(picks)).fields["rows"]
        return (row["high"] - row["low"]) / (4 * corpus.ratings[picks].std() / 60**0.5)

    assert width(shop) < 0.7
    assert width(shop.with_ratings(rng.permutation(shop.ratings))) > 0.9


def test_odd_groups_and_ratings_get_plain_answers(shop):
    with pytest.raises(DialgymError, match="no tag 'model': its tags are bot"):
        dialgym.estimate(shop, by="model")
    with pytest.raises(DialgymError, match="600 values, over the limit"):
        dialgym.estimate(replace(shop, tags={"id": shop.ids}), by="id")
    with pytest.raises(DialgymError, match="every rating is 5"):
        dialgym.estimate(shop.with_ratings(np.full(600, 5.0)))
    only_a = shop.keep_ratings(shop.tags["bot"] == "A")
    found = dialgym.estimate(only_a, by="bot").fields
    assert "Too few callers' dialogues are rated to judge bot B" in found["verdict"]
    with pytest.raises(DialgymError, match="clearly differ"):
        dialgym.estimate(only_a)


def test_the_reproduction_runs_and_its_estimates_cover(public_data, tmp_path, cli):
    found = cli(
        "reproduce", "transcripts", "--small", "--data", public_data, "--out", tmp_path / "r"
    )
    (calls, _) = found["few_ratings"]
    assert calls["bayesian"] > calls["tf_idf_400"] > calls["shuffled"]
    assert np.mean([row["covers"] for row in found["estimates"]]) > 0.93
