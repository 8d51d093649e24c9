"""Fit a reward to a corpus's ratings, measure it on held-out dialogues, and report."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from dialgym.arrays import Ints, group_of_rows
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, check_choice, note
from dialgym.experiments.fitting.complaints import add_complaints
from dialgym.experiments.fitting.examples import add_examples, sample_of
from dialgym.experiments.fitting.reward_quality import STEPS_ALONE, Fit, Trial
from dialgym.experiments.fitting.reward_report import (
    add_agreement,
    add_growth,
    add_influences,
    add_quality,
)
from dialgym.experiments.reports.report import Report
from dialgym.experiments.run.seeding import global_generators_seeded, new_model
from dialgym.files import PathLike, new_folder
from dialgym.plugins import CorpusReward
from dialgym.registry import plugin_name, reward_plugin
from dialgym.rewards.calibration import Calibration
from dialgym.rewards.model import GAMMA, RewardModel, check_kind
from dialgym.rewards.offline.bayesian import Bayesian
from dialgym.rewards.offline.preference import Preference
from dialgym.rewards.offline.reader import Reader, features_to_read
from dialgym.rewards.text.choice import AUTO
from dialgym.saved import REWARD_FILE
from dialgym.threads import one_thread

Target = Literal["rating", "success"]

_WHAT_IS_KNOWN = {"rating": "rated", "success": "known to have succeeded or failed"}


class FittedReward(NamedTuple):
    """A reward fitted to all of a corpus's ratings, and the report on it."""

    model: RewardModel
    report: Report

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a folder that `dialgym train --reward` takes, with report.html in it."""
        with new_folder(path, overwrite) as folder:
            self.model.save(folder / REWARD_FILE)
            self.report.write(folder)


@one_thread()
def fit_reward(
    corpus: Corpus,
    reward: str | type[RewardModel] | CorpusReward = "bayesian",
    target: Target | None = None,
    test: Corpus | None = None,
    gamma: float = GAMMA,
    seed: int = 0,
    notes: str = "",
    encoder: PathLike | None = AUTO,
    start_from: PathLike | None = None,
) -> FittedReward:
    """Fit a corpus reward to dialogues, and measure it by cross-validation or on `test`.

    Every reward learns from steps. `bayesian` needs none, and also reads text and a bot's own
    intents. It then pays for steps as ever, and scores dialogues by all that it has read.

    Args:
        target: Learn from the ratings, or from whether each dialogue succeeded. By default it is
            the ratings, unless logs without steps have none and say which succeeded.
        notes: Text to open the report with.
        encoder: As for `Bayesian`.
        start_from: A saved `bayesian` reward, of any slots, to go on from.
    """
    check_kind(corpus, Corpus)
    if target is None:
        # In a simulated corpus, success is the simulator's secret, so it must be asked for.
        by_success = corpus.steps is None and not np.isnan(corpus.successes).all()
        target = "success" if by_success and not corpus.rated.any() else "rating"
    check_choice("target", target, _WHAT_IS_KNOWN)
    plugin = reward_plugin(plugin_name(reward))
    if not isinstance(plugin, CorpusReward):
        raise DialgymError(f"{reward} is an on-line reward: use it with dialgym train")

    def fit_steps(rated: Corpus) -> RewardModel:
        with global_generators_seeded(seed % 2**32):
            return new_model(plugin, gamma, seed, start_from=start_from).fit(rated.visible())

    corpus = rated_by_target(corpus, target, "the corpus")
    if test is None:
        trial = Trial.cross_validation(corpus, seed)
    else:
        trial = Trial.on_test(corpus, rated_by_target(test, target, "the test corpus"), seed)
    fit: Fit = fit_steps
    unstepped = corpus.steps is None and start_from is None
    model = new_model(plugin, gamma, seed) if unstepped else fit_steps(corpus)
    if isinstance(model, Bayesian) and (features := features_to_read(corpus, encoder)):
        fit, scale = (
            lambda rated: Reader.learn(features, rated.visible(), scale).reader,
            model.scale,
        )
        rivals = {} if corpus.steps is None else {STEPS_ALONE: fit_steps}
        trial = replace(trial, unrated=Reader.unrated(features), rivals=rivals)
        model.read(corpus.visible(), features)
    else:
        corpus.require_steps()
    report = _opening(model, corpus, int(corpus.rated.sum()), _WHAT_IS_KNOWN[target], notes)
    measures = ["spearman"] if target == "rating" else []
    if target == "success" or trial.binary:
        measures.append("auc")
    if model.env_reward == "replaced":
        held_out, votes = trial.predict(fit), trial.held_out.votes
        calibration = Calibration.of(held_out[votes.dialogues], votes.values)
        model.calibration = model.calibration or calibration
        add_quality(report, model, fit, trial, calibration(held_out).predicted, measures)
    else:
        report.fields |= dict.fromkeys([*measures, "usable", "predictive"])
        report.verdict(
            f"The {model.name} reward pays each dialogue its own rating, and predicts no other, "
            "so its quality cannot be measured."
        )
    _add_findings(report, model, corpus)
    if model.env_reward == "replaced":
        if corpus.steps is not None:
            add_influences(report, model, corpus)
        report.heading("Would more ratings help?", printed=False)
        add_growth(report, fit, trial, measures[-1])
    return FittedReward(model, report)


@one_thread()
def fit_to_pairs(
    corpus: Corpus, pairs: Ints, gamma: float = GAMMA, seed: int = 0, notes: str = ""
) -> FittedReward:
    """Fit `preference` to pairs [n, 2] of positions, the better first, and measure it."""
    model = Preference(gamma).fit(corpus.visible(), pairs)
    report = _opening(model, corpus, len(pairs), "pairs", notes)
    add_agreement(report, corpus, pairs, gamma, seed)
    add_influences(report, model, corpus)
    add_examples(report, model, corpus)
    return FittedReward(model, report)


def _opening(model: RewardModel, corpus: Corpus, rated: int, what: str, notes: str) -> Report:
    fields = {"reward": model.name, "dialogues": len(corpus), "rated": rated}
    report = Report(f"The {model.name} reward", fields)
    words = f"Fitted {model.name} to {len(corpus):,} dialogues, with {rated:,} {what}."
    if isinstance(model, Bayesian) and model.reader and (text := model.reader.features.text):
        report.fields["encoder"] = text.encoder
        words += f" Their text was read by the encoder {text.encoder}."
    report.text(f"{words}\n{notes}")
    return report


def _add_findings(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """What the dialogues themselves show: what goes with low ratings, and the worst of them."""
    if corpus.turns is not None:
        sample, vectors, shares = sample_of(corpus), None, None
        if isinstance(model, Bayesian) and model.reader:
            text = model.reader.features.text
            vectors = text.vectors if text else None
            shares = model.shares(sample) if report.fields["predictive"] else None
        add_complaints(report, sample, vectors, shares)
    add_examples(report, model, corpus)


def rated_by_target(corpus: Corpus, target: Target, what: str) -> Corpus:
    """The corpus with the target as its ratings."""
    if target == "rating":
        return corpus if corpus.rated.any() else _rated_by_turns(corpus, what)
    if not np.isnan(corpus.successes).all():
        return corpus.with_ratings(corpus.successes, corpus.callers)
    votes = corpus.votes.values
    if not (len(votes) and np.isin(votes, (0, 1)).all()):
        raise DialgymError(
            f"{what} does not say which dialogues succeeded, and has no ratings of yes and no "
            "(1 and 0): use --target rating"
        )
    # Where raters disagree, the majority decides; a tie decides nothing.
    agreed = np.where(corpus.ratings == 0.5, np.nan, corpus.ratings.round())
    return corpus if np.diff(corpus.votes.offsets).max() == 1 else corpus.with_ratings(agreed)


def _rated_by_turns(corpus: Corpus, what: str) -> Corpus:
    """With each dialogue's mean rating of its turns, if any turn has one."""
    if corpus.turns is None or (ratings := corpus.turns.ratings) is None:
        return corpus
    note(
        f"{what} rates only single turns, so each dialogue is given the mean of its turns' ratings"
    )
    given = ~np.isnan(ratings)
    owners = group_of_rows(corpus.turns.offsets)[given]
    counts = np.bincount(owners, minlength=len(corpus))
    totals = np.bincount(owners, ratings[given], len(corpus))
    return corpus.with_ratings(totals / np.where(counts, counts, np.nan))
