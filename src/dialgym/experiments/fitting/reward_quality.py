"""How well a reward predicts ratings that it was not fitted to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from tqdm import tqdm

from dialgym.arrays import Bools, Floats, Ints
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, note
from dialgym.experiments.fitting.baselines import TURN_COUNT, baselines_for
from dialgym.experiments.fitting.folds import FOLDS, caller_numbers, deal
from dialgym.experiments.fitting.measures import MEASURES
from dialgym.experiments.statistics import Estimate, bootstrap
from dialgym.rewards.offline.bayesian import Unrated
from dialgym.rewards.offline.choosing import choose
from dialgym.rewards.offline.linear import LEAST_RATINGS
from dialgym.rewards.offline.preference import Preference


class Predictor(Protocol):
    def predict(self, corpus: Corpus) -> Floats: ...


#: Fits a new model to a corpus.
Fit = Callable[[Corpus], Predictor]

#: The row of a reward that reads transcripts, for its part that pays in an environment.
STEPS_ALONE = "steps alone"
#: Past these, quality is measured on a sample: more would not narrow the intervals usefully.
MOST_RATED, _MOST_UNRATED = 4000, 2000

_LEAST_RATED, _LEAST_DIFFERENT = 15, 3
_BUDGETS, _ENOUGH_JUDGED = (25, 50, 100, 200, 400, 800, 1600), 2000


class Split(NamedTuple):
    """Dialogues to fit to, and the positions among the held-out ones that the fit is judged on."""

    training: Corpus
    judged: Ints


@dataclass(frozen=True)
class Trial:
    """Held-out rated dialogues, and the fits that predict them.

    Attributes:
        method: How they were held out, in words.
        unrated: The control that reads no rating, if it is not the reward `unrated`.
        rivals: Models to measure beside the baselines, by name.
    """

    held_out: Corpus
    splits: list[Split]
    method: str
    seed: int
    unrated: Predictor | None = None
    rivals: Mapping[str, Fit] = field(default_factory=dict)

    @classmethod
    def cross_validation(cls, corpus: Corpus, seed: int = 0) -> "Trial":
        """Five folds that share no caller, or folds of dialogues where callers are too few."""
        check_learnable(corpus)
        rated, unrated = sample_rated(corpus, np.random.default_rng(seed))
        held_out = corpus.take(rated)
        ratings, callers = held_out.ratings, caller_numbers(held_out.callers)
        strata = np.sign(ratings - np.quantile(ratings, 0.5, method="lower"))
        folds = deal(callers, seed, strata)
        rests = [ratings[folds != fold] for fold in range(FOLDS)]
        if not all(LEAST_RATINGS <= len(rest) < len(rated) and np.ptp(rest) for rest in rests):
            callers = np.arange(len(rated))
            folds = deal(callers, seed, strata)
        by = "caller" if callers.max() + 1 < len(rated) else "dialogue"
        splits = [
            Split(corpus.take(np.append(rated[folds != k], unrated)), np.flatnonzero(folds == k))
            for k in range(FOLDS)
        ]
        sample = "a sample of " if len(rated) < corpus.rated.sum() else ""
        method = f"{FOLDS} folds by {by}, on {sample}{len(rated):,} rated dialogues"
        return cls(held_out, splits, method, seed)

    @classmethod
    def on_test(cls, corpus: Corpus, test: Corpus, seed: int = 0) -> "Trial":
        """One fit to the whole corpus, judged on another."""
        check_learnable(corpus)
        if corpus.steps is not None:
            corpus.steps.layout.check_fits(test.require_steps().layout, "the corpus")
        check_learnable(test, "the test corpus", "judge by")
        held_out = test.take(sample_rated(test, np.random.default_rng(seed))[0])
        if (seen := _rated_in(corpus, held_out)).any():
            note(f"left out {seen.sum():,} test dialogues that are rated in the corpus too")
            held_out = held_out.take(~seen)
            check_learnable(held_out, "the test corpus", "judge by")
        method = f"{len(held_out):,} rated dialogues of the test corpus"
        return cls(held_out, [Split(corpus, np.arange(len(held_out)))], method, seed)

    @property
    def binary(self) -> bool:
        return len(np.unique(self.held_out.ratings)) == 2

    def predict(self, fit: Fit) -> Floats:
        """What a model predicts for each held-out dialogue, whose rating it never sees."""
        return self._gather(lambda training, judged: fit(training).predict(judged))

    def baselines(self) -> dict[str, Floats]:
        """The predictions of each simple method that the corpus allows, and of the rivals."""
        rng = np.random.default_rng(0)
        rated = [Split(c.take(sample_rated(c, rng)[0]), judged) for c, judged in self.splits]
        simple = baselines_for(self.held_out, self.splits[0].training)
        found = {name: replace(self, splits=rated)._gather(by) for name, by in simple.items()}
        return found | {name: self.predict(fit) for name, fit in self.rivals.items()}

    def controls(self, fit: Fit, gamma: float) -> dict[str, Floats]:
        """The predictions of the same model on shuffled ratings, and of `unrated`."""
        rng = np.random.default_rng(self.seed)

        def on_shuffled(training: Corpus, judged: Corpus) -> Floats:
            return _predictions(fit, shuffled(training, rng), judged)

        unseen = _ratings_hidden(self.held_out)
        unrated = (self.unrated or Unrated(gamma).fit(unseen)).predict(unseen)
        return {"shuffled": self._gather(on_shuffled), "unrated": unrated}

    def quality(self, predictions: Floats, measure: str, minus: Floats | None = None) -> Estimate:
        """The "spearman" or "auc", less that of `minus`; its interval resamples callers."""
        ratings, callers = self.held_out.ratings, caller_numbers(self.held_out.callers)
        count = callers.max() + 1

        def on_resamples(drawn: Floats, axis: int) -> Floats:
            times = np.array([np.bincount(row.astype(np.int64), minlength=count) for row in drawn])
            on = partial(MEASURES[measure], ratings=ratings, weights=times[:, callers] * 1.0)
            return on(predictions) if minus is None else on(predictions) - on(minus)

        estimate = bootstrap(np.arange(count), on_resamples, self.seed)
        return estimate.within(0 if measure == "auc" else -1, 1) if minus is None else estimate

    def growth(self, fit: Fit, measure: str, repeats: int, chosen: bool) -> dict[int, Floats]:
        """For doubling numbers of ratings, the mean quality over the folds in each repeat."""
        pool = min(MOST_RATED, *(split.training.rated.sum() for split in self.splits))
        budgets = [budget for budget in _BUDGETS if budget * 1.25 <= pool]
        folds = min(len(self.splits), 1 + _ENOUGH_JUDGED // len(self.splits[0].judged))
        rng, splits = np.random.default_rng(self.seed), self.splits[:folds] * repeats
        found = []
        for split in tqdm(splits, "fitting to fewer ratings", delay=1, leave=False, disable=None):
            judged = self.held_out.take(split.judged)
            unseen, once = _ratings_hidden(judged), np.ones((1, len(judged)))
            for corpus in _picks(split.training, budgets, chosen, rng):
                quality = MEASURES[measure](_predictions(fit, corpus, unseen), judged.ratings, once)
                found.append(quality.item() if np.ptp(judged.ratings) else np.nan)
        table = np.ma.masked_invalid(np.reshape(found, (repeats, folds, len(budgets))))
        return dict(zip(budgets, table.mean(axis=1).filled(np.nan).T, strict=True))

    def _gather(self, predict: Callable[[Corpus, Corpus], Floats]) -> Floats:
        predictions = np.empty(len(self.held_out))
        for training, judged in self.splits:
            predictions[judged] = predict(training, _ratings_hidden(self.held_out.take(judged)))
        return predictions


def pair_agreement(corpus: Corpus, pairs: Ints, gamma: float, seed: int) -> dict[str, Floats]:
    """For each held-out pair, whether `preference` orders it rightly; and so for its rivals."""
    if len(pairs) < _LEAST_RATED:
        raise DialgymError(f"too few pairs to learn from: {len(pairs)}, not {_LEAST_RATED} or more")
    rng = np.random.default_rng(seed)
    dialogues, places = np.unique(rng.permutation(pairs)[:MOST_RATED], return_inverse=True)
    corpus, pairs = corpus.take(dialogues).visible(), places.reshape(-1, 2)
    lengths, folds = corpus.require_steps().lengths, np.arange(len(pairs)) % FOLDS
    unrated = Unrated(gamma).fit(corpus).predict(corpus)
    found: dict[str, Floats] = {}
    for fold in range(FOLDS):
        training, (better, worse) = pairs[folds != fold], pairs[folds == fold].T
        swapped = rng.permuted(training, axis=1)
        scores = {
            Preference.name: Preference(gamma).fit(corpus, training).predict(corpus),
            TURN_COUNT: np.copysign(lengths, -np.diff(lengths[training]).sum()),
            "shuffled": Preference(gamma).fit(corpus, swapped).predict(corpus),
            "unrated": unrated,
        }
        for name, score in scores.items():
            agreed = found.setdefault(name, np.empty(len(pairs)))
            agreed[folds == fold] = (1 + np.sign(score[better] - score[worse])) / 2
    return found


def check_learnable(corpus: Corpus, what: str = "the corpus", use: str = "learn from") -> None:
    """Refuse ratings that are too few or too alike for a fit and a test of it."""
    ratings = corpus.ratings[corpus.rated]
    if len(ratings) < _LEAST_RATED:
        raise DialgymError(
            f"too few ratings to {use}: {len(ratings)} of {what}'s {len(corpus):,} dialogues are "
            f"rated, and at least {_LEAST_RATED} must be"
        )
    values, counts = np.unique(ratings, return_counts=True)
    if (different := len(ratings) - counts.max()) < _LEAST_DIFFERENT:
        but = f" but {different}" if different else ""
        raise DialgymError(
            f"{what}'s ratings are all alike{but} ({values[counts.argmax()]:g}): to {use} them, "
            f"at least {_LEAST_DIFFERENT} must differ from the rest"
        )


def sample_rated(corpus: Corpus, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Positions of rated and of unrated dialogues: all of them, unless they are very many."""
    rated, unrated = (rng.permutation(np.flatnonzero(c)) for c in (corpus.rated, ~corpus.rated))
    return np.sort(rated[:MOST_RATED]), np.sort(unrated[:_MOST_UNRATED])


