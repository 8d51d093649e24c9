"""What an estimate found, in a sentence and in tables."""

import math
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError
from dialgym.experiments.estimation.means import Means, Sample
from dialgym.experiments.estimation.samples import Drawn, Groups
from dialgym.experiments.fitting.folds import caller_numbers
from dialgym.experiments.reports.plots import forest, percent
from dialgym.experiments.reports.report import Report, listed
from dialgym.experiments.reports.tables import P_VALUE
from dialgym.experiments.statistics import ALPHA, Estimate, holm

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_POWER = 0.84  # Standard errors to spare, so that a real difference shows 80% of the time.
_SHOWN_DIFFERENCES = 10
_SAMPLES = {
    "all": "Every dialogue is rated.",
    "recorded": "The rated dialogues were drawn at random, with recorded chances.",
    "assumed": "Nothing records how the rated dialogues were picked. If callers chose whether to "
    "rate, or someone picked them by hand, these figures may be biased.",
}


class _Difference(NamedTuple):
    better: int
    worse: int
    gap: Estimate
    p: float  # Allowing for the number of pairs.


class Findings:
    """The means of a corpus and of its groups, from a sample and a prediction for each dialogue.

    Attributes:
        found: Each group's mean.
        ranked: The groups that can be judged, best first; `differences` has each pair of them.
    """

    def __init__(self, corpus: Corpus, groups: Groups, drawn: Drawn, predicted: Floats) -> None:
        votes = corpus.votes.values
        self.is_share = is_share = bool(np.isin(votes, (0, 1)).all())
        if not (is_share or np.ptp(votes)):
            raise DialgymError(f"every rating is {votes[0]:g}, so nothing shows how ratings vary")
        scale = (0.0, 1.0) if is_share else (float(votes.min()), float(votes.max()))
        sample = Sample(drawn.dialogues, drawn.ratings, drawn.chances, predicted[drawn.dialogues])
        means_in = partial(Means, predicted, sample, caller_numbers(corpus.callers), scale=scale)
        self.means = means = means_in(groups.numbers)
        self.overall = means_in(np.zeros(len(corpus), np.int64)).mean()
        self.groups, self.drawn, self._predicts = groups, drawn, bool(np.ptp(predicted))
        self.names, self.sizes = groups.names, np.bincount(groups.numbers)
        self.what, self.spec = ("success rate", "z.1%") if is_share else ("mean rating", "z.2f")
        self.found = [means.mean(group) for group in range(len(self.names))]
        measured = [group for group in range(len(self.names)) if means.is_measured(group)]
        self.ranked = sorted(measured, key=lambda group: -self.found[group].mean)
        pairs = list(combinations(self.ranked, 2))
        p_values = holm([means.p_value(*pair) for pair in pairs]).tolist()
        self.differences = [
            _Difference(*pair, means.difference(*pair), p)
            for pair, p in zip(pairs, p_values, strict=True)
        ]

    def report(self) -> Report:
        by = self.groups.tag
        report = Report(f"The {self.what}" + (f" by {by}" if by else ""))
        rows = [
            {"group": name, "mean": found, "rated": int(rated), "dialogues": int(size)}
            for name, found, rated, size in zip(
                self.names, self.found, self.means.counts, self.sizes, strict=True
            )
        ]
        differences = [
            {"better": self.names[a], "worse": self.names[b], "difference": gap, "p": p}
            for a, b, gap, p in self.differences
        ]
        report.fields = {
            "rows": [row | self.found[n]._asdict() for n, row in enumerate(rows)],
            "differences": [
                row | {"difference": gap.mean, "low": gap.low, "high": gap.high, "clear": p < ALPHA}
                for row, (*_, gap, p) in zip(differences, self.differences, strict=True)
            ],
            "overall": self.overall._asdict(),
            "sample": self.drawn.kind,
            "more_ratings": None,
            "to_draw": None,
        }
        words = self._on_groups(report) if by else self._on_all()
        doubt = " This holds only if the rated dialogues are a random sample."
        report.verdict(words[0].upper() + words[1:] + doubt * (self.drawn.kind == "assumed"))
        report.text(self._on_sample())
        how = "A reward predicts every dialogue's rating, and the rated ones correct it. "
        report.table(
            "estimates",
            rows,
            how * self._predicts
            + "Brackets hold 95% intervals, in which one caller's dialogues count as related.",
            {"mean": self.spec},
            title=report.title,
            headings={"group": by or "group", "mean": self.what},
        )
        if differences:
            caption = "Each line is a 95% interval. Groups with too few ratings are left out."
            report.figure("estimates", self._draw, caption, title="The groups in order")
            report.table(
                "differences",
                differences,
                "A difference is clear if p is below 0.05, where p allows for the number of pairs.",
                {"difference": self.spec, "p": P_VALUE},
                title="The differences between groups",
                headings={"better": "higher", "worse": "lower"},
                folded=len(differences) > _SHOWN_DIFFERENCES,
            )
        return report

    def _on_sample(self) -> str:
        kind, certain = self.drawn.kind, np.count_nonzero(self.drawn.chances == 1)
        if kind != "recorded" or certain in (0, len(self.drawn.chances)):
            return _SAMPLES[kind]
        return (
            f"Of the rated dialogues, {len(self.drawn.chances) - certain:,} were drawn at random, "
            f"and stand for the unrated ones. The other {certain:,} count only for themselves."
        )

    def _on_all(self) -> str:
        mean, low, high = (format(value, self.spec) for value in self.overall)
        return (
            f"The {self.what} of all {self.sizes.sum():,} dialogues is {mean}, and lies between "
            f"{low} and {high} with 95% confidence."
        )

    def _on_groups(self, report: Report) -> str:
        if len(self.names) == 1:
            return f"There is nothing to compare: all are {self.groups.label(0)}. {self._on_all()}"
        label = self.groups.label
        unmeasured = [label(n) for n in range(len(self.names)) if n not in self.ranked]
        lacking = f" Too few callers' dialogues are rated to judge {_some(unmeasured)}."
        if not self.differences:
            return f"Nothing can be compared yet.{lacking}"
        best = self.ranked[0]
        leads = [difference for difference in self.differences if difference.better == best]
        beaten = [label(lead.worse) for lead in leads if lead.p < ALPHA]
        name, (closest, *_) = label(best), [d for d in leads if d.p >= ALPHA] or leads
        rival = label(closest.worse)
        figures = (
            f"{self.found[best].mean:{self.spec}} against "
            f"{self.found[closest.worse].mean:{self.spec}}"
        )
        if len(beaten) == len(leads):
            others = rival if len(leads) == 1 else f"all the others, of which {rival} is next"
            words = f"{name} is better than {others}: its {self.what} is {figures}."
        else:
            words = (
                f"It is not clear whether {name} is better than {rival} ({self.what} {figures})."
            )
            words += f" {self._what_would_tell(closest, report)}"
            words += f" {name} is better than {_some(beaten)}." if beaten else ""
        return words + lacking * bool(unmeasured)

    def _what_would_tell(self, lead: _Difference, report: Report) -> str:
        from scipy.special import ndtri

        pair = [lead.better, lead.worse]
        errors = float(ndtri(1 - ALPHA / 2 / len(self.differences))) + _POWER
        # A gap that happens to look tiny may well be as large as this.
        gap = max(lead.gap.mean, (lead.gap.high - lead.gap.low) / 2)
        needed = self.means.ratings_to_tell(lead.better, lead.worse, gap, errors)
        if math.isinf(needed):
            return "To tell would take more dialogues, or more callers, than the corpus has."
        more = max(needed - self.means.counts[pair].sum(), 10)
        unrated = (self.sizes - self.means.counts)[pair].sum()
        more = report.fields["more_ratings"] = int(min(float(f"{more:.2g}"), unrated))
        # A draw is spread over all groups, and cannot build on ratings that have no chances.
        fresh = more + self.means.counts[pair].sum() * (self.drawn.kind == "assumed")
        most = self.sizes.sum() - self.means.counts.sum()
        report.fields["to_draw"] = int(min(math.ceil(fresh * len(self.names) / 2), most))
        return (
            f"To tell a gap of {gap:{self.spec}} would take about {more:,} more ratings of the two."
        )

    def _draw(self, figure: "Figure") -> None:
        axes = figure.subplots()
        forest(axes, {self.names[group]: self.found[group] for group in self.ranked})
        axes.set_xlabel(self.what)
        if self.is_share:
            percent(axes.xaxis)


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} others"])
