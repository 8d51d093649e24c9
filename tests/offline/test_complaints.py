"""What the report says goes with low ratings: what is there, and nothing that is not."""

import csv
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import rankdata

from dialgym import Corpus
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.public import read_betold, read_uss
from dialgym.domain import parse_acts
from dialgym.experiments.fitting.associations import evidence
from dialgym.experiments.fitting.complaints import add_complaints
from dialgym.experiments.fitting.patterns import phrases
from dialgym.experiments.reports.report import Report

WORDS = [f"w{number}" for number in range(150)]


def chats(ratings, lengths, extra=None, callers=None, seed=0):
    """Users who say random words. `extra` maps a dialogue's number to one more message."""
    rng = np.random.default_rng(seed)

    def dialogue(n):
        said = [" ".join(rng.choice(WORDS, 6)) for _ in range(lengths[n])]
        said += [extra[n]] if n in (extra or {}) else []
        turns = [Turn((), system_text="Go on.", user_text=text) for text in said]
        votes = [] if np.isnan(ratings[n]) else [Vote(float(ratings[n]))]
        return Dialogue(f"d{n}", turns, "" if callers is None else str(callers[n]), votes)

    return Corpus.from_dialogues(map(dialogue, range(len(ratings))))


def found(corpus, **reading):
    add_complaints(report := Report(""), corpus, **reading)
    return report.fields["complaints"]


def stars(count, seed=0):
    return np.random.default_rng(seed).integers(1, 6, count).astype(float)


@given(st.lists(st.lists(st.sampled_from("xyz"), max_size=5), min_size=1, max_size=30))
def test_phrases_are_in_just_the_messages_that_hold_them(messages):
    texts = [" ".join(words) for words in messages]
    patterns = {pattern.words: sorted(pattern.turns) for pattern in phrases(texts)}
    for words, turns in patterns.items():
        assert turns == [n for n, text in enumerate(texts) if words in text]
    for word, count in Counter(word for words in messages for word in set(words)).items():
        assert count < 5 or any(word in words for words in patterns)


def test_a_filler_is_a_phrase_only_where_it_is_a_whole_message():
    texts = [f"{n} that {n} not" for n in range(5)] + ["Are you there?"] * 5
    assert {pattern.words for pattern in phrases(texts)} == {"not", "are you there"}


def test_z_is_the_correlation_with_the_ranks_where_every_caller_differs():
    rng = np.random.default_rng(0)
    x, ratings = rng.random((20, 80)) * (rng.random((20, 80)) < 0.3), stars(80)
    z, _ = evidence(csr_array(x), np.ones(80), ratings, np.arange(80))
    expected = [-np.corrcoef(row, rankdata(ratings))[0, 1] * np.sqrt(80) for row in x]
    assert z == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("said", ["That is not what I asked", "这不是我要的", "👎 ??", "यह गलत है"])
def test_a_complaint_is_found_whole_with_its_count_and_its_means(said):
    ratings = stars(200)
    ratings[150:] = np.nan
    complaining = [*np.flatnonzero(ratings <= 2)[:25], 198, 199]
    (row,) = found(chats(ratings, [4] * 200, dict.fromkeys(complaining, said)))
    assert (row["speaker"], row["says"]) == ("user", f"“{said}”")
    assert (row["dialogues"], row["rated"], row["evidence"]) == (27, 25, "clear")
    assert row["rating"] == pytest.approx(np.nanmean(ratings[complaining]))
    assert row["rest"] == pytest.approx(np.nanmean(np.delete(ratings, complaining)))


@pytest.mark.parametrize("longer_is_better", [False, True])
def test_words_are_not_blamed_for_a_dialogues_length(longer_is_better):
    ratings = stars(300)
    lengths = (3 * ratings - 2 if longer_is_better else 16 - 3 * ratings).astype(int)
    assert found(chats(ratings, lengths, dict.fromkeys(range(300), "goodbye"))) == []


def test_a_bot_that_falls_silent_is_found_but_not_one_that_calls_a_tool():
    def logs(acts):
        def dialogue(n):
            middle = Turn((), system_text="Here it is") if n % 4 else Turn(acts)
            turns = [Turn((), system_text="Hello"), middle, Turn((), system_text="Bye")]
            return Dialogue(str(n), turns, votes=[Vote(5 if n % 4 else 1)])

        return Corpus.from_dialogues(map(dialogue, range(60)))

    assert [(row["says"], row["dialogues"]) for row in found(logs(()))] == [("nothing at all", 15)]
    assert found(logs(parse_acts("look_up()"))) == []


def test_the_habits_of_one_harsh_caller_are_no_finding():
    callers = np.arange(300) // 12
    ratings = (stars(25)[callers] + stars(300, 1) / 5).clip(min=2) * (callers > 0)
    habit = dict.fromkeys(range(12), "cheers mate")
    assert [row["says"] for row in found(chats(ratings, [3] * 300, habit))] == ["“cheers mate”"]
    assert found(chats(ratings, [3] * 300, habit, callers)) == []


def test_messages_that_mean_alike_are_found_together_or_hinted_at_by_the_reward():
    def vectors(messages):
        noise = np.random.default_rng(0).normal(size=(len(messages), 30))
        return noise + 30 * np.outer([text.startswith("grr") for text in messages], np.eye(30)[0])

    ratings = stars(200)
    corpus = chats(ratings, [4] * 200, {n: f"grr{n}" for n in np.flatnonzero(ratings <= 2)[:30]})
    assert found(corpus) == []
    (row,) = found(corpus, vectors=vectors)
    assert re.fullmatch(r"“grr\d+” and the like", row["says"])
    assert (row["dialogues"], row["evidence"]) == (30, "clear")

    ratings[:6] = 1, 2, 2, 2, 3, 3
    corpus = chats(ratings, [4] * 200, {n: f"grr{n}" for n in range(6)})
    shares = [np.array([0, 0, 0, 0, -1.0]) if n < 6 else np.zeros(4) for n in range(200)]
    assert found(corpus, vectors=vectors) == []
    (row,) = found(corpus, vectors=vectors, shares=shares)
    assert (row["dialogues"], row["evidence"]) == (6, "a hint")


def test_users_words_stay_text_in_the_page_the_csv_and_the_terminal(tmp_path):
    ratings, said = stars(100), "=1+1 <b>$x^$</b> \x1b]0;title\x07;@sum"
    corpus = chats(ratings, [2] * 100, dict.fromkeys(np.flatnonzero(ratings == 1), said))
    add_complaints(report := Report(""), corpus)
    report.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;$x^$" in page
    assert "<b>" not in page
    assert "<b>$x^$" in str(report)
    assert not {"\x1b", "\x07"} & set(str(report))
    with (tmp_path / "complaints-user.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["says"].startswith("“=1+1 <b>$x^$</b>")


def test_real_complaints_are_found_and_shuffled_ratings_give_next_to_none(public_data):
    films = read_uss(public_data / "rated" / "uss.tar.xz", "ReDial")
    calls = read_betold(public_data / "rated" / "betold.tar.xz")
    assert any("don't" in row["says"] for row in found(films))
    assert "time_asked_unavailable_propose_new" in [row["says"] for row in found(calls)]
    rng = np.random.default_rng(0)
    samples = [c.take(rng.permutation(len(c))[:200]) for c in (films, calls) for _ in range(15)]
    rows = [found(sample.with_ratings(rng.permutation(sample.ratings))) for sample in samples]
    assert sum(map(len, rows)) <= 6  # Of 60 tables, 5% may have a row.
