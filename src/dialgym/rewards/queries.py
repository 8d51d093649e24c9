"""Query rules: when a dialogue is worth a rating."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import entr

from dialgym.errors import DialgymError


class Doubt(NamedTuple):
    """What a query rule knows of the dialogue that it is asked about."""

    number: int  # Dialogues before this one.
    probability: float  # Of success.
    mean: float  # Of the latent, whose probit is that probability.
    variance: float
    ratings: int  # Had so far.
    has_both_classes: bool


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
    """Ask when the truth about a dialogue would tell the model at least this many bits."""

    bits: float = 0.3

    def __call__(self, doubt: Doubt) -> bool:
        return information_gain(doubt) >= self.bits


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
    width = np.pi * np.log(2) / 2
    total = (entr(doubt.probability) + entr(1 - doubt.probability)) / np.log(2)
    spread = doubt.variance + width
    return float(total - np.sqrt(width / spread) * np.exp(-(doubt.mean**2) / (2 * spread)))
