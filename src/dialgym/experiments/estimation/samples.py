"""Which of a corpus's ratings are a random sample of its dialogues, and of which groups."""

from typing import Literal, NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, a_few
from dialgym.experiments.estimation.survey import represented, stands_for_all
from dialgym.rewards.model import check_kind
from dialgym.tables.cells import name_key, tidy

MOST_GROUPS = 100
EVERYTHING, UNTAGGED = "all", "(none)"

# So seldom is a sample that is truly random taken for one that is not.
_FALSE_ALARMS = 0.001
_REMEDY = (
    "They can still train a reward. For an estimate, draw a sample with dialgym choose --for "
    "estimate, or rate one with dialgym rate"
)


class Groups(NamedTuple):
    """The values of a tag, and each dialogue's place among them."""

    tag: str | None
    names: list[str]
    numbers: Ints

    @classmethod
    def of(cls, corpus: Corpus, tag: str | None) -> "Groups":
        if tag is None:
            return cls(None, [EVERYTHING], np.zeros(len(corpus), np.int64))
        check_kind(tag, str)
        alike = [name for name in corpus.tags if name_key(name) == name_key(tag)]
        if not alike:
            known = f"its tags are {a_few(corpus.tags, 20)}" if corpus.tags else "it has no tags"
            raise DialgymError(f"the corpus has no tag {tag!r}: {known}")
        column = corpus.tags[tag if tag in alike else alike[0]]
        values = np.array([value.strip() or UNTAGGED for value in column], object)
        names, numbers = np.unique(values, return_inverse=True)
        if len(names) > MOST_GROUPS:
            raise DialgymError(
                f"the tag {tag!r} has {len(names):,} values, over the limit of {MOST_GROUPS}"
            )
        return cls(tag, names.tolist(), numbers)

    def label(self, group: int) -> str:
        """As it stands in a sentence: version B, but “the new prompt”."""
        name = tidy(self.names[group])
        return f"{self.tag} {name}" if len(name) <= 3 or name[0].isdigit() else f"“{name}”"


class Drawn(NamedTuple):
    """The dialogues of a sample, each with its mean rating and its chance.

    Attributes:
        kind: Every dialogue is rated; or the chances were recorded; or they are only assumed.
    """

    dialogues: Ints
    ratings: Floats
    chances: Floats
    kind: Literal["all", "recorded", "assumed"]


def drawn_from(corpus: Corpus, groups: Ints) -> Drawn:
    """The sample among a corpus's ratings, or an error that says why there is none."""
    votes, counts = corpus.votes, represented(corpus)
    if corpus.rated.all() and not counts.any():
        return Drawn(np.arange(len(corpus)), corpus.ratings, np.ones(len(corpus)), "all")
    if not len(votes.values):
        raise DialgymError(
            "none of the dialogues is rated as a whole: draw a sample with dialgym choose --for "
            "estimate"
        )
    if counts.any():
        if not stands_for_all(counts):
            raise DialgymError(
                f"these ratings were drawn from about {counts.sum():,.0f} dialogues, but the "
                f"corpus has {len(corpus):,}, so they are no sample of it. {_REMEDY}"
            )
        dialogues, used = np.flatnonzero(counts), votes.chances > 0
        sums, sizes = (np.bincount(votes.dialogues[used], w) for w in (votes.values[used], None))
        ratings = sums[dialogues] / sizes[dialogues]
        return Drawn(dialogues, ratings, 1 / counts[dialogues], "recorded")
    if (votes.chances == 0).any():
        raise DialgymError(
            "these ratings are no random sample: the dialogues were picked to teach a reward, or "
            f"their callers chose to rate them. {_REMEDY}"
        )
    dialogues = np.flatnonzero(corpus.rated)
    chances = np.bincount(groups, corpus.rated) / np.bincount(groups)
    return Drawn(dialogues, corpus.ratings[dialogues], chances[groups[dialogues]], "assumed")


def check_looks_random(drawn: Drawn, places: Floats, groups: Ints) -> None:
    """Refuse rated dialogues that differ from the others of their group by more than chance.

    Under a random draw, the sum t of their centred ranks has the mean 0 and a known covariance V,
    so tᵀV⁻¹t follows a χ² distribution.
    """
    from scipy import stats

    ranks, rated = stats.rankdata(places, axis=0), np.isin(np.arange(len(groups)), drawn.dialogues)
    total, covariance = np.zeros(ranks.shape[1]), np.zeros((ranks.shape[1],) * 2)
    for group in np.unique(groups[rated]):
        x, taken = ranks[groups == group], rated[groups == group]
        x -= x.mean(axis=0)
        total += x[taken].sum(axis=0)
        covariance += x.T @ x * taken.var() * len(x) / max(len(x) - 1, 1)
    if not covariance.any():
        return
    statistic = total @ np.linalg.pinv(covariance, hermitian=True) @ total
    if stats.chi2.sf(statistic, np.linalg.matrix_rank(covariance)) < _FALSE_ALARMS:
        raise DialgymError(
            f"these ratings are no random sample: the {rated.sum():,} rated dialogues clearly "
            f"differ from the other {(~rated).sum():,}, as they do when callers choose whether to "
            f"rate. {_REMEDY}. If you accept the bias, pass --assume-random"
        )
