"""What `bayesian`, `paradise` and `preference` share: a weighted sum of generic terms.

A turn's reward is progress minus cost. Progress is the change in a function of the state, so it
cancels around any loop, and every turn has a cost: stalling cannot pay. A dialogue that ends where
the corpus's dialogues never do is charged as a failure, so quitting cannot pay either.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.features.bases import row_keys
from dialgym.rewards.features.standardised import Features, some
from dialgym.rewards.features.terms import Form, Terms
from dialgym.rewards.inference.regression import Posterior, Prior, Problem, nearest_within, regress
from dialgym.rewards.model import RewardModel, take_transitions

LEAST_RATINGS = 10

_LARGEST_RATING = 1e15
_SAMPLED_TURNS = 1500
# What a turn costs at least, in standard deviations of the ratings' noise.
_LEAST_COST = 0.01
# An ending is abrupt if its odds are below those of all but this share of the corpus's endings.
# The charge grows from nothing to full between these two shortfalls in log odds.
_ABRUPT_SHARE, _ABRUPT_SHORTFALLS = 0.02, (1.0, 3.0)
# The full charge is the gap between these quantiles of the corpus's predicted ratings.
_WORST_BEST = 0.03, 0.99


class Belief(NamedTuple):
    """A posterior whose first weights are the terms', and the way from scores to ratings."""

    posterior: Posterior
    unit: float = 1.0
    level: float = 0.0


class Influence(NamedTuple):
    """How one term bears on the predicted rating.

    Attributes:
        weight: The rating gained for each unit of the term.
        swing, deviation: That gained when the term grows by its standard deviation between
            dialogues, and the posterior standard deviation of this gain.
    """

    name: str
    weight: float
    swing: float
    deviation: float