def shuffled(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """With its ratings dealt to the wrong dialogues, and those of turns to the wrong turns."""
    turns = corpus.turns
    if turns is not None and turns.ratings is not None:
        turns = replace(turns, ratings=rng.permutation(turns.ratings))
    votes = replace(corpus.votes, values=rng.permutation(corpus.votes.values))
    return replace(corpus, votes=votes, turns=turns)


def _rated_in(corpus: Corpus, test: Corpus) -> Bools:
    """Whether each test dialogue has the id and the transcript of one that the corpus rates."""
    rated = [] if corpus.turns is None else np.flatnonzero(corpus.rated).tolist()
    places = {corpus.ids[n]: n for n in rated}
    return np.array(
        [
            name in places and corpus.transcript(places[name]) == test.transcript(place)
            for place, name in enumerate(test.ids)
        ]
    )


def _ratings_hidden(corpus: Corpus) -> Corpus:
    return corpus.visible().keep_ratings([])


def _predictions(fit: Fit, training: Corpus, judged: Corpus) -> Floats:
    try:
        return fit(training).predict(judged)
    except DialgymError:  # These ratings happen to teach nothing.
        return np.zeros(len(judged))


def _picks(
    corpus: Corpus, budgets: list[int], chosen: bool, rng: np.random.Generator
) -> Iterator[Corpus]:
    """The corpus with more and more of its ratings shown."""
    rated, unrated = sample_rated(corpus, rng)
    corpus, order = corpus.take(np.append(rated, unrated)), rng.permutation(len(rated))
    known: Ints = np.empty(0, np.int64)
    for budget in budgets:
        if chosen:
            offered = corpus.keep_ratings(known).take(slice(len(rated)))
            known = np.append(known, choose(offered, budget - len(known), int(order[0])))
        yield corpus.keep_ratings(known if chosen else order[:budget])
