"""Query rules: when a dialogue is worth a rating."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.errors import DialgymError

# At a pace of 1, `InformationGain` aims at this many ratings times the root of the dialogues held.
USUAL_PACE = 2.6
# A rating of a typical dialogue tells about this many bits, over the number of ratings so far.
_USUAL_BITS = 6.0
# Below this share of its aim it asks regardless, in case the model is sure and wrong.
_LEAST_SHARE = 0.6


class Assessment(NamedTuple):
    """What a query rule knows of the dialogue that it is asked about."""

    number: int  # Dialogues before this one.
    probability: float  # Of success.
    mean: float  # Of the latent behind a rating.
    variance: float
    bits: float  # What a rating would tell the model.
    ratings: int  # Had so far.
    has_both_classes: bool
    reliability: float  # Of the rater, as the model sees it: from 0 to 1.


#: Any function that says whether to ask.
QueryRule: TypeAlias = Callable[[Assessment], bool]


@dataclass(frozen=True)
class UncertaintyBand:
    """Su et al.'s rule: ask when 1 − λ ≤ p ≤ λ, with λ falling from 1 over the first dialogues.

    It also asks until there are ratings of both classes. Without that, a model whose first
    ratings are all alike grows certain, and never asks again.
    """

    threshold: float = 0.85
    dialogues: int = 50

    def __call__(self, dialogue: Assessment) -> bool:
        fallen = min(1.0, (dialogue.number + 1) / self.dialogues)
        edge = 1 - (1 - self.threshold) * fallen
        return not dialogue.has_both_classes or 1 - edge <= dialogue.probability <= edge


@dataclass(frozen=True)
class InformationGain:
    """Ask when a rating of the dialogue would tell the model enough.

    The bar rises steeply as the ratings pass 2.6·pace·√dialogues. So the questions come early,
    when they help most, grow ever rarer, and never stop.

    Args:
        pace: Scales the number of questions. At 1, it asks about 75 times in 850 dialogues.
    """

    pace: float = 1.0

    def __post_init__(self) -> None:
        if not self.pace > 0:
            raise DialgymError(f"pace must be above 0, not {self.pace!r}")

    def __call__(self, dialogue: Assessment) -> bool:
        ahead = dialogue.ratings / (USUAL_PACE * self.pace * math.sqrt(dialogue.number + 1))
        bar = _USUAL_BITS * ((ahead - _LEAST_SHARE) / (1 - _LEAST_SHARE)) ** 3
        return bool(dialogue.bits * (dialogue.ratings + 1) >= bar)


@dataclass(frozen=True)
class AtRandom:
    """Ask about a fixed share of dialogues, blindly: the control for the other rules."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise DialgymError(f"the share to ask about must be from 0 to 1, not {self.share!r}")

    def __call__(self, dialogue: Assessment) -> bool:
        return bool(np.random.default_rng([self.seed, dialogue.number]).random() < self.share)
