"""What `fit-reward` tells: how good a fitted reward is, and what it pays for."""

from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import UNMAPPED, Corpus
from dialgym.experiments.fitting.folds import FOLDS
from dialgym.experiments.fitting.reward_quality import Fit, Trial, pair_agreement, sample_rated
from dialgym.experiments.fitting.verdicts import MEASURE_NAMES, judge_agreement, judge_reward
from dialgym.experiments.reports.plots import COLOURS, band, forest, log_axis
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row, flatten
from dialgym.experiments.statistics import Estimate, mean_interval, paired
from dialgym.rewards.inference.ratings import MOST_LEVELS
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.linear import Influence, LinearReward
from dialgym.rewards.offline.paradise import Paradise

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INFLUENCES, _EXAMPLES, _LONGEST_LINE = 14, 3, 300
_CONTROLS = (
    "Of the controls, shuffled is the same model with ratings dealt to the wrong dialogues, and "
    "unrated reads no rating."
)


def add_quality(
    report: Report, model: RewardModel, fit: Fit, trial: Trial, measures: list[str]
) -> None:
    """The verdict, held-out quality beside the baselines and controls, and every prediction."""
    predictions, controls = trial.predict(fit), trial.controls(fit, model.gamma)

    def rows_for(others: dict[str, Floats]) -> list[Row]:
        return [
            {"model": name}
            | {measure: trial.quality(found, measure) for measure in measures}
            | {"lead": trial.quality(predictions, measures[0], minus=found)}
            for name, found in others.items()
        ]

    own = {measure: trial.quality(predictions, measure) for measure in measures}
    baselines, beneath = rows_for(trial.baselines()), rows_for(controls)
    report.fields |= flatten(own) | {"method": trial.method}
    report.fields |= {"baselines": [*map(flatten, baselines)], "controls": [*map(flatten, beneath)]}
    # Ratings of yes and no are judged by the AUC: if one is rare, it caps Spearman's correlation.
    judge_reward(report, measures[-1], own[measures[-1]], {r["model"]: r["lead"] for r in beneath})
    caption = (
        f"Held out: {trial.method}. The 95% intervals resample callers, where they are known; "
        f"the lead is that of {model.name} over the row. {_CONTROLS}"
    )
    report.heading("Quality on held-out dialogues", printed=False)
    report.table("quality", [{"model": model.name} | own, *baselines], caption, controls=beneath)
    given = trial.held_out.ratings
    ids = map(str, trial.held_out.ids)
    columns = zip(ids, given.tolist(), predictions.tolist(), strict=True)
    report.data("predictions", ({"id": i, "given": g, "predicted": p} for i, g, p in columns))
    caption = (
        "Predicted against given ratings. A prediction is a sum, so it may pass the scale's ends."
    )
    report.figure("predictions", partial(_draw_predictions, given, predictions), caption)


def add_agreement(report: Report, corpus: Corpus, pairs: Ints, gamma: float, seed: int) -> None:
    """The verdict, and how often `preference` and its rivals agree with held-out pairs."""
    found = pair_agreement(corpus, pairs, gamma, seed)
    shares = {name: mean_interval(agreed).as_share() for name, agreed in found.items()}
    own, baseline, *controls = ({"model": n, "agreement": share} for n, share in shares.items())
    report.fields |= flatten({"agreement": own["agreement"]})
    report.fields |= {"baselines": [flatten(baseline)], "controls": [*map(flatten, controls)]}
    judge_agreement(report, shares["preference"])
    caption = f"The share of pairs put in the right order, in {FOLDS} folds. {_CONTROLS}"
    report.heading("Quality on held-out pairs", printed=False)
    report.table("quality", [own, baseline], caption, controls=controls)


