"""What `fit-reward` tells: how good a fitted reward is, and what it pays for."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.experiments.fitting.baselines import ACT_COUNTS, TF_IDF, TURN_COUNT
from dialgym.experiments.fitting.examples import is_yes_or_no, sample_of
from dialgym.experiments.fitting.folds import FOLDS
from dialgym.experiments.fitting.reward_quality import STEPS_ALONE, Fit, Trial, pair_agreement
from dialgym.experiments.fitting.verdicts import (
    MEASURE_NAMES,
    judge_agreement,
    judge_reward,
    scale_of,
)
from dialgym.experiments.reports.plots import COLOURS, band, forest, log_axis, percent
from dialgym.experiments.reports.report import Report, listed
from dialgym.experiments.reports.tables import Row, flatten
from dialgym.experiments.statistics import Estimate, mean_interval, paired
from dialgym.rewards.inference.ratings import MOST_LEVELS
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.linear import Influence, LinearReward
from dialgym.rewards.offline.paradise import Paradise

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INFLUENCES = 10
_RIVALS = {
    TURN_COUNT: "goes by length alone",
    ACT_COUNTS: "is a regression on how often each kind of act occurs",
    TF_IDF: "is a regression on the words",
    STEPS_ALONE: "is the part of this reward that pays a policy in training",
    "shuffled": "is the same model with its ratings dealt to the wrong dialogues",
    "unrated": "reads no rating",
}
_HEADINGS = {"model": "method", "spearman": "correlation", "auc": "AUC"}


def add_quality(
    report: Report,
    model: RewardModel,
    fit: Fit,
    trial: Trial,
    predictions: Floats,
    measures: list[str],
) -> None:
    """The verdict, held-out quality beside the baselines and controls, and every prediction."""
    # Ratings of yes and no are judged by the AUC: if one is rare, it caps Spearman's correlation.
    controls, deciding = trial.controls(fit, model.gamma), measures[-1]

    def rows_for(others: dict[str, Floats]) -> list[Row]:
        return [
            {"model": name}
            | {measure: trial.quality(found, measure) for measure in measures}
            | {"lead": trial.quality(predictions, deciding, minus=found)}
            for name, found in others.items()
        ]

    own = {measure: trial.quality(predictions, measure) for measure in measures}
    baselines, beneath = rows_for(trial.baselines()), rows_for(controls)
    report.fields |= flatten(own) | {"method": trial.method}
    report.fields |= {"baselines": [*map(flatten, baselines)], "controls": [*map(flatten, beneath)]}
    judge_reward(report, deciding, own[deciding], baselines, beneath, model.layout is not None)
    report.heading("How well it predicts ratings", printed=False)
    report.table(
        "quality",
        [{"model": model.name} | own, *baselines],
        f"Each method predicts ratings that it was not fitted to ({trial.method}). "
        f"The {MEASURE_NAMES[deciding]} is {scale_of(deciding)}. The lead is how far {model.name} "
        f"is ahead of the row, and brackets hold 95% intervals. {_explained(baselines + beneath)}",
        controls=beneath,
        title="The reward beside simpler methods",
        headings=_HEADINGS | dict.fromkeys(measures[:-1]),
    )
    given = trial.held_out.ratings
    ids = map(str, trial.held_out.ids)
    columns = zip(ids, given.tolist(), predictions.tolist(), strict=True)
    report.data("predictions", ({"id": i, "given": g, "predicted": p} for i, g, p in columns))
    report.figure(
        "predictions",
        partial(_draw_predictions, given, predictions, is_yes_or_no(trial.held_out)),
        "Each dot is a dialogue that the reward was not fitted to. With a good reward, the dots "
        "rise from left to right.",
        title="Predicted and given ratings",
    )


def _explained(rivals: list[Row]) -> str:
    names = [row["model"] for row in rivals if row["model"] in _RIVALS]
    return f"Of the other rows, {listed([f'“{name}” {_RIVALS[name]}' for name in names])}."


def add_agreement(report: Report, corpus: Corpus, pairs: Ints, gamma: float, seed: int) -> None:
    """The verdict, and how often `preference` and its rivals agree with held-out pairs."""
    found = pair_agreement(corpus, pairs, gamma, seed)
    shares = {name: mean_interval(agreed).as_share() for name, agreed in found.items()}
    own, baseline, *controls = ({"model": n, "agreement": share} for n, share in shares.items())
    report.fields |= flatten({"agreement": own["agreement"]})
    report.fields |= {"baselines": [flatten(baseline)], "controls": [*map(flatten, controls)]}
    judge_agreement(report, shares["preference"])
    report.heading("How well it orders pairs", printed=False)
    report.table(
        "quality",
        [own, baseline],
        f"Each method orders pairs that it was not fitted to ({FOLDS} folds). Chance gives 50%, "
        f"and brackets hold 95% intervals. {_explained([baseline, *controls])}",
        {"agreement": ".0%"},
        controls=controls,
        title="The reward beside simpler methods",
        headings=_HEADINGS | {"agreement": "in the right order"},
    )


def add_influences(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """The terms that move the reward most."""
    caption = (
        "Each dot shows how the predicted rating changes when a dialogue has more of that thing "
        "(by one standard deviation), and all else stays the same. Its line is the 95% interval: "
        "where that crosses 0, the ratings leave the direction in doubt."
    )
    if not isinstance(model, LinearReward):
        sample = sample_of(corpus)
        predictions = model.predict(sample)
        if not np.ptp(predictions):
            return
        caption += f" It is read from a linear fit to the predictions of {model.name}."
        model = Paradise().fit(sample.with_ratings(predictions))
    influences = model.influences()
    report.heading("What raises and lowers the reward in training", printed=False)
    draw = partial(_draw_influences, influences[:_INFLUENCES])
    report.figure("influences", draw, caption, title="The things that matter most")
    report.data("influences", (influence._asdict() for influence in influences))


def add_growth(report: Report, fit: Fit, trial: Trial, measure: str, choosing: int = 0) -> None:
    """Quality against the number of ratings: random ones and, in `choosing` repeats, chosen."""
    repeats = choosing or max(1, 3 // len(trial.splits))
    curves = {"random picks": trial.growth(fit, measure, repeats, chosen=False)}
    if choosing:
        curves["chosen picks"] = trial.growth(fit, measure, repeats, chosen=True)
    rows = []
    for budget, random in curves["random picks"].items():
        row = {"ratings": budget} | {
            name: mean_interval(curve[budget]) for name, curve in curves.items()
        }
        gain = {"gain": paired(curves["chosen picks"][budget], random)} if choosing else {}
        rows.append(row | gain)
    report.fields["growth"] = [flatten(row) for row in rows]
    caption = (
        f"The {MEASURE_NAMES[measure]} on held-out dialogues, when the fit may use only so many "
        "of the ratings."
    )
    if len(rows) > 1:
        advice = " If the line still rises at its right end, more ratings are likely to help."
        draw = partial(_draw_growth, curves, measure)
        report.figure("growth", draw, caption + advice, title="Quality by the number of ratings")
    if rows:
        title, folded = "The quality at each number of ratings", not choosing and len(rows) > 1
        report.table("growth", rows, caption, printed=bool(choosing), title=title, folded=folded)
    else:
        report.text("The ratings are too few to try fewer.", printed=False)


def _draw_predictions(given: Floats, predictions: Floats, chances: bool, figure: "Figure") -> None:
    axes, levels = figure.subplots(), np.unique(given)
    dots: dict[str, Any] = {"s": 7, "alpha": min(0.7, 0.1 + 200 / len(given)), "linewidths": 0}
    dots["rasterized"] = True  # Thousands of shapes would make the page heavy.
    if len(levels) > MOST_LEVELS:
        axes.scatter(given, predictions, **dots)
        trend = np.polynomial.Polynomial.fit(given, predictions, 1)
        axes.plot(levels, trend(levels), color=COLOURS[1], label="trend")
    else:
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(given)) * np.diff(levels).min()
        axes.scatter(given + jitter, predictions, **dots)
        medians = [np.median(predictions[given == level]) for level in levels]
        axes.plot(levels, medians, "o-", color=COLOURS[1], label="median")
        axes.set_xticks(levels)
    axes.set(xlabel="given rating", ylabel="predicted rating")
    if chances:
        axes.set_xticks([0, 1], ["no", "yes"])
        axes.set_ylabel("predicted chance of a yes")
        percent(axes.yaxis)
    axes.legend()


def _draw_influences(influences: list[Influence], figure: "Figure") -> None:
    estimates = {}
    for name, _, swing, deviation in sorted(influences, key=lambda found: -found.swing):
        estimates[name] = Estimate.around(swing, deviation)
    axes = figure.subplots()
    axes.axvline(0, color=COLOURS[-1], linewidth=1)
    forest(axes, estimates)
    # The arrows are centred, so they part at 0 only if the axis reaches as far to each side.
    reach = np.abs(axes.get_xlim()).max()
    axes.set_xlim(-reach, reach)
    axes.set_xlabel("← lowers the rating | raises the rating →")


def _draw_growth(curves: dict[str, dict[int, Floats]], measure: str, figure: "Figure") -> None:
    axes = figure.subplots()
    for name, curve in curves.items():
        band(axes, list(curve), np.column_stack(list(curve.values())), label=name, marker="o")
        log_axis(axes, list(curve))
    axes.set(xlabel="ratings", ylabel=MEASURE_NAMES[measure])
    axes.legend(loc="lower right")
