"""A corpus's generic terms made ready for regression, with a prior on their weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Steps
from dialgym.rewards.features.terms import Form, Terms, derive_terms
from dialgym.rewards.inference.regression import Prior

_SAMPLED_DIALOGUES, _SAMPLED_TURNS = 2500, 50_000
# The variance that all terms of a form are expected to add to a rating, as a share of its noise.
# They are small because the tails are heavy: a term with clear evidence is hardly shrunk.
_SHARES = {
    Form.FINAL: 0.01,
    Form.REACHED: 0.005,
    Form.TURNS: 0.002,
    Form.LENGTH: 0.006,
    Form.ACTIONS: 0.005,
    Form.SEEN: 0.001,
    Form.RISES: 0.015,
    Form.FALLS: 0.005,
    Form.EARLY: 0.005,
}
# A cautious prior's means, in standard deviations of the noise.
_DRIFT_CREDIT, _RARITY_COST = 0.5, 0.24
# Like any doubt, that about rare actions fades as the root of the number of ratings.
_RARITY_FADES_FROM = 200


@dataclass(frozen=True, eq=False)
class Features:
    """The terms of one corpus, standardised. Nothing here depends on a rating.

    Attributes:
        sample: The dialogues that the terms were derived from.
        centres, scales: The mean and the standard deviation of each term's total.
        standardised: The sample's own features [dialogues, terms].
    """

    terms: Terms
    sample: Steps
    centres: Floats
    scales: Floats
    standardised: Floats

    @classmethod
    def of(cls, steps: Steps, forms: tuple[Form, ...]) -> "Features":
        count = len(steps.terminated)
        most = max(1, min(_SAMPLED_DIALOGUES, _SAMPLED_TURNS * count // len(steps)))
        sample = steps.take(some(count, most)) if count > most else steps
        terms = derive_terms(sample)
        terms = terms.take(np.isin(terms.forms, forms))
        totals = terms.totals(sample, np.arange(len(sample.terminated))).astype(np.float64)
        varied = totals.std(axis=0) > 1e-6
        # A turn must be able to cost something, even if all dialogues are equally long.
        kept = varied | (terms.forms == Form.TURNS)
        centres, scales = totals.mean(axis=0)[kept], np.where(varied, totals.std(axis=0), 1)[kept]
        return cls(terms.take(kept), sample, centres, scales, (totals[:, kept] - centres) / scales)

    def design(self, steps: Steps, dialogues: Ints) -> Floats:
        """The chosen dialogues' standardised features [dialogues, terms]."""
        if steps is self.sample:
            return self.standardised[dialogues].astype(np.float32)
        totals = self.terms.totals(steps, dialogues)
        totals -= self.centres.astype(np.float32)
        totals /= self.scales.astype(np.float32)
        return totals

    @cached_property
    def prior(self) -> Prior:
        """A sparse prior about zero, with a family for each form of term."""
        forms = self.terms.forms
        shares = np.array([_SHARES[form] for form in forms.tolist()])
        # Within a form, a term that varies little is expected to matter less.
        variances = shares * self.scales / np.bincount(forms, self.scales)[forms]
        return Prior(np.zeros(len(forms)), variances, forms, sparse=True)

    def cautious_prior(self, design: Floats, merits: Floats) -> Prior:
        """The same, about a guess: the way that dialogues move is good, and rare actions cost.

        A move that clearly goes with low `merits` in the rows of `design` gets no credit.
        """
        agreement = merits.astype(np.float32) @ design * np.sign(self._drift)
        doubt = np.sqrt(np.einsum("ij,ij->j", design, design) * np.mean(merits**2))
        credit = _DRIFT_CREDIT * self._drift * (agreement > -2 * doubt)
        cost = _RARITY_COST * self._rarity / np.sqrt(1 + len(design) / _RARITY_FADES_FROM)
        return self.prior._replace(means=credit - cost)

    @cached_property
    def _drift(self) -> Floats:
        """Weights of unit spread for the way that states move, late in a dialogue above all."""
        turns, final = self.sample.transitions(), self.terms.forms == Form.FINAL
        weights = np.zeros(len(final))
        weights[final] = turns.times @ self.terms.take(final).values(turns) * self.scales[final]
        return self._of_unit_spread(weights)

    @property
    def _rarity(self) -> Floats:
        """Weights of unit spread that count each action by the logarithm of its rarity."""
        actions, weights = self.terms.forms == Form.ACTIONS, np.zeros(len(self.scales))
        uses = self.centres[actions]
        weights[actions] = np.log(np.maximum(uses.sum() / max(len(uses), 1) / uses, 1))
        return self._of_unit_spread(weights * self.scales)

    def _of_unit_spread(self, weights: Floats) -> Floats:
        return weights / (float((self.standardised @ weights).std()) or 1.0)


def some(count: int, most: int) -> Ints:
    """At most `most` of the positions below `count`, always the same ones."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
