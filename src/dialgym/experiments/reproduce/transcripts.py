"""Rewards from text and intents, on public rated corpora that the prior leaves out."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
import numpy as np
from tqdm import tqdm

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.corpus.public import read_betold
from dialgym.experiments.fitting.baselines import by_words
from dialgym.experiments.fitting.measures import spearman
from dialgym.experiments.fitting.prior_fitting import public_corpora
from dialgym.experiments.fitting.reward_quality import Trial, shuffled
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.plots import band, legend, log_axis
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.results import add_table
from dialgym.experiments.reproduce.transcripts_estimates import add_comparisons, add_coverage
from dialgym.experiments.statistics import mean_interval, paired
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.rewards.offline.reader import Reader
from dialgym.rewards.text.choice import AUTO
from dialgym.rewards.text.prior import TextPrior
from dialgym.threads import one_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = 20

_BUDGETS, _FEW = (25, 100, 400), 100
_DRAWS_A_SEED = 25
_OURS, _RIVAL, _SHUFFLED = "bayesian", "TF-IDF", "shuffled"
_PRIOR, _WITH_TURNS = ("prior alone", 0), ("with ratings of turns", _FEW)
_NO_PRIOR = "without the prior", _FEW

#: Spearman correlations [seeds], by method and number of ratings.
Curves = dict[tuple[str, int], Floats]


@one_thread()
def reproduce(
    runner: Runner, seeds: range, data: Path = Path("../shared/data"), small: bool = False
) -> Report:
    """Each seed draws the ratings to learn from, and 25 samples to estimate from."""
    corpora = {name: corpus.take(corpus.rated) for name, corpus in public_corpora(data).items()}
    if small:
        corpora = {"DSTC2": corpora["DSTC2"].take(slice(None, None, 3))}
        seeds = seeds[:2]
    report = Report("Rewards from transcripts")
    shown = tqdm(corpora.items(), "Learning from few ratings", leave=False, disable=None)
    _add_learning(report, {name: _curves(corpus, seeds) for name, corpus in shown})

    corpora["BETOLD"] = read_betold(data / "rated")
    features = {name: TranscriptFeatures.of(c, AUTO).remembering() for name, c in corpora.items()}
    add_table(
        report,
        "all_ratings",
        [_with_all_ratings(name, corpora[name], features[name], seeds[0]) for name in corpora],
        "Five folds that share no caller, as in the report of fit-reward. The measure is the "
        "Spearman correlation, or for BETOLD the AUC. DSTC2 has acts and text, and BETOLD intents.",
        title="With all the ratings",
    )
    draws = range(seeds.start * _DRAWS_A_SEED, seeds.stop * _DRAWS_A_SEED)
    with joblib.parallel_config(n_jobs=1 if small else runner.workers or -1):
        add_coverage(report, corpora, features, draws)
        add_comparisons(report, corpora, features, draws[: len(draws) * 2 // 5])
    return report


def _curves(corpus: Corpus, seeds: range) -> Curves:
    """From text alone. Every method has the same ratings, and is judged on the same others."""
    turns = corpus.require_turns().text_alone()
    with_turns, corpus = (replace(corpus, turns=t) for t in (turns, replace(turns, ratings=None)))
    features = TranscriptFeatures.of(corpus, AUTO).remembering()
    bare = TranscriptFeatures.of(corpus, AUTO, TextPrior({}, {}, {})).remembering()
    found: dict[tuple[str, int], list[float]] = {}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        order: Ints = rng.permutation(len(corpus))
        judged = corpus.take(order[max(_BUDGETS) :])

        readers = {_PRIOR: Reader.unrated(features)}
        readers[_WITH_TURNS] = Reader.learn(features, with_turns.take(order[:_FEW])).reader
        predictions = {
            _NO_PRIOR: Reader.learn(bare, corpus.take(order[:_FEW])).reader.predict(judged)
        }
        for budget in _BUDGETS:
            rated = corpus.take(order[:budget])
            readers[_OURS, budget] = Reader.learn(features, rated).reader
            readers[_SHUFFLED, budget] = Reader.learn(features, shuffled(rated, rng)).reader
            predictions[_RIVAL, budget] = by_words(rated, judged)
        pooled = features.pooled(judged, np.arange(len(judged)))
        predictions |= {key: reader.predictions(pooled) for key, reader in readers.items()}
        for key, predicted in predictions.items():
            rho = spearman(predicted, judged.ratings, np.ones((1, len(judged))))
            found.setdefault(key, []).append(rho.item())
    return {key: np.array(values) for key, values in found.items()}


def _add_learning(report: Report, curves: dict[str, Curves]) -> None:
    keys = next(iter(curves.values()))
    mean = {key: np.mean([own[key] for own in curves.values()], axis=0) for key in keys}
    columns = {
        "bayesian": (_OURS, _FEW),
        "tf_idf": (_RIVAL, _FEW),
        "tf_idf_400": (_RIVAL, 400),
        "prior": _PRIOR,
        "no_prior": _NO_PRIOR,
        "shuffled": (_SHUFFLED, _FEW),
        "turns": _WITH_TURNS,
    }
    rows: list[Row] = [
        {"corpus": name}
        | {column: mean_interval(own[key]) for column, key in columns.items()}
        | {"lead": paired(own[_OURS, _FEW], own[_RIVAL, 400])}
        for name, own in (curves | {"mean": mean}).items()
    ]
    behind = [
        name for name, own in curves.items() if paired(own[_OURS, _FEW], own[_RIVAL, 400]).mean < 0
    ]
    ours, rival, prior = (mean[key].mean() for key in ((_OURS, _FEW), (_RIVAL, _FEW), _PRIOR))
    report.verdict(
        f"From {_FEW} ratings, bayesian has a mean Spearman correlation of {ours:.2f} with "
        f"held-out ratings, against {rival:.2f} for TF-IDF and {prior:.2f} for its prior alone. "
        f"TF-IDF with four times the ratings is ahead on {', '.join(behind) or 'no corpus'}."
    )
    add_table(
        report,
        "few_ratings",
        rows,
        f"The Spearman correlation with held-out ratings, from the text and {_FEW} random ratings. "
        "The prior reads no rating, and shuffled has them dealt to the wrong dialogues. The lead "
        "is that of bayesian over TF-IDF with 400. Brackets hold 95% intervals over the draws.",
        dict.fromkeys([*columns, "lead"], "z.2f"),
        title=f"From {_FEW} ratings",
        headings={
            key: name + f" with {count}" * (count > _FEW) for key, (name, count) in columns.items()
        },
    )
    report.data(
        "curves",
        (
            {"corpus": name, "method": method, "ratings": budget, "spearman": mean_interval(rhos)}
            for name, own in (curves | {"mean": mean}).items()
            for (method, budget), rhos in own.items()
        ),
    )

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for method in _OURS, _RIVAL, _SHUFFLED:
            runs = np.column_stack([mean[method, budget] for budget in _BUDGETS])
            band(axes, _BUDGETS, runs, label=method, marker="o")
        axes.axhline(prior, color="grey", linestyle=":", label=_PRIOR[0])
        log_axis(axes, _BUDGETS)
        axes.set(xlabel="ratings", ylabel="Spearman correlation")
        lines, names = axes.get_legend_handles_labels()
        legend(figure, dict(zip(names, lines, strict=True)))

    caption = "The mean over the corpora, with its 95% interval over the draws."
    report.figure("few_ratings", draw, caption, title="Quality against the number of ratings")


def _with_all_ratings(name: str, corpus: Corpus, features: TranscriptFeatures, seed: int) -> Row:
    trial = Trial.cross_validation(corpus, seed)
    measure = "auc" if trial.binary else "spearman"
    own, baselines = trial.predict(lambda c: Reader.learn(features, c).reader), trial.baselines()
    qualities = {rival: trial.quality(found, measure) for rival, found in baselines.items()}
    best = max(qualities, key=lambda rival: qualities[rival].mean)
    return {
        "corpus": name,
        "bayesian": trial.quality(own, measure),
        "best baseline": best,
        "its quality": qualities[best].mean,
        "lead": trial.quality(own, measure, minus=baselines[best]),
    }
