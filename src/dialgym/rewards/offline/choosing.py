"""Choosing which dialogues to have rated.

Rewards drawn from the posterior disagree on the best policy. Each pick is the dialogue whose
rating would most reduce the doubt about which of those policies is better. Some weight stays on
telling all dialogues apart, so that the model also learns what bad ones cost. Logs without steps
have no policies to weigh, and there only that counts.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from dialgym.arrays import Floats, Ints
from dialgym.corpus import UNMAPPED, Corpus, Steps
from dialgym.errors import DialgymError, check_count
from dialgym.rewards.features.bases import row_keys
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.rewards.inference.ratings import Belief
from dialgym.rewards.inference.regression import Posterior
from dialgym.rewards.model import GAMMA, check_kind, take_transitions
from dialgym.rewards.offline.bayesian import Bayesian
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.linear import LEAST_RATINGS, LinearReward
from dialgym.rewards.offline.reader import Reader
from dialgym.threads import one_thread

# Picks come from a fresh sample for each batch, so their cost grows no faster than their number.
_CANDIDATES, _PICKS_AT_ONCE = 4000, 1000
# Draws stray further than the posterior's, so that they still disagree when it is sure.
_DRAWS, _BOLDNESS = 32, 1.5
_BEST_SHARE = 0.2
# Beside the doubt about policies: that among the best dialogues, and among all.
_WEIGHT_ON_BEST, _WEIGHT_ON_ALL = 0.1, 0.01
_ROUNDS = (0.2, 0.4, 0.7, 1.0)
_HORIZON, _LEAST_TRIES, _MOST_CELLS = 25, 5, 500
# Before any rating, the remainder's prior is widened to cover its own heavy tails.
_FIRST_WIDENING = 3.0


@one_thread()
def choose(corpus: Corpus, count: int, seed: int = 0, model: LinearReward | None = None) -> Ints:
    """The positions of the `count` unrated dialogues most worth rating, best first.

    It learns from the ratings that the corpus has already, so several rounds beat one.
    """
    return _Chooser(model or Bayesian(), corpus, seed).pick(corpus, count)


@one_thread()
def choose_in_rounds(
    model: LinearReward, corpus: Corpus, budget: int, ask: Callable[[Ints], Floats], seed: int = 0
) -> Corpus:
    """Spend a budget of ratings in four rounds, each chosen in the light of the earlier ones.

    `ask(positions)` gives those dialogues' ratings, with NaN for any that it declines. The result
    is the corpus with those ratings in place of its own.
    """
    check_count("budget", budget, least=0)
    ratings = np.full(len(corpus), np.nan)
    chooser = _Chooser(model, corpus.with_ratings(ratings), seed)
    totals = np.ceil(min(budget, len(corpus)) * np.array(_ROUNDS)).astype(np.int64)
    for count in np.diff(np.unique([0, *totals])):
        picks = chooser.pick(corpus.with_ratings(ratings), int(count))
        ratings[picks] = ask(picks)
    return corpus.with_ratings(ratings)


class _Chooser:
    def __init__(self, model: LinearReward, corpus: Corpus, seed: int) -> None:
        check_kind(corpus, Corpus)
        self.model, self.rng = model, np.random.default_rng(seed)
        self.open = ~corpus.rated
        self.design: Design | TranscriptFeatures
        if corpus.steps is None and isinstance(model, Bayesian):
            self.design, self.planner = TranscriptFeatures.of(corpus, model.encoder), None
        else:
            self.design = model.design(corpus)
            self.planner = _Planner(self.design)

    def pick(self, corpus: Corpus, count: int) -> Ints:
        check_count("the number of dialogues to choose", count)
        if count > (unrated := np.count_nonzero(self.open)):
            raise DialgymError(f"cannot choose {count:,} dialogues: only {unrated:,} are unrated")
        learnable = corpus.rated.sum() >= LEAST_RATINGS and np.ptp(corpus.votes.values) > 0
        posterior = self._infer(corpus).posterior if learnable else None
        sizes = np.diff([*range(0, count, _PICKS_AT_ONCE), count])
        return np.concatenate([self._pick(corpus, posterior, size) for size in sizes])

    def _infer(self, corpus: Corpus) -> Belief:
        if isinstance(self.design, Design):
            return self.model.infer(corpus, self.design)
        return Reader.learn(self.design, corpus).belief

    def _pick(self, corpus: Corpus, posterior: Posterior | None, count: int) -> Ints:
        candidates = self.rng.permutation(np.flatnonzero(self.open))[:_CANDIDATES]
        design = self.design.rows(corpus, candidates).astype(np.float64)
        size, target = design.shape[1], _WEIGHT_ON_ALL * _scatter(design)
        if posterior is not None:
            root = posterior.root[:size]
            if self.planner:
                strays = _BOLDNESS * root @ self.rng.normal(size=(root.shape[1], _DRAWS))
                draws = posterior.mean[:size, None] + strays
                scores = design @ draws
                promise = (scores >= np.quantile(scores, 1 - _BEST_SHARE, axis=0)).mean(axis=1)
                target += _WEIGHT_ON_BEST * _scatter(design, promise)
                target += _scatter(self.planner.best_dialogues(draws))
            covariance = root @ root.T / posterior.noise
        else:
            rated, prior = self.design.rows(corpus, np.flatnonzero(corpus.rated)), self.design.prior
            widening = _FIRST_WIDENING if prior.sparse else 1.0
            spreads = np.append(prior.signed.moments()[1], widening * prior.variances)
            covariance = np.asarray(np.linalg.inv(np.diag(1 / spreads) + rated.T @ rated))
        picks: Ints = candidates[most_telling(design, covariance, target, count)]
        self.open[picks] = False
        return picks


class _Planner:
    """The corpus as a small decision process, with each action's mean terms in each state."""

    def __init__(self, design: Design) -> None:
        steps, features = design.sample.require_steps(), design.features
        turns, width = steps.transitions(), len(steps.layout.actions)
        cells = _cells(steps)
        count, known = cells.max() + 1, np.flatnonzero(turns.actions != UNMAPPED)
        rows = steps.state_rows[known]
        pairs = cells[rows] * width + turns.actions[known]
        tries = np.bincount(pairs, minlength=count * width)
        # A first turn's terms would include the progress that its dialogue starts with.
        turns = turns._replace(times=np.maximum(turns.times, 1))
        sums = features.sums(take_transitions(turns, known), pairs, len(tries))
        self.terms = sums / np.maximum(tries, 1)[:, None] / design.scaling.scales
        going_on = ~turns.ended[known] / tries[pairs]
        self.moves = sparse.csr_array((going_on, (pairs, cells[rows + 1])), (count * width, count))
        self.starts = np.bincount(cells[steps.state_offsets[:-1]], minlength=count)
        tries = tries.reshape(count, width, 1)
        self.usable = tries >= np.minimum(tries.max(axis=1, keepdims=True), _LEAST_TRIES)
        self.progress = features.progress

    def best_dialogues(self, draws: Floats) -> Floats:
        """For each column of weights, the mean features of its best policy's dialogues."""
        progress = self.terms[:, self.progress] @ draws[self.progress]
        costs = self.terms[:, ~self.progress] @ draws[~self.progress]
        rewards, shape = progress + np.minimum(costs, 0), (*self.usable.shape[:2], -1)
        values = np.zeros((len(self.starts), draws.shape[1]))
        for _ in range(_HORIZON):
            onward = rewards + GAMMA * (self.moves @ values)
            worth = np.where(self.usable, onward.reshape(shape), -np.inf)
            values = worth.max(axis=1)
        policy = np.arange(worth.shape[1])[:, None] == worth.argmax(axis=1, keepdims=True)
        present, uses = self.starts[:, None] / self.starts.sum(), np.zeros_like(rewards)
        back = self.moves.T
        for _ in range(_HORIZON):
            taken = (present[:, None] * policy).reshape(uses.shape)
            uses += taken
            present = back @ taken
        return np.asarray(uses.T @ self.terms)


