"""The part of `bayesian` that judges a dialogue by its acts and text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dialgym.arrays import Floats, group_of_rows
from dialgym.corpus import Corpus, Turns
from dialgym.domain.vocabulary import FIELD_MASK, Kind
from dialgym.errors import note
from dialgym.files import PathLike
from dialgym.rewards.features.acts import ActFeatures, understood
from dialgym.rewards.features.dialogue import Scaling
from dialgym.rewards.features.text import TextFeatures
from dialgym.rewards.features.transcripts import Pooled, TranscriptFeatures
from dialgym.rewards.inference.ratings import (
    Belief,
    Scale,
    held_out_scores,
    learn_ratings,
    number_raters,
)
from dialgym.rewards.text.choice import AUTO, can_read_text

_LEAST_RATED_TURNS, _MOST_DIALOGUES, _FOLDS = 30, 4000, 10

_MOST_UNTRACKED = 0.05  # Past this share, acts that the tracker does not know need a reader.
_PENALTY = 50.0
# The mean and the variance of the weight of what the ratings of single turns taught.
_TURNS_WEIGHT = 0.15, 0.03


class Lesson(NamedTuple):
    """A reader, with the belief that it came from.

    Attributes:
        held_out: For each rated dialogue, the prediction had its ratings not been seen.
    """

    reader: "Reader"
    belief: Belief
    held_out: Floats


@dataclass(frozen=True, eq=False)
class Reader:
    """Predicts a rating as level + features · weights + recent turns · turn_weights."""

    features: TranscriptFeatures
    weights: Floats
    turn_weights: Floats
    level: float

    @classmethod
    def unrated(cls, features: TranscriptFeatures) -> "Reader":
        """The reader that has only the prior to go by. Its scale is its own."""
        return cls(features, np.asarray(features.prior.means), np.zeros_like(features.usual), 0.0)

    @classmethod
    def learn(cls, features: TranscriptFeatures, corpus: Corpus, scale: Scale = "auto") -> Lesson:
        """What a corpus's ratings, and those of its single turns, say about these features."""
        rated, votes = np.flatnonzero(corpus.rated), corpus.votes
        pooled, prior = features.pooled(corpus, rated), features.prior
        design, size = features.design(pooled), len(prior.variances)
        turn_weights, turn_level = np.zeros(len(features.usual)), 0.0
        if (heads := _turn_heads(features, corpus)) is not None:
            # A dialogue's own turn ratings would flatter the head, so each uses another fold's.
            opinions = np.einsum("ij,ij->i", pooled.recent, heads[rated % _FOLDS])
            spread = opinions.std() or 1.0
            turn_weights, turn_level = heads.mean(axis=0) / spread, -opinions.mean() / spread
            design = np.column_stack([design, opinions / spread + turn_level])
            prior = prior.with_family(*_TURNS_WEIGHT)
        # Votes on one dialogue share all that the features miss, so they count as their mean.
        alone = np.diff(votes.offsets)[rated] == 1
        raters = number_raters(np.where(alone, votes.raters[votes.offsets[rated]], ""))
        belief = learn_ratings(
            design, corpus.ratings[rated], raters, prior, scale if alone.all() else "auto"
        )
        weights = belief.unit * belief.posterior.mean[: design.shape[1]]
        own = float(weights[size:].sum())
        reader = cls(features, weights[:size], own * turn_weights, belief.level + own * turn_level)
        return Lesson(reader, belief, belief.unit * held_out_scores(belief) + belief.level)

    def state(self) -> dict[str, Any]:
        """Arrays and plain values, which `restored` takes back."""
        features = {name: x for name, x in vars(self.features).items() if name != "_known"}
        for name in "text", "acts":
            features[name] = features[name] and vars(features[name])
        return vars(self) | {"features": features}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Reader":
        """Raises an error of any kind if the state is damaged."""
        parts = state["features"] | {
            "text": state["features"]["text"] and TextFeatures(**state["features"]["text"]),
            "acts": state["features"]["acts"] and ActFeatures(**state["features"]["acts"]),
            "form": Scaling(*state["features"]["form"]),
            "scaling": Scaling(*state["features"]["scaling"]),
        }
        reader = cls(
            TranscriptFeatures(**parts), state["weights"], state["turn_weights"], state["level"]
        )
        features, text = reader.features, parts["text"]
        tried = [reader.predictions(features.average), features.usual_at @ features.usual]
        if text:
            tried += [text.centre @ text.user_basis, text.centre @ text.system_basis]
            tried += [np.ones(2 * len(text.centre) + features.widths["text form"]) @ text.heads]
        if not np.isfinite(np.concatenate(tried)).all():
            raise ValueError("its weights are not finite")
        return reader

    def predict(self, corpus: Corpus) -> Floats:
        self.features.check(corpus)
        batches = self.features.batches(corpus, np.arange(len(corpus)))
        pooled = (self.features.pool(rows, turns.offsets) for turns, rows in batches)
        return np.concatenate([*map(self.predictions, pooled)])

    def shares(self, corpus: Corpus) -> Floats:
        """[turns] Parts of each prediction's distance from `level`.

        A turn's part is what would be lost were it an average turn. What is left, such as the
        effect of the dialogue's length, is spread evenly.
        """
        features, found = self.features, []
        features.check(corpus)
        for turns, rows in features.batches(corpus, np.arange(len(corpus))):
            owners, whole = group_of_rows(turns.offsets), features.pool(rows, turns.offsets)
            predictions = self.predictions(whole)
            without = self.predictions(features.without_each_turn(rows, turns))
            own = predictions[owners] - without
            left = predictions - self.level - np.bincount(owners, own)
            found.append(own + (left / whole.lengths)[owners])
        return np.concatenate(found)

    def predictions(self, pooled: Pooled) -> Floats:
        from_turns = pooled.recent @ self.turn_weights
        return np.asarray(self.level + self.features.design(pooled) @ self.weights + from_turns)


