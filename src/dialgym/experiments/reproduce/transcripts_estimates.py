"""Estimates from a few ratings, held against what all of a corpus's ratings say."""

from collections.abc import Mapping
from dataclasses import replace

import joblib
import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus
from dialgym.experiments.estimation.findings import Findings
from dialgym.experiments.estimation.samples import Groups, drawn_from
from dialgym.experiments.estimation.survey import Survey
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.results import add_table
from dialgym.experiments.statistics import ALPHA, Estimate, mean_interval
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.threads import one_thread

Features = Mapping[str, TranscriptFeatures]

_RATINGS = 100
_WAYS = "at random", "at random, useless model", "by choose"
# What a rating is worth is a ratio of variances, which 500 draws fix only to an eighth.
_MORE_DRAWS = {"DSTC2": 4}
_COMPARED = ("DSTC2", "recogniser"), ("DSTC2", "system"), ("ConvAI2", "bot")


def add_coverage(
    report: Report, corpora: Mapping[str, Corpus], features: Features, draws: range
) -> None:
    cases = {name: (corpus, features[name]) for name, corpus in corpora.items() if name != "BETOLD"}
    calls = corpora["DSTC2"]
    cases["DSTC2, success"] = calls.with_ratings(calls.successes, calls.callers), features["DSTC2"]
    jobs = (
        joblib.delayed(_coverage)(name, *case, way, draws)
        for name, case in cases.items()
        for way in _WAYS
    )
    add_table(
        report,
        "estimates",
        joblib.Parallel()(jobs),
        f"How often the 95% interval from {_RATINGS} ratings holds the mean of all ratings, and "
        "how many random ratings a plain mean would need to be as near it. The useless model "
        "predicts noise.",
        {"covers": ".1%", "worth": ".0f"},
        title="Estimates of the mean",
    )


def add_comparisons(
    report: Report, corpora: Mapping[str, Corpus], features: Features, draws: range
) -> None:
    jobs = (
        joblib.delayed(_comparison)(name, corpora[name], features[name], tag, count, draws)
        for name, tag in _COMPARED
        if name in corpora
        for count in (_RATINGS, 4 * _RATINGS)
    )
    add_table(
        report,
        "comparisons",
        joblib.Parallel()(jobs),
        "Samples are drawn by choose --by. The columns give the share of differences whose "
        "interval holds the difference of all ratings, and the shares of draws in which some "
        "difference is called clear, and in which a clear one has the wrong sign.",
        dict.fromkeys(("covers", "tells", "wrong"), ".1%"),
        title="Comparisons of systems",
    )


@one_thread()
def _coverage(
    name: str, corpus: Corpus, features: TranscriptFeatures, way: str, draws: range
) -> Row:
    survey, groups, ratings = Survey(corpus, features), Groups.of(corpus, None), corpus.ratings
    seeds = [(seed, more) for seed in draws for more in range(_MORE_DRAWS.get(name, 1))]
    found = np.array([_findings(corpus, survey, groups, _RATINGS, way, s).overall for s in seeds])
    means, lows, highs = (found - ratings.mean()).T
    error = mean_interval(means**2)
    # A plain mean of n of the N ratings has the variance s² · (1 / n − 1 / N).
    worth = (1 / (np.maximum(error, 0) / ratings.var(ddof=1) + 1 / len(corpus))).tolist()
    return {
        "corpus": name,
        "drawn": way,
        "draws": len(seeds),
        "covers": float(np.mean((lows <= 0) & (highs >= 0))),
        "worth": Estimate(worth[0], worth[2], worth[1]),
    }


@one_thread()
def _comparison(
    name: str, corpus: Corpus, features: TranscriptFeatures, tag: str, count: int, draws: range
) -> Row:
    survey, groups = Survey(corpus, features), Groups.of(corpus, tag)
    truths = np.bincount(groups.numbers, corpus.ratings) / np.bincount(groups.numbers)
    covers, tells, wrong = [], [], []
    for seed in draws:
        found = _findings(corpus, survey, groups, count, _WAYS[-1], (seed, 0)).differences
        gaps = [truths[pair.better] - truths[pair.worse] for pair in found]
        covers += [
            pair.gap.low <= gap <= pair.gap.high for pair, gap in zip(found, gaps, strict=True)
        ]
        clear = [gap for pair, gap in zip(found, gaps, strict=True) if pair.p < ALPHA]
        tells.append(bool(clear))
        wrong.append(min(clear, default=0) < 0)
    shares = {"covers": covers, "tells": tells, "wrong": wrong}
    row = {"corpus": name, "by": tag, "groups": len(truths), "ratings": count}
    return row | {column: float(np.mean(values)) for column, values in shares.items()}


def _findings(
    corpus: Corpus, survey: Survey, groups: Groups, count: int, way: str, seed: tuple[int, int]
) -> Findings:
    """What `estimate` finds when only a drawn few of the ratings are known."""
    rng, size = np.random.default_rng(seed), len(corpus)
    chances: Floats = np.full(size, np.nan)
    if way == _WAYS[-1]:
        picks, drawn, _ = survey.draw(corpus.keep_ratings([]), count, groups.numbers, rng)
        chances[picks] = drawn
    else:
        picks = rng.choice(size, count, replace=False)
    known = corpus.keep_ratings(picks)
    known = replace(known, votes=replace(known.votes, chances=chances[known.votes.dialogues]))
    predicted = rng.normal(size=size) if way == _WAYS[1] else survey.forecast(known).predicted
    return Findings(known, groups, drawn_from(known, groups.numbers), predicted)
