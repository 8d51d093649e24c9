"""Whether a fitted user or reward is good enough to train on, in plain words."""

from collections.abc import Mapping

from dialgym.experiments.fitting.realism import Side
from dialgym.experiments.reports.report import Report
from dialgym.experiments.statistics import Estimate

# These limits are chosen, not derived. DSTC2's fits lie well within all of them.
_MOST_LENGTH_RATIO = 1.3  # Between simulated and real dialogues, either way.
_MOST_ACTS_APART = 0.15  # The total variation distance between their shares of acts.
_LEAST_QUALITY = {"spearman": 0.2, "auc": 0.6}

_CHANCE = {"spearman": 0.0, "auc": 0.5}
MEASURE_NAMES = {"spearman": "Spearman correlation", "auc": "area under the ROC curve"}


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
            f"The act '{worst}' makes up {simulated.acts[worst]:.0%} of simulated turns, and "
            f"{real.acts[worst]:.0%} of real ones."
        )
    if gain.high < 0:
        faults.append("A bigram predicts held-out callers better.")
    if faults and offers and not real.acts["bye"]:
        faults.append("No caller in the logs says bye(): mark their goodbyes so, and fit again.")
    _open(report, "user", faults, lengths)


def judge_reward(
    report: Report, measure: str, quality: Estimate, leads: Mapping[str, Estimate]
) -> None:
    """Open the report with a verdict.

    Args:
        quality: On held-out dialogues.
        leads: Over the controls, by their names.
    """
    found = f"On held-out dialogues its {MEASURE_NAMES[measure]} is {quality:.2f}"
    faults, merits = [], f"{found}, where chance is {_CHANCE[measure]:g}."
    if not quality.low > _CHANCE[measure]:
        faults.append(f"{found}, which is not clearly better than chance.")
    elif quality.mean < _LEAST_QUALITY[measure]:
        faults.append(f"{found}, and should be at least {_LEAST_QUALITY[measure]}.")
    if leads["unrated"].high < 0:
        merits += " But the control unrated, which reads no rating, predicts them better."
    elif unbeaten := [name for name, lead in leads.items() if not lead.low > 0]:
        merits += (
            f" That is not clearly better than the control {' or '.join(unbeaten)}, so these "
            "ratings may have added little."
        )
    _open(report, "reward", faults, merits)


def judge_agreement(report: Report, agreement: Estimate) -> None:
    """Open the report on a reward that was fitted to pairs with a verdict."""
    found = f"It puts {agreement:.0%} of held-out pairs in the right order"
    faults = [] if agreement.low > 0.5 else [f"{found}, which is not clearly better than chance."]
    _open(report, "reward", faults, f"{found}.")


def _open(report: Report, what: str, faults: list[str], merits: str) -> None:
    report.fields["usable"] = not faults
    if faults:
        report.verdict(" ".join([f"This {what} is too poor to train on.", *faults]))
    else:
        report.verdict(f"This {what} is good enough to train on. {merits}")
