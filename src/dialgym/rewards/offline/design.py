"""A corpus's step features, derived and scaled for a regression. Nothing here reads a rating."""

from dataclasses import dataclass, replace

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.rewards.features.dialogue import Scaling, fixed_sample
from dialgym.rewards.features.outcomes import Outcomes
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import Form, derive_terms
from dialgym.rewards.inference.regression import Prior

_SAMPLED_DIALOGUES, _SAMPLED_TURNS = 2500, 50_000


@dataclass(frozen=True, eq=False)
class Design:
    """Features with their scaling.

    Attributes:
        sample: The dialogues that both were derived from.
        sample_rows: [sample, features] Those dialogues' own scaled features.
        means: Of the generic terms' weights before any rating, as for `Prior`.
    """

    features: StepFeatures
    scaling: Scaling
    sample: Corpus
    sample_rows: Floats
    means: Floats | float = 0.0

    @classmethod
    def of(cls, corpus: Corpus, forms: tuple[Form, ...], known: Outcomes) -> "Design":
        steps = corpus.require_steps()
        most = max(1, min(_SAMPLED_DIALOGUES, _SAMPLED_TURNS * len(corpus) // len(steps)))
        sample = corpus
        if len(corpus) > most:
            sample = replace(corpus, turns=None).take(fixed_sample(len(corpus), most))
        terms = derive_terms(sample.require_steps())
        features = StepFeatures(steps.layout, known, terms).keeping(forms)
        totals = features.totals(sample, np.arange(len(sample)))
        # An outcome or a turn must be able to cost something, even if these dialogues are alike.
        kept = (np.ptp(totals, axis=0) > 1e-5) | features.of_form(Form.TURNS)
        kept[: len(known.names)] = True
        features = replace(features, terms=features.terms.take(kept[len(known.names) :]))
        scaling = Scaling.of(totals[:, kept])
        return cls(features, scaling, sample, scaling(totals[:, kept]))

    def rows(self, corpus: Corpus, dialogues: Ints) -> Floats:
        """[dialogues, features] The chosen dialogues' scaled features."""
        if corpus.steps is self.sample.steps:
            return self.sample_rows[dialogues]
        return self.scaling(self.features.totals(corpus, dialogues))

    def doubts(self, rows: Floats) -> Floats | None:
        """[dialogues] How unsure the outcomes in these scaled rows are."""
        outcomes, (centres, scales) = self.features.outcomes, self.scaling
        known = slice(len(outcomes.names))
        return outcomes.doubts(rows[:, known] * scales[known] + centres[known])

    @property
    def prior(self) -> Prior:
        return self.features.prior(self.scaling.scales)._replace(means=self.means)
