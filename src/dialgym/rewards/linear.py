"""What `bayesian`, `paradise` and `preference` share: a weighted sum of generic terms.

A turn's reward is progress minus cost. Progress is the change in a function of the state, so it
cancels around any loop, and every turn has a cost: stalling cannot pay. A dialogue that ends where
the corpus's dialogues never do is charged as a failure: nor can quitting.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.bases import row_keys
from dialgym.rewards.features import Features, some
from dialgym.rewards.model import RewardModel, take_transitions
from dialgym.rewards.regression import Posterior, Prior, Problem, nearest_within, regress
from dialgym.rewards.terms import Form, Terms

LEAST_RATINGS = 10

_SAMPLED_TURNS = 1500
# What a turn costs at least, as a share of the ratings' unexplained spread.
_LEAST_COST = 0.01
# An ending is abrupt if it is less likely than all but this share of the corpus's endings. The
# charge is full where its odds are this much lower still, in logarithms.
_ABRUPT_SHARE, _ABRUPT_RAMP = 0.01, 1.0
_PROGRESS, _COST, _RIPENESS = range(3)


class Belief(NamedTuple):
    """A posterior whose first weights are the terms', and the way from scores to ratings."""

    posterior: Posterior
    unit: float = 1.0
    level: float = 0.0


class Influence(NamedTuple):
    """How one term bears on the predicted rating.

    Attributes:
        weight, deviation: The rating gained for each unit of the term, and its uncertainty.
        swing: That weight times the term's standard deviation between dialogues.
    """

    name: str
    weight: float
    deviation: float
    swing: float


class LinearReward(RewardModel):
    """A reward that is linear in generic terms. A subclass picks their forms, and writes `infer`.

    It is fitted without discounting, and pays the same whatever the agent's γ.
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
        if np.ptp(corpus.votes.values) == 0:
            raise DialgymError(
                f"the ratings are all alike ({corpus.votes.values[0]:g}): there is nothing to "
                "learn from until some dialogues are rated better than others"
            )

    def learn(self, corpus: Corpus) -> None:
        features = Features.of(corpus.require_steps(), self.forms)
        posterior, unit, level = self.infer(corpus, features)
        terms, size = features.terms, len(features.scales)
        turns = _distinct_turns(features.sample)
        costs = np.zeros((len(turns.actions), len(posterior.mean)))
        costs[:, :size] = terms.values(turns) * ~terms.progress / features.scales
        least = _LEAST_COST * np.sqrt(posterior.noise)
        weights = nearest_within(posterior, costs, -least)[:size] * unit / features.scales

        self.least_cost = float(least * unit)
        self.start = float(level - weights @ features.centres)
        self.deviations = np.linalg.norm(posterior.root[:size], axis=1) * unit / features.scales
        self.spreads = features.scales
        watched, ripeness, self.ripe = _ending_odds(features)
        self.terms = Terms(*map(np.concatenate, zip(terms, watched, strict=True)))
        self.weights = np.append(weights, ripeness)
        self.parts = np.append(
            np.where(terms.progress, _PROGRESS, _COST), np.full(len(ripeness), _RIPENESS)
        )
        self.quitting_cost = float(np.ptp(features.standardised @ (weights * features.scales)))

    def turn_rewards(self, transitions: Transitions) -> Floats:
        count = len(transitions.actions)
        sums = np.zeros((count, 3))
        self.terms.add_up(transitions, np.arange(count), self.parts, self.weights, sums)
        progress, cost, ripeness = sums.T
        rewards = (
            progress + np.minimum(cost, -self.least_cost) + self.start * (transitions.times == 0)
        )
        if transitions.ended.any():
            abruptness = ((self.ripe - ripeness) / _ABRUPT_RAMP).clip(0, 1)
            rewards -= self.quitting_cost * abruptness * transitions.ended
        return np.asarray(rewards)

    def predict(self, corpus: Corpus) -> Floats:
        """Each dialogue's predicted rating: the plain sum of its rewards."""
        return corpus.require_steps().returns(self.rewards(corpus))

    def influences(self) -> list[Influence]:
        """Every term, those that move predictions most coming first."""
        size = len(self.spreads)
        names = self.terms.names(self.fitted_layout)[:size]
        columns = self.weights[:size], self.deviations, self.weights[:size] * self.spreads
        found = map(Influence, names, *(column.tolist() for column in columns))
        return sorted(found, key=lambda influence: -abs(influence.swing))

    def state(self) -> dict[str, Any]:
        state = super().state()
        return state | {
            f"terms.{name}": column for name, column in state.pop("terms")._asdict().items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.terms = Terms(*(state.pop(f"terms.{name}") for name in Terms._fields))
        super().restore(state)
        # Compiled code checks no bounds.
        width = len(self.fitted_layout.features)
        columns = *self.terms, self.weights, self.parts
        if not (
            all(column.shape == (len(self.weights),) for column in columns)
            and all(column.dtype == np.int64 for column in (*self.terms[:3], self.parts))
            and np.isin(self.terms.signals, range(width)).all()
            and np.isin(self.parts, (_PROGRESS, _COST, _RIPENESS)).all()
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


def _ending_odds(features: Features) -> tuple[Terms, Floats, float]:
    """Terms and weights for the log odds that dialogues end in a state, and the usual least."""
    terms, sample = features.terms, features.sample
    watched = terms.take(np.isin(terms.forms, (Form.SEEN, Form.TURNS, Form.LENGTH)))
    last = np.zeros(len(sample), np.bool_)
    last[sample.offsets[1:] - 1] = True
    endings, others = np.flatnonzero(last), np.flatnonzero(~last)
    rows = np.concatenate([part[some(len(part), _SAMPLED_TURNS)] for part in (endings, others)])
    values = watched.values(take_transitions(sample.transitions(), rows))
    scales = values.std(axis=0) + 0.1
    design = np.column_stack([(values - values.mean(axis=0)) / scales, np.ones(len(rows))])
    problem = Problem(design, last[rows], True, np.full(len(rows), -1), np.ones(len(rows)))
    weights = regress(problem, Prior.ridge(len(scales)).with_intercepts(1)).mean[:-1] / scales
    return watched, weights, float(np.quantile(values[last[rows]] @ weights, _ABRUPT_SHARE))
