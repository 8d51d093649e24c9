"""The linear baseline for real ratings: ridge or logistic regression on counts of acts."""

import numpy as np

from dialgym.arrays import Array, Floats, Ints, group_of_rows, place_in_group
from dialgym.corpus import Ragged, Turns
from dialgym.domain.vocabulary import FIELD_MASK

_STRENGTHS = np.logspace(0, 3, 4)
_DOUBTFUL = 0.5


def act_counts(turns: Turns) -> dict[str, Floats]:
    """By dialogue: turns, each kind of system and understood act, repeats and confidences."""
    dialogues, count = group_of_rows(turns.offsets), len(turns.offsets) - 1
    answered = np.flatnonzero(np.diff(turns.n_best))
    best = turns.n_best[answered]

    def total(places: Ints, values: Array | None = None) -> Floats:
        return np.bincount(dialogues[places], values, count).astype(np.float64)

    lengths, confidences = np.diff(turns.offsets).astype(np.float64), turns.confidences[best]
    counts = {
        "turns": lengths,
        "mean confidence": total(answered, confidences) / lengths,
        "doubtful turns": total(answered, confidences < _DOUBTFUL),
    }
    speakers = (
        ("system", turns.system, np.arange(len(turns))),
        ("user", turns.heard.take(best), answered),
    )
    for speaker, acts, places in speakers:
        kinds, owners = acts.values & FIELD_MASK, places[group_of_rows(acts.offsets)]
        for kind in np.unique(kinds):
            counts[f"{speaker} {turns.vocabulary.kinds[kind]}"] = total(owners[kinds == kind])
        counts[f"{speaker} silent"] = lengths - total(np.unique(owners))
        keys = np.zeros(len(turns), np.uint64)
        keys[places] = _utterance_keys(acts)
        repeats = (keys == np.roll(keys, 1)) & (place_in_group(turns.offsets) > 0)
        counts[f"{speaker} repeats"] = total(np.flatnonzero(repeats))
    return counts


def predict_from_counts(
    rated: dict[str, Floats], others: dict[str, Floats], ratings: Floats
) -> Floats:
    """Regress on standardised log(1 + count), with a cross-validated penalty; score `others`."""
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.model_selection import GridSearchCV

    absent = np.zeros_like(others["turns"])
    columns = [np.append(rated[name], others.get(name, absent)) for name in rated]
    table = np.log1p(np.column_stack(columns))
    known = table[: len(ratings)]
    known, unknown = np.split(
        (table - known.mean(axis=0)) / (known.std(axis=0) + 1e-3), [len(known)]
    )
    levels, sizes = np.unique(ratings, return_counts=True)
    if len(levels) > 2 or sizes.min() < 3:
        return np.asarray(RidgeCV(_STRENGTHS).fit(known, ratings).predict(unknown))
    logistic = LogisticRegression(solver="newton-cholesky")
    search = GridSearchCV(logistic, {"C": 1 / _STRENGTHS}, scoring="neg_log_loss", cv=3)
    return np.asarray(search.fit(known, ratings == levels[1]).decision_function(unknown))


def _utterance_keys(acts: Ragged) -> Array:
    """A hash of each row's acts, whatever their order."""
    mixed = (acts.values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    running = np.append(np.uint64(0), np.cumsum(mixed ^ (mixed >> 29)))
    return np.diff(running[acts.offsets])
