"""Whether a fitted user or reward is good enough for its use, in plain words."""

from collections.abc import Sequence

from dialgym.experiments.fitting.realism import ACT_WORDS, Side
from dialgym.experiments.fitting.reward_quality import STEPS_ALONE
from dialgym.experiments.reports.report import Report, listed
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.statistics import Estimate

# These limits are chosen, not derived. DSTC2's fits lie well within all of them.
_MOST_LENGTH_RATIO = 1.3  # Between simulated and real dialogues, either way.
_MOST_ACTS_APART = 0.15  # The total variation distance between their shares of acts.
_LEAST_QUALITY = {"spearman": 0.2, "auc": 0.6}

_BIGRAM = "a simple model that sees only the system's last turn"
_CHANCE = {"spearman": 0.0, "auc": 0.5}
MEASURE_NAMES = {"spearman": "Spearman correlation", "auc": "area under the ROC curve (AUC)"}


def scale_of(measure: str) -> str:
    return f"{_CHANCE[measure]:g} by chance and 1 at best"


def judge_user(report: Report, real: Side, simulated: Side, gain: Estimate, offers: int) -> None:
    """Open the report with a verdict.

    Args:
        gain: In held-out log-likelihood, over the bigram.
        offers: How many of the logged replies came after a venue was offered.
    """
    ours, theirs = simulated.lengths.mean(), real.lengths.mean()
    lengths = f"Simulated dialogues last {ours:.1f} turns, and real ones {theirs:.1f}."
    gaps = {act: simulated.acts[act] - share for act, share in real.acts.items()}
    worst = max(gaps, key=lambda act: abs(gaps[act]))
    faults = []
    if not offers:
        faults.append("No logged caller replies to an offer, so nothing shows how calls end.")
    if max(ours / theirs, theirs / ours) > _MOST_LENGTH_RATIO:
        faults.append(lengths)
    if sum(map(abs, gaps.values())) / 2 > _MOST_ACTS_APART:
        faults.append(
            f"The caller {ACT_WORDS[worst]} in {simulated.acts[worst]:.0%} of simulated turns, and "
            f"in {real.acts[worst]:.0%} of real ones."
        )
    if gain.high < 0:
        faults.append(f"It predicts real callers' replies worse than {_BIGRAM}.")
    if faults and offers and not real.acts["bye"]:
        faults.append("No caller in the logs says bye(): mark their goodbyes so, and fit again.")
    better = "better than" if gain.low > 0 else "about as well as"
    _open(
        report, "user", faults, f"{lengths} It predicts real callers' replies {better} {_BIGRAM}."
    )


def judge_reward(
    report: Report,
    measure: str,
    quality: Estimate,
    baselines: Sequence[Row],
    controls: Sequence[Row],
    pays: bool,
) -> None:
    """Open the report with a verdict: on training if the reward `pays` for steps, else on scoring.

    One that has also read transcripts scores by them, but pays by its row `STEPS_ALONE`.

    Args:
        quality: On held-out dialogues.
        baselines, controls: Each has a `model`, its own measure, and the reward's `lead` over it.
    """
    steps = next((row[measure] for row in baselines if row["model"] == STEPS_ALONE), None)
    fault = _fault(quality, measure)
    uses = {"train on": _fault(steps or quality, measure)} if pays else {}
    if steps or not pays:
        uses["score dialogues"] = fault
    good = listed([f"to {use}" for use in uses if not uses[use]])
    poor = listed([f"to {use}" for use in uses if uses[use]], "or")
    halves = [f"good enough {good}"] * bool(good) + [f"too poor {poor}"] * bool(poor)
    sentences = [
        f"This reward is {' but '.join(halves)}.",
        f"On dialogues that it was not fitted to, its {MEASURE_NAMES[measure]} is "
        f"{quality.mean:z.2f} ({scale_of(measure)}).",
    ]
    if fault:
        sentences.append(fault)
    else:
        simpler = [row for row in baselines if row["model"] != STEPS_ALONE]
        sentences += _on_baselines(simpler, measure), _on_controls(controls)
    if steps:
        sentences.append(f"In training it pays by steps alone, which reach {steps.mean:z.2f}.")
        sentences.append(uses["train on"])
    report.fields |= {"usable": not uses.get("train on", fault), "predictive": not fault}
    report.verdict(" ".join(filter(None, sentences)))


def _fault(quality: Estimate, measure: str) -> str:
    if not quality.low > _CHANCE[measure]:
        return "That is not clearly better than chance."
    least = _LEAST_QUALITY[measure]
    return f"That should be at least {least}." if quality.mean < least else ""


def _on_controls(controls: Sequence[Row]) -> str:
    if better := [f"“{row['model']}”" for row in controls if row["lead"].high < 0]:
        return f"But the control {listed(better)} predicts the ratings better."
    if unbeaten := [f"“{row['model']}”" for row in controls if not row["lead"].low > 0]:
        return (
            f"It does not clearly beat the control {listed(unbeaten, 'or')}, so these ratings may "
            "have added little."
        )
    return ""


def _on_baselines(baselines: Sequence[Row], measure: str) -> str:
    rival = min(baselines, key=lambda row: row["lead"].mean)
    named = f"the best simpler method, {rival['model']} ({rival[measure].mean:z.2f})"
    if rival["lead"].low > 0:
        return f"It clearly beats {named}."
    return f"It loses to {named}." if rival["lead"].high < 0 else f"It is level with {named}."


def judge_agreement(report: Report, agreement: Estimate) -> None:
    """Open the report on a reward that was fitted to pairs with a verdict."""
    found = (
        f"It puts {agreement.mean:.0%} of the pairs that it was not fitted to in the right order"
    )
    faults = [] if agreement.low > 0.5 else [f"{found}, which is not clearly better than chance."]
    _open(report, "reward", faults, f"{found}, where chance gives 50%.")


def _open(report: Report, what: str, faults: list[str], merits: str) -> None:
    report.fields["usable"] = not faults
    if faults:
        report.verdict(" ".join([f"This {what} is too poor to train on.", *faults]))
    else:
        report.verdict(f"This {what} is good enough to train on. {merits}")
