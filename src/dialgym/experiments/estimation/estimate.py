"""`estimate`: the mean rating of all dialogues, or of each version, and which version is better."""

from typing import Literal

import numpy as np

from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, check_choice
from dialgym.experiments.estimation.findings import Findings
from dialgym.experiments.estimation.samples import Groups, check_looks_random, drawn_from
from dialgym.experiments.estimation.survey import Survey
from dialgym.experiments.reports.report import Report
from dialgym.files import PathLike
from dialgym.rewards.model import Dialogues, as_corpus
from dialgym.rewards.offline.reader import transcript_features
from dialgym.rewards.text.choice import AUTO
from dialgym.threads import one_thread


@one_thread()
def estimate(
    corpus: Dialogues,
    by: str | None = None,
    target: Literal["rating", "success"] | None = None,
    encoder: PathLike | None = AUTO,
    assume_random: bool = False,
) -> Report:
    """The mean rating or success rate of all dialogues, from the ratings of a random few.

    Print the report, or read its `fields`: `rows`, `differences` and `verdict`.

    Args:
        corpus: Or a list of chats, as `Corpus.from_messages` takes them.
        by: A tag, such as the bot's version, whose values are compared.
        target: By default the ratings or, if there are none, success.
        encoder: As for `Bayesian`.
        assume_random: Go on even if the rated dialogues clearly differ from the others.
    """
    corpus = with_target(as_corpus(corpus), target)
    groups = Groups.of(corpus, by)
    drawn = drawn_from(corpus, groups.numbers)
    complete = len(drawn.dialogues) == len(corpus)
    survey = Survey(corpus, None if complete else transcript_features(corpus.visible(), encoder))
    if drawn.kind == "assumed" and not assume_random:
        check_looks_random(drawn, survey.places, groups.numbers)
    return Findings(corpus, groups, drawn, survey.forecast(corpus).predicted).report()


def with_target(corpus: Corpus, target: str | None) -> Corpus:
    """The corpus with what is to be estimated as its ratings."""
    check_choice("target", target, (None, "rating", "success"))
    votes, known = corpus.votes, ~np.isnan(corpus.successes)
    if target == "rating" or (target is None and (len(votes.values) or not known.any())):
        return corpus
    yes_or_no = np.isin(votes.values, (0, 1)).all()
    if yes_or_no and (not known.any() or (votes.chances > 0).any()):
        return corpus
    if not known.any():
        raise DialgymError(
            "nothing says which dialogues succeeded, and the ratings are not yes and no (1 and 0): "
            "use --target rating"
        )
    # A verdict that came with a volunteered rating was volunteered too.
    volunteered = np.bincount(votes.dialogues, votes.chances == 0, len(corpus)) > 0
    return corpus.with_ratings(corpus.successes, corpus.callers, np.where(volunteered, 0, np.nan))