def transcript_features(corpus: Corpus, encoder: PathLike | None) -> TranscriptFeatures | None:
    """The features of whatever a corpus has that can be read; None if nothing can be."""
    if corpus.turns is None or not (encoder or corpus.turns.has_acts):
        return None
    return TranscriptFeatures.of(corpus, _usable(corpus.turns, encoder))


def features_to_read(corpus: Corpus, encoder: PathLike | None) -> TranscriptFeatures | None:
    """`transcript_features` for many fits; None if the corpus's steps show all that there is."""
    if (turns := corpus.turns) is None:
        return None
    encoder = _usable(turns, encoder)
    kinds = np.append(turns.system.values, understood(turns).values) & FIELD_MASK
    own_acts = np.count_nonzero(kinds >= len(Kind)) > _MOST_UNTRACKED * len(kinds)
    if corpus.steps is None or own_acts or (encoder and turns.has_text):
        return TranscriptFeatures.of(corpus, encoder).remembering()
    return None


def _usable(turns: Turns, encoder: PathLike | None) -> str | None:
    """Without the extra, logs that have the users' acts make do with those."""
    if encoder == AUTO and turns.has_text and len(turns.heard.values) and not can_read_text():
        note("the text was not read: for that, run pip install '.[text]' in the dialgym checkout")
        return None
    return None if encoder is None else str(encoder)


def _turn_heads(features: TranscriptFeatures, corpus: Corpus) -> Floats | None:
    """[folds, turn features] Ridge regressions of turns' ratings, each without one fold."""
    turns = corpus.require_turns()
    if turns.ratings is None:
        return None
    given = ~np.isnan(turns.ratings)
    if given.sum() < _LEAST_RATED_TURNS or not np.ptp(turns.ratings[given]):
        return None
    dialogues = np.unique(group_of_rows(turns.offsets)[given])[-_MOST_DIALOGUES:]
    turns = turns.take(dialogues)
    assert turns.ratings is not None
    given = ~np.isnan(turns.ratings)
    rows = np.concatenate([rows for _, rows in features.batches(corpus, dialogues)])[given]
    folds, y = dialogues[group_of_rows(turns.offsets)][given] % _FOLDS, turns.ratings[given]
    blocks = features.split(rows).values()
    scales = np.concatenate(
        [np.full(b.shape[1], np.sqrt(b.var(axis=0).sum()) + 1e-3) for b in blocks]
    )
    x, y = (rows - rows.mean(axis=0)) / scales, y - y.mean()
    xx, xy = x.T @ x + _PENALTY * np.eye(len(scales)), x.T @ y
    parts = ((x[folds == fold], y[folds == fold]) for fold in range(_FOLDS))
    return np.array([np.linalg.solve(xx - a.T @ a, xy - a.T @ b) / scales for a, b in parts])
