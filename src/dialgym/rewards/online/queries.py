"""Query rules: when a dialogue is worth a rating."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.errors import DialgymError

# The bar that `InformationGain` sets, in bits. These let ratings grow as dialogues to the 0.6.
_BITS, _EASING = 1.5, 1.2


class Doubt(NamedTuple):
    """What a query rule knows of the dialogue that it is asked about."""

    number: int  # Dialogues before this one.
    probability: float  # Of success.
    mean: float  # Of the latent, whose probit is that probability.
    variance: float
    ratings: int  # Had so far.
    has_both_classes: bool
    reliability: float  # Of the rater, as the model sees it: from 0 to 1.


#: Any function that says whether to ask.
QueryRule: TypeAlias = Callable[[Doubt], bool]


@dataclass(frozen=True)
class UncertaintyBand:
    """Su et al.'s rule: ask when 1 − λ ≤ p ≤ λ, with λ falling from 1 over the first dialogues.

    It also asks until there are ratings of both classes. Without that, a model whose first
    ratings are all alike grows certain, and never asks again.
    """

    threshold: float = 0.85
    dialogues: int = 50

    def __call__(self, doubt: Doubt) -> bool:
        fallen = min(1.0, (doubt.number + 1) / self.dialogues)
        edge = 1 - (1 - self.threshold) * fallen
        return not doubt.has_both_classes or 1 - edge <= doubt.probability <= edge


@dataclass(frozen=True)
class InformationGain:
    """Ask when the truth about a dialogue would tell the model enough.

    The bar rises with the ratings spent and falls with the dialogues held. So the questions are
    spread over a policy's life, grow ever rarer, and never stop. A less reliable rater is asked
    more often.

    Args:
        pace: Scales the number of questions. At 1, a rater who is wrong one time in seven is
            asked about 75 times in 850 dialogues.
    """

    pace: float = 1.0

    def __post_init__(self) -> None:
        if not self.pace > 0:
            raise DialgymError(f"pace must be above 0, not {self.pace!r}")

    def __call__(self, doubt: Doubt) -> bool:
        bar = (doubt.ratings / self.pace) ** 2 * (doubt.reliability / (doubt.number + 1)) ** _EASING
        return bool(information_gain(doubt) >= _BITS * bar)


@dataclass(frozen=True)
class AtRandom:
    """Ask about a fixed share of dialogues, blindly: the control for the other rules."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise DialgymError(f"the share to ask about must be from 0 to 1, not {self.share!r}")

    def __call__(self, doubt: Doubt) -> bool:
        return bool(np.random.default_rng([self.seed, doubt.number]).random() < self.share)


def information_gain(doubt: Doubt) -> float:
    """Bits shared by success and the latent: BALD, in Houlsby et al.'s (2011) approximation."""
    width = math.pi * math.log(2) / 2
    total = -sum(p * math.log2(p) for p in (doubt.probability, 1 - doubt.probability) if p)
    spread = doubt.variance + width
    return total - math.sqrt(width / spread) * math.exp(-(doubt.mean**2) / (2 * spread))