def _cells(steps: Steps) -> Ints:
    """A number for each state if they are few, and otherwise for each set of allowed actions."""
    for rows in steps.states, steps.masks:
        _, cells, sizes = np.unique(row_keys(rows), return_inverse=True, return_counts=True)
        if len(sizes) <= _MOST_CELLS:
            return cells
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.minimum(ranks, _MOST_CELLS - 1)[cells]


def _scatter(rows: Floats, weights: Floats | None = None) -> Floats:
    return np.atleast_2d(np.cov(rows, rowvar=False, aweights=weights, bias=True))


def most_telling(design: Floats, covariance: Floats, target: Floats, count: int) -> Ints:
    """Greedily pick the rows [n, D] whose ratings most reduce trace(T·Σ) (A-optimal design).

    With a noise of 1, a rating of row x lowers it by xᵀΣTΣx / (1 + xᵀΣx): its gain over its doubt.
    Each pick then takes ssᵀ off Σ, for the step s = Σx / √(1 + xᵀΣx).
    """
    covariance = covariance.copy()
    reach = design @ covariance
    gains = np.einsum("ij,ij->i", reach @ target, reach)
    doubts = 1 + np.einsum("ij,ij->i", reach, design)
    picks = np.empty(count, np.int64)
    for number in range(count):
        picks[number] = best = (gains / doubts).argmax()
        step = covariance @ design[best] / np.sqrt(doubts[best])
        aimed = target @ step
        along, across = design @ step, design @ (covariance @ aimed)
        gains += along * (along * (step @ aimed) - 2 * across)
        gains[best] = -np.inf
        doubts -= along**2
        covariance -= np.outer(step, step)
    return picks
