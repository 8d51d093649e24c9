"""What `bayesian`, `unrated`, `paradise` and `preference` share: a weighted sum of step features.

A turn's reward is progress minus cost. Progress is paid at the end, or as the change in a function
of the state, so it cancels around any loop; and every turn has a cost. So stalling cannot pay. A
dialogue that ends where the corpus's dialogues never do is charged as a failure, so quitting
cannot pay either.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus, Layout, Steps, Transitions
from dialgym.errors import DialgymError, check_choice
from dialgym.rewards.features.bases import row_keys
from dialgym.rewards.features.dialogue import fixed_sample
from dialgym.rewards.features.outcomes import Outcomes
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import Form, TermTable
from dialgym.rewards.inference.ratings import Belief, check_rating
from dialgym.rewards.inference.regression import Prior, Problem, nearest_within, regress
from dialgym.rewards.model import GAMMA, RewardModel, take_transitions
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.tariff import Guards, tariff
from dialgym.rewards.payment import Kernel

LEAST_RATINGS = 10

_SAMPLED_TURNS = 1500
# What a turn costs at least, in standard deviations of the ratings' noise.
LEAST_COST = 0.01
# An ending is abrupt if its odds are below those of all but this share of the corpus's endings.
_ABRUPT_SHARE = 0.02
# The full charge is the gap between these quantiles of the corpus's predicted ratings.
_WORST_BEST = 0.03, 0.99


class Influence(NamedTuple):
    """How one feature bears on the predicted rating.

    Attributes:
        weight: The rating gained for each unit of the feature.
        swing, deviation: That gained when the feature grows by its standard deviation between
            dialogues, and the posterior standard deviation of this gain.
    """

    name: str
    weight: float
    swing: float
    deviation: float


class LinearReward(RewardModel):
    """A reward that is linear in step features. A subclass picks them, and writes `infer`.

    It is fitted without discounting, and pays the same whatever the agent's γ.

    Attributes:
        baseline: The predicted rating of a dialogue in which nothing has happened yet.
    """

    version = 2
    forms: ClassVar[tuple[Form, ...]] = tuple(Form)
    features: StepFeatures

    def __init__(self, gamma: float = GAMMA, outcomes: bool = False) -> None:
        super().__init__(gamma)
        check_choice("outcomes", outcomes, (True, False))
        self.outcomes = outcomes

    def design(self, corpus: Corpus) -> Design:
        """The features that it weighs: the outcomes if it asks for them, or else its own terms."""
        known = self.known_outcomes(corpus.require_steps().layout)
        return Design.of(corpus, () if len(known.names) else self.forms, known)

    def known_outcomes(self, layout: Layout) -> Outcomes:
        return Outcomes.of(layout) if self.outcomes else Outcomes.none(layout)

    @abstractmethod
    def infer(self, corpus: Corpus, design: Design) -> Belief:
        """What the corpus's ratings say about the weights of these features."""

    def check_ratings(self, corpus: Corpus) -> None:
        super().check_ratings(corpus)
        if corpus.rated.sum() < LEAST_RATINGS:
            raise DialgymError(
                f"too few ratings to learn from: {corpus.rated.sum()} dialogues are rated, and "
                f"the {self.name} reward needs at least {LEAST_RATINGS}"
            )
        check_rating(np.abs(corpus.votes.values).max())

    def learn(self, corpus: Corpus) -> None:
        design = self.design(corpus)
        posterior, unit, level, *_ = self.infer(corpus, design)
        features, (centres, scales), size = design.features, design.scaling, len(design.features)
        sample, least = design.sample.require_steps(), LEAST_COST * np.sqrt(posterior.noise)
        turns = _distinct_turns(sample)
        costs = np.zeros((len(turns.actions), len(posterior.mean)))
        costs[:, :size] = features.values(turns) * ~features.progress / scales
        swings = nearest_within(posterior, costs, -least)[:size] * unit

        self.features, self.weights = features, swings / scales
        # The ratings' level is never paid: an agent that cannot tell the first turn from a later
        # one in the same state would take it for something to earn, or to lose, again.
        self.opening = float(_opening_progress(features, sample) @ self.weights)
        self.baseline = float(level - self.weights @ centres + self.opening)
        self.least_cost = float(least * unit)
        self.quitting_cost = float(np.ptp(np.quantile(design.sample_rows @ swings, _WORST_BEST)))
        self.ending_weights, self.usual_odds = _ending_odds(features, sample)
        # The two measures of length offset each other, and only make sense together.
        readable, lengths = np.eye(size), design.sample_rows[:, features.turns]
        correlations = lengths @ design.sample_rows / len(lengths)
        readable[features.turns] += features.of_form(Form.LENGTH) * correlations
        deviations = np.linalg.norm(readable @ posterior.root[:size], axis=1) * unit
        self.effects = np.column_stack([readable @ swings / scales, readable @ swings, deviations])

    def kernel(self) -> Kernel:
        guards = Guards(self.least_cost, self.opening, self.usual_odds, self.quitting_cost)
        return tariff(self.features, self.weights, self.ending_weights, guards)

    def turn_rewards(self, transitions: Transitions) -> Floats:
        return self.run_kernel(transitions)

    def predict(self, corpus: Corpus) -> Floats:
        """Each dialogue's predicted rating: `baseline` plus the plain sum of its rewards."""
        return corpus.require_steps().returns(self.rewards(corpus)) + self.baseline

    def influences(self) -> list[Influence]:
        """Every feature, those that move predictions most coming first."""
        self.check_fits(self.fitted_layout)
        rows = zip(
            self.features.names, self.features.of_form(Form.LENGTH), self.effects, strict=True
        )
        found = [Influence(name, *row.tolist()) for name, hidden, row in rows if not hidden]
        return sorted(found, key=lambda influence: -abs(influence.swing))

    def state(self) -> dict[str, Any]:
        state = super().state()
        if (features := state.pop("features", None)) is None:
            return state
        return state | _prefixed("outcomes", features.outcomes) | _prefixed("terms", features.terms)

    def migrate(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """Version 1 had generic terms alone, and pays as it did."""
        state.pop("cautious", None)
        return (
            state | {"outcomes": False} | _prefixed("outcomes", Outcomes.none(self.fitted_layout))
        )

    def restore(self, state: dict[str, Any]) -> None:
        if self.layout is None:
            super().restore(state)
            return
        outcomes = Outcomes(*(state.pop(f"outcomes.{name}") for name in Outcomes._fields))
        terms = TermTable(*(state.pop(f"terms.{name}") for name in TermTable._fields))
        super().restore(state)
        self.features = StepFeatures(self.fitted_layout, outcomes, terms)
        self.features.check()
        if self.weights.shape != (len(self.features),) or not np.isfinite(self.weights).all():
            raise ValueError("its weights do not fit its features")


def _prefixed(prefix: str, table: Outcomes | TermTable) -> dict[str, Any]:
    return {f"{prefix}.{name}": column for name, column in table._asdict().items()}


def _distinct_turns(steps: Steps) -> Transitions:
    turns = steps.transitions()
    keys = row_keys(np.column_stack(turns[:3]))
    # The latest of each kind, which the logarithm of the length charges least.
    order = np.argsort(-turns.times, kind="stable")
    distinct = order[np.unique(keys[order], return_index=True)[1]]
    return take_transitions(turns, distinct[fixed_sample(len(distinct), _SAMPLED_TURNS)])


def _standing_still(features: StepFeatures, steps: Steps, rows: Ints) -> Floats:
    """[rows, features] What these turns would add, were they to stay in the state they leave."""
    states, times = steps.states[steps.state_rows[rows]], np.zeros(len(rows), np.int64)
    return features.values(Transitions(states, steps.actions[rows], states, times, times > 0))


def _opening_progress(features: StepFeatures, steps: Steps) -> Floats:
    """The mean of each term of progress in the dialogues' first states."""
    values = _standing_still(features, steps, steps.offsets[:-1]).mean(axis=0)
    return np.asarray(values * (features.of_form(Form.FINAL) | features.of_form(Form.REACHED)))


def _ending_odds(features: StepFeatures, steps: Steps) -> tuple[Floats, float]:
    """Weights for the log odds that a turn is the last, and the lowest odds that are usual.

    They read the state before the turn: saying goodbye is no excuse, and being quick no fault.
    """
    last = steps.last
    parts = np.flatnonzero(last), np.flatnonzero(~last)
    rows = np.concatenate([part[fixed_sample(len(part), _SAMPLED_TURNS)] for part in parts])
    signs = _standing_still(features, steps, rows)[:, features.of_form(Form.SEEN)]
    scales = signs.std(axis=0) + 0.1
    problem = Problem.plain((signs - signs.mean(axis=0)) / scales, last[rows], binary=True)
    weights = regress(problem, Prior.ridge(len(scales))).mean[:-1] / scales
    return weights, float(np.quantile(signs[last[rows]] @ weights, _ABRUPT_SHARE))
