"""Linear rewards that are stated by role: they pay on other slots, and teach a new fit there."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np

from dialgym.corpus import Layout
from dialgym.corpus.roles import check_same_roles, differ_in_slots
from dialgym.errors import DialgymError
from dialgym.rewards.features.carrying import carried, weight_map
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import Form
from dialgym.rewards.model import RewardModel, check_kind
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.linear import LEAST_COST, LinearReward


class RoleReward(LinearReward):
    """A linear reward whose outcomes keep their weights on any slots of the same task.

    A generic term takes the mean weight of the terms that differ from it only in their slots.
    """

    def for_layout(self, layout: Layout) -> Self:
        """The same reward, for these slots."""
        if not differ_in_slots(self.fitted_layout, layout):
            return super().for_layout(layout)
        check_same_roles(self.fitted_layout, layout, f"this {self.name} reward")
        moved, features = copy.copy(self), carried(self.features, layout)
        to_new, endings = weight_map(self.features, features), np.zeros(len(self.features))
        endings[self.features.of_form(Form.SEEN)] = self.ending_weights
        moved.layout, moved.features = layout, features
        moved.weights, moved.effects = to_new @ self.weights, to_new @ self.effects
        moved.ending_weights = (to_new @ endings)[features.of_form(Form.SEEN)]
        return moved

    @staticmethod
    def as_start(earlier: RewardModel) -> "RoleReward":
        """A copy of a reward that another is to start from, or an error if it is of no use."""
        check_kind(earlier, RewardModel)
        if (
            not isinstance(earlier, RoleReward)
            or earlier.layout is None
            or not earlier.ratings_used
        ):
            raise DialgymError(
                f"this {earlier.name} reward is no start for another: that takes a bayesian reward "
                "which was fitted to ratings of dialogues with states and actions"
            )
        return copy.copy(earlier)

    def teach(self, features: StepFeatures) -> StepFeatures:
        """The features, with what this reward has learnt of their outcomes as the prior."""
        self.for_layout(features.layout)
        known = features.outcomes
        if not len(known.names) or not np.array_equal(known.names, self.features.outcomes.names):
            return features
        weights, swings, deviations = self.effects[: len(known.names)].T
        scales = np.divide(swings, weights, out=np.ones_like(swings), where=weights != 0)
        learnt = known.knowing(self.weights[: len(known.names)], deviations / scales)
        return replace(features, outcomes=learnt)

    def inform(self, design: Design) -> Design:
        """The same for a design, whose generic terms are shrunk towards this reward's weights."""
        features, noise = self.teach(design.features), self.least_cost / LEAST_COST
        swings = weight_map(self.features, features) @ self.weights * design.scaling.scales
        return replace(
            design, features=features, means=swings[len(features.outcomes.names) :] / noise
        )
