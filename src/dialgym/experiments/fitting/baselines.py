"""Simple predictors of ratings, which a reward ought to beat.

Each takes rated dialogues to learn from, and predicts the ratings of others.
"""

from collections.abc import Callable

import numpy as np

from dialgym.arrays import Array, Floats, Ints, group_of_rows
from dialgym.corpus import Corpus, Turns
from dialgym.domain.vocabulary import FIELD_MASK
from dialgym.rewards.features.acts import DOUBTFUL, repeats, understood, utterance_keys

Baseline = Callable[[Corpus, Corpus], Floats]

TURN_COUNT, ACT_COUNTS, TF_IDF = "turn count", "act counts", "TF-IDF"

_PENALTIES = np.logspace(0, 3, 4)
# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"


def baselines_for(*corpora: Corpus) -> dict[str, Baseline]:
    """Those for which all these corpora have what is needed."""
    found: dict[str, Baseline] = {TURN_COUNT: by_length}
    if all(corpus.turns and corpus.turns.has_acts for corpus in corpora):
        found[ACT_COUNTS] = by_counts
    if all(corpus.turns and corpus.turns.has_text for corpus in corpora):
        found[TF_IDF] = by_words
    return found


def by_length(rated: Corpus, judged: Corpus) -> Floats:
    known, unknown = (np.diff((c.steps or c.require_turns()).offsets) for c in (rated, judged))
    return np.asarray(np.copysign(unknown, np.cov(known, rated.ratings)[0, 1]))


def by_counts(rated: Corpus, judged: Corpus) -> Floats:
    """Regress on standardised log(1 + count), with a cross-validated penalty."""
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.model_selection import GridSearchCV

    names, ratings, tables = list(act_counts(rated.require_turns())), rated.ratings, []
    for corpus in rated, judged:
        counts, absent = act_counts(corpus.require_turns()), np.zeros(len(corpus))
        tables.append(np.log1p(np.column_stack([counts.get(name, absent) for name in names])))
    known, unknown = ((x - tables[0].mean(axis=0)) / (tables[0].std(axis=0) + 1e-3) for x in tables)
    levels, sizes = np.unique(ratings, return_counts=True)
    if len(levels) > 2 or sizes.min() < 3:
        return np.asarray(RidgeCV(_PENALTIES).fit(known, ratings).predict(unknown))
    logistic = LogisticRegression(solver="newton-cholesky")
    search = GridSearchCV(logistic, {"C": 1 / _PENALTIES}, scoring="neg_log_loss", cv=3)
    return np.asarray(search.fit(known, ratings == levels[1]).decision_function(unknown))


def by_words(rated: Corpus, judged: Corpus) -> Floats:
    """Regress on the TF-IDF of words and pairs of words, with a cross-validated penalty."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import RidgeCV

    words = TfidfVectorizer(token_pattern=_WORD, ngram_range=(1, 2), sublinear_tf=True)
    ridge = RidgeCV(np.logspace(-0.5, 1, 4), gcv_mode="eigen")
    ridge.fit(words.fit_transform(_documents(rated)), rated.ratings)
    return np.asarray(ridge.predict(words.transform(_documents(judged))))


def act_counts(turns: Turns) -> dict[str, Floats]:
    """By dialogue: turns, confidences, and each speaker's silences, repeats and kinds of act."""
    dialogues, count = group_of_rows(turns.offsets), len(turns.offsets) - 1
    answered = np.flatnonzero(np.diff(turns.n_best))

    def total(places: Ints, values: Array | None = None) -> Floats:
        """By dialogue, the number of these turns, or the sum of their values."""
        return np.bincount(dialogues[places], values, count).astype(np.float64)

    lengths, confidences = np.diff(turns.offsets) * 1.0, turns.confidences[turns.n_best[answered]]
    counts = {
        "turns": lengths,
        "mean confidence": total(answered, confidences) / np.maximum(lengths, 1),
        "doubtful turns": total(answered, confidences < DOUBTFUL),
    }
    for speaker, acts in ("system", turns.system), ("user", understood(turns)):
        kinds, owners = acts.values & FIELD_MASK, group_of_rows(acts.offsets)
        for kind in np.unique(kinds):
            counts[f"{speaker} {turns.vocabulary.kinds[kind]}"] = total(owners[kinds == kind])
        counts[f"{speaker} silent"] = lengths - total(np.unique(owners))
        again = repeats(utterance_keys(acts), turns.offsets)
        counts[f"{speaker} repeats"] = total(np.flatnonzero(again))
    return counts


def _documents(corpus: Corpus) -> list[str]:
    turns = corpus.require_turns()
    lines = [f"{system}\n{user}" for system, user in zip(*turns.words(), strict=True)]
    # The first word keeps the vocabulary from being empty where people typed only emoji.
    return [
        "start " + "\n".join(part)
        for part in np.split(np.array(lines, object), turns.offsets[1:-1])
    ]
