"""Fit the prior for text to the public rated corpora."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from dialgym.arrays import Floats, group_of_rows
from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.corpus.public import USS_NAMES, read_convai2, read_uss
from dialgym.errors import DialgymError
from dialgym.rewards.features.text import TextFeatures, dialogue_marks
from dialgym.rewards.text.choice import ENCODERS
from dialgym.rewards.text.prior import TextPrior

_PENALTY = 15.0
# A turn's target mixes its own rating, where it has one on the same scale, with its dialogue's.
_OWN_SHARE = 0.7
_FORM_SIZE = 0.1  # Of a measure of form, beside a unit vector.


def public_corpora(data: Path) -> dict[str, Corpus]:
    """The rated corpora with text, from a folder with their archives in rated/ and dstc2/."""
    if not ((data / "rated").is_dir() and (data / "dstc2").is_dir()):
        raise DialgymError(
            f"{data} must hold the public corpora, as files or tar archives: USS, ConvAI2 and "
            "BETOLD in the folder rated, and DSTC2 in the folder dstc2"
        )
    corpora = {name: read_uss(data / "rated", name) for name in USS_NAMES}
    corpora["ConvAI2"], corpora["DSTC2"] = read_convai2(data / "rated"), read_dstc2(data / "dstc2")
    return corpora


def fit_prior(corpora: Mapping[str, Corpus], encoders: Iterable[str] = ENCODERS) -> TextPrior:
    """A head for each corpus under each encoder."""
    rated = {name: corpus.take(corpus.rated).visible() for name, corpus in corpora.items()}
    heads: dict[str, list[Floats]] = {}
    for encoder in encoders:
        for name, corpus in rated.items():
            features = TextFeatures.of(corpus.require_turns(), encoder, TextPrior({}, {}, {}))
            head = _head(features, corpus, turns_count=name in USS_NAMES)
            heads.setdefault(features.fingerprint, []).append(head)
    return TextPrior(
        {name: "USS" if name in USS_NAMES else name for name in rated},
        {fingerprint: np.array(found, np.float32) for fingerprint, found in heads.items()},
        {name: dialogue_marks(corpus.require_turns()) for name, corpus in corpora.items()},
    )


def _head(features: TextFeatures, corpus: Corpus, turns_count: bool) -> Floats:
    """A ridge regression of each turn's rating on its vectors and form."""
    from sklearn.linear_model import Ridge

    turns = corpus.require_turns()
    y = corpus.ratings[group_of_rows(turns.offsets)]
    if turns_count and turns.ratings is not None:
        y += _OWN_SHARE * np.nan_to_num(turns.ratings - y)
    embedded = features.embed(turns)
    scales = np.ones(sum(part.shape[1] for part in embedded))
    scales[-embedded.form.shape[1] :] = _FORM_SIZE / (embedded.form.std(axis=0) + 0.05)
    fitted = Ridge(_PENALTY).fit(np.hstack(embedded) * scales, y / corpus.ratings.std())
    return np.asarray(fitted.coef_ * scales)