def add_influences(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """The terms that move the reward most."""
    caption = (
        "The change in predicted rating when a term grows by its usual spread, all else equal."
    )
    if not isinstance(model, LinearReward):
        sample = _sample(corpus)
        predictions = model.predict(sample)
        if not np.ptp(predictions):
            return
        caption += f" It is read from a linear fit to the predictions of {model.name}."
        model = Paradise().fit(sample.with_ratings(predictions))
    influences = model.influences()
    report.heading("What raises and lowers the reward", printed=False)
    draw = partial(_draw_influences, influences[:_INFLUENCES])
    report.figure("influences", draw, caption + " Lines are 95% credible intervals.", (7.5, 4))
    report.data("influences", (influence._asdict() for influence in influences))


def add_examples(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """The best and worst dialogues, with each turn's reward."""
    sample = _sample(corpus)
    predictions, rewards = model.predict(sample), model.rewards(sample)
    order = np.argsort(predictions)[: np.count_nonzero(~np.isnan(predictions))]
    steps = sample.require_steps()
    for title, positions in ("best", order[::-1][:_EXAMPLES]), ("worst", order[:_EXAMPLES]):
        report.heading(f"The {title} dialogues, by this reward", printed=False)
        if title == "best" and isinstance(model, LinearReward):
            start = f"A predicted rating is {model.baseline:.2f} plus the sum of the rewards."
            report.text(start, printed=False)
        for position in positions:
            span = slice(*steps.offsets[position : position + 2])
            actions = [
                "(unmapped)" if action == UNMAPPED else steps.layout.actions[action]
                for action in steps.actions[span]
            ]
            rows = [{"action": a, "reward": r} for a, r in zip(actions, rewards[span], strict=True)]
            if turns := sample.dialogue(position).turns:
                # An opening greeting is no action, and a goodbye that a log leaves out is one.
                if len(turns) > 1 and {act.kind for act in turns[0].system} <= {"hello"}:
                    rows.insert(0, {"action": "", "reward": None})
                lines = ([line[:_LONGEST_LINE] for line in turn.lines()] for turn in turns)
                rows = [
                    {"system": system, "user": user} | row
                    for row, (system, user) in zip(
                        rows, chain(lines, repeat(("", ""))), strict=False
                    )
                ]
            rating = f"rated {sample.ratings[position]:g}" if sample.rated[position] else "unrated"
            caption = f"{sample.ids[position]}: predicted {predictions[position]:.2f}, {rating}."
            report.table("", rows, caption, {"reward": "+z.2f"}, printed=False)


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
    caption = f"Held-out {MEASURE_NAMES[measure]} when the fit may use only some of the ratings."
    if len(rows) > 1:
        report.figure("growth", partial(_draw_growth, curves, measure), caption, (7.5, 3))
    if rows:
        report.table("growth", rows, caption if choosing else "", printed=bool(choosing))
    else:
        report.text("The ratings are too few to try fewer.", printed=False)


def _sample(corpus: Corpus) -> Corpus:
    return corpus.take(np.concatenate(sample_rated(corpus, np.random.default_rng(0))))


def _draw_predictions(given: Floats, predictions: Floats, figure: "Figure") -> None:
    axes, levels = figure.subplots(), np.unique(given)
    dots: dict[str, Any] = {"s": 7, "alpha": min(0.7, 0.1 + 200 / len(given)), "linewidths": 0}
    if len(levels) > MOST_LEVELS:
        axes.scatter(given, predictions, **dots)
        axes.axline((given.mean(), given.mean()), slope=1, color=COLOURS[1], label="equal")
    else:
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(given)) * np.diff(levels).min()
        axes.scatter(given + jitter, predictions, **dots)
        medians = [np.median(predictions[given == level]) for level in levels]
        axes.plot(levels, medians, "o-", color=COLOURS[1], label="median")
        axes.set_xticks(levels)
    axes.set(xlabel="given rating", ylabel="predicted rating")
    axes.legend()


def _draw_influences(influences: list[Influence], figure: "Figure") -> None:
    estimates = {}
    for name, _, swing, deviation in sorted(influences, key=lambda found: -found.swing):
        estimates[name[:60]] = Estimate.around(swing, deviation)
    axes = figure.subplots()
    axes.axvline(0, color=COLOURS[-1], linewidth=1)
    forest(axes, estimates)
    axes.set_xlabel("lowers the reward  ←   →  raises it")


def _draw_growth(curves: dict[str, dict[int, Floats]], measure: str, figure: "Figure") -> None:
    axes = figure.subplots()
    for name, curve in curves.items():
        band(axes, list(curve), np.column_stack(list(curve.values())), label=name, marker="o")
        log_axis(axes, list(curve))
    axes.set(xlabel="ratings", ylabel=MEASURE_NAMES[measure])
    axes.legend(loc="lower right")