class LinearReward(RewardModel):
    """A reward that is linear in generic terms. A subclass picks their forms, and writes `infer`.

    It is fitted without discounting, and pays the same whatever the agent's γ.

    Attributes:
        baseline: The predicted rating of a dialogue in which nothing has happened yet.
    """

    forms: ClassVar[tuple[Form, ...]] = tuple(Form)

    @abstractmethod
    def infer(self, corpus: Corpus, features: Features) -> Belief:
        """What the corpus's ratings say about the weights of these features."""

    def check_ratings(self, corpus: Corpus) -> None:
        super().check_ratings(corpus)
        if corpus.rated.sum() < LEAST_RATINGS:
            raise DialgymError(
                f"too few ratings to learn from: {corpus.rated.sum()} dialogues are rated, and "
                f"the {self.name} reward needs at least {LEAST_RATINGS}"
            )
        if np.abs(corpus.votes.values).max() > _LARGEST_RATING:
            raise DialgymError(f"a rating is over the limit of ±{_LARGEST_RATING:g}")
        if np.ptp(corpus.votes.values) < 1 / _LARGEST_RATING:
            raise DialgymError(
                f"the ratings are all alike ({corpus.votes.values[0]:g}): there is nothing to "
                "learn from until some dialogues are rated better than others"
            )

    def learn(self, corpus: Corpus) -> None:
        features = Features.of(corpus.require_steps(), self.forms)
        posterior, unit, level = self.infer(corpus, features)
        terms, scales, size = features.terms, features.scales, len(features.scales)
        turns, least = _distinct_turns(features.sample), _LEAST_COST * np.sqrt(posterior.noise)
        costs = np.zeros((len(turns.actions), len(posterior.mean)))
        costs[:, :size] = terms.values(turns) * ~terms.progress / scales
        swings = nearest_within(posterior, costs, -least)[:size] * unit

        self.terms, self.weights = terms, swings / scales
        # The ratings' level is never paid: an agent that cannot tell the first turn from a later
        # one in the same state would take it for something to earn, or to lose, again.
        self.opening = float(_opening_progress(terms, features.sample) @ self.weights)
        self.baseline = float(level - self.weights @ features.centres + self.opening)
        self.least_cost = float(least * unit)
        self.quitting_cost = float(np.ptp(np.quantile(features.standardised @ swings, _WORST_BEST)))
        self.ending_weights, self.usual_odds = _ending_odds(terms, features.sample)
        # The two measures of length offset each other, and only make sense together.
        length, readable = terms.forms == Form.LENGTH, np.eye(size)
        lengths = features.standardised[:, terms.forms == Form.TURNS].ravel()
        readable[terms.forms == Form.TURNS] += (
            length * (lengths @ features.standardised) / len(lengths)
        )
        deviations = np.linalg.norm(readable @ posterior.root[:size], axis=1) * unit
        self.effects = np.column_stack([readable @ swings / scales, readable @ swings, deviations])

    def turn_rewards(self, transitions: Transitions) -> Floats:
        terms, count = self.terms, len(transitions.actions)
        parts, sums = terms.progress.astype(np.int64), np.zeros((count, 2))
        costs, progress = terms.add_up(transitions, np.arange(count), parts, self.weights, sums).T
        rewards: Floats = progress + np.minimum(costs, -self.least_cost)
        rewards[transitions.times == 0] -= self.opening
        if len(ended := transitions.ended.nonzero()[0]):
            odds = _ending_signs(terms, transitions, ended) @ self.ending_weights
            full = 0, self.quitting_cost
            rewards[ended] -= np.interp(self.usual_odds - odds, _ABRUPT_SHORTFALLS, full)
        return rewards

    def predict(self, corpus: Corpus) -> Floats:
        """Each dialogue's predicted rating: `baseline` plus the plain sum of its rewards."""
        return corpus.require_steps().returns(self.rewards(corpus)) + self.baseline

    def influences(self) -> list[Influence]:
        """Every term, those that move predictions most coming first."""
        terms = zip(
            self.terms.names(self.fitted_layout), self.terms.forms, self.effects, strict=True
        )
        found = [Influence(name, *row.tolist()) for name, form, row in terms if form != Form.LENGTH]
        return sorted(found, key=lambda influence: -abs(influence.swing))

    def state(self) -> dict[str, Any]:
        state = super().state()
        columns = state.pop("terms")._asdict()
        return state | {f"terms.{name}": column for name, column in columns.items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.terms = Terms(*(state.pop(f"terms.{name}") for name in Terms._fields))
        super().restore(state)
        # Compiled code checks no bounds.
        if not (
            all(column.shape == (len(self.weights),) for column in (*self.terms, self.weights))
            and all(column.dtype == np.int64 for column in self.terms[:3])
            and np.isin(self.terms.signals, range(len(self.fitted_layout.features))).all()
            and np.isfinite(self.weights).all()
        ):
            raise ValueError("its terms do not fit together")


def _distinct_turns(steps: Steps) -> Transitions:
    turns = steps.transitions()
    keys = row_keys(np.column_stack(turns[:3]))
    # The latest of each kind, which the logarithm of the length charges least.
    order = np.argsort(-turns.times, kind="stable")
    distinct = order[np.unique(keys[order], return_index=True)[1]]
    return take_transitions(turns, distinct[some(len(distinct), _SAMPLED_TURNS)])


def _opening_progress(terms: Terms, steps: Steps) -> Floats:
    """The mean of each term of progress in the dialogues' first states."""
    firsts = take_transitions(steps.transitions(), steps.offsets[:-1])
    values = terms.values(firsts._replace(next_observations=firsts.observations))
    return np.asarray(values.mean(axis=0) * terms.progress)


def _ending_signs(terms: Terms, transitions: Transitions, rows: Ints) -> Floats:
    """The state before these turns: saying goodbye is no excuse, and being quick no fault."""
    turns = take_transitions(transitions, rows)
    signs = terms.values(turns._replace(next_observations=turns.observations))
    return signs[:, terms.forms == Form.SEEN]


def _ending_odds(terms: Terms, steps: Steps) -> tuple[Floats, float]:
    """Weights for the log odds that a turn is the last, and the lowest odds that are usual."""
    last = np.zeros(len(steps), np.bool_)
    last[steps.offsets[1:] - 1] = True
    endings, others = np.flatnonzero(last), np.flatnonzero(~last)
    rows = np.concatenate([part[some(len(part), _SAMPLED_TURNS)] for part in (endings, others)])
    signs = _ending_signs(terms, steps.transitions(), rows)
    scales = signs.std(axis=0) + 0.1
    problem = Problem.plain((signs - signs.mean(axis=0)) / scales, last[rows], binary=True)
    weights = regress(problem, Prior.ridge(len(scales))).mean[:-1] / scales
    return weights, float(np.quantile(signs[last[rows]] @ weights, _ABRUPT_SHARE))
