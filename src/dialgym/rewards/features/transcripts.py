"""Dialogue features from acts and text. They need no states, actions, slots or environment.

Each turn has features of its own. A dialogue has their mean, and a sum in which the last turns
count most. Its features fall into families, and the ratings decide how much each family counts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from tqdm import tqdm

from dialgym.arrays import Floats, Ints, group_of_rows, offsets_of
from dialgym.corpus import Corpus, Turns
from dialgym.errors import DialgymError, a_few
from dialgym.rewards.features.acts import ActFeatures
from dialgym.rewards.features.dialogue import Scaling, fixed_sample
from dialgym.rewards.features.text import TextFeatures
from dialgym.rewards.inference.regression import Prior
from dialgym.rewards.text.prior import TextPrior

#: What is believed of each family beforehand: the variance that it adds, as a share of the noise's.
_VARIANCES = {"words": 0.06, "form": 0.03, "shapes": 0.03, "acts": 0.08, "last acts": 0.08}
#: The mean and the variance of the weight of each public corpus's opinion.
_OPINIONS = {"USS": (0.3, 0.02), "ConvAI2": (0.02, 0.002), "DSTC2": (0.02, 0.002)}
#: What a repeat, a doubtful reading or a message not understood is believed to cost. Set by hand.
_TROUBLE = 0.6
_FIRMNESS = 4.0
#: Among recent turns, each counts this much beside the next.
_FADE, _FADE_OF_ACTS = 0.85, 0.25
_LAST_WORDS = 0.2  # Brings the sum of recent words to about the size of their mean.
_LANDMARKS, _FARTHEST = 32, 3.0
_SAMPLED_DIALOGUES, _SAMPLED_TURNS, _TURNS_AT_ONCE = 2500, 30_000, 10_000
_MANY = 20  # So many dialogues do not all lack something by chance.
# Logs have intents if this share of their turns do. A few buttons or pictures are not missed.
_USUAL, _INTENT = 0.25, re.compile(r"user (?!attachment$)[^(]+")


class Pooled(NamedTuple):
    """Dialogues' turns, summed up: `means` and `recent` are [n, turn features], `lengths` [n]."""

    means: Floats
    recent: Floats
    lengths: Floats


@dataclass(frozen=True, eq=False)
class TranscriptFeatures:
    """The features of logs like those of one corpus, already centred and scaled.

    Attributes:
        widths: Of each block of a turn's features, in order.
        usual: The features of the average turn.
        usual_at: [3, turn features] Those of the average opening, answered and unanswered turn.
        form: Standardises the measures of form, among which `landmarks` are typical dialogues.
            Nearness to them, times `mixing`, stands in for a Gaussian kernel (Nyström's method).
        scaling: Gives each family a total variance of 1.
    """

    text: TextFeatures | None
    acts: ActFeatures | None
    widths: dict[str, int]
    usual: Floats
    usual_at: Floats
    form: Scaling
    landmarks: Floats
    mixing: Floats
    scaling: Scaling
    _known: dict[object, Floats] | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, corpus: Corpus, encoder: str | None, prior: TextPrior | None = None
    ) -> "TranscriptFeatures":
        """The features of whatever the corpus has. No rating is read."""
        turns = corpus.require_turns()
        most = max(1, min(_SAMPLED_DIALOGUES, _SAMPLED_TURNS * len(corpus) // len(turns)))
        turns = turns.take(fixed_sample(len(corpus), most))
        text = TextFeatures.of(turns, encoder, prior) if encoder and turns.has_text else None
        acts = ActFeatures.of(turns) if turns.has_acts else None
        if not (text or acts):
            raise DialgymError("these dialogues have no acts, and no text that may be read")
        blocks = _blocks(text, acts, turns)
        rows, widths = np.hstack([*blocks.values()]), {k: x.shape[1] for k, x in blocks.items()}
        usual, places, none = rows.mean(axis=0), _places(turns), np.zeros(0)
        usual_at = np.array([np.vstack([usual, rows[places == n]]).mean(axis=0) for n in range(3)])
        unscaled = Scaling(none, none)
        found = cls(text, acts, widths, usual, usual_at, unscaled, none, none, unscaled)
        pooled = found.pool(rows, turns.offsets)

        found = replace(found, form=Scaling.of(found._measures(pooled)))
        landmarks = found._form(pooled)[fixed_sample(len(pooled.lengths), _LANDMARKS)]
        values, vectors = np.linalg.eigh(_nearness(landmarks, landmarks))
        found = replace(found, landmarks=landmarks, mixing=vectors / np.sqrt(values + 1e-3))

        families = found._families(pooled).values()
        spreads = [np.full(x.shape[1], np.sqrt(x.var(axis=0).sum()) + 1e-3) for x in families]
        centres = np.hstack([*families]).mean(axis=0)
        return replace(found, scaling=Scaling(centres, np.concatenate(spreads)))

    def remembering(self) -> "TranscriptFeatures":
        """The same features, which read each dialogue only once however many fits need it."""
        return replace(self, _known={})

    @property
    def average(self) -> Pooled:
        """A dialogue of one average turn."""
        return self.pool(self.usual[None], np.arange(2))

    @property
    def prior(self) -> Prior:
        families = self._families(self.average)
        sizes = [x.shape[1] for x in families.values()]
        # Its weight is for each sign a turn, so where there are few signs it counts for little.
        cost = _TROUBLE * self.scaling.scales[sum(sizes[: [*families].index("trouble")])]
        leanings = _OPINIONS | {"trouble": (-cost, (cost / 2) ** 2)}
        beliefs = [leanings.get(name) or (0.0, _VARIANCES[name]) for name in families]
        means, variances = np.repeat(beliefs, sizes, axis=0).T
        numbers = group_of_rows(offsets_of(np.array(sizes)))
        return Prior(variances, numbers, False, means=means, firmness=_FIRMNESS)

    def check(self, corpus: Corpus) -> None:
        """Refuse logs that lack a whole kind of thing that is read, since all would seem silent."""
        turns = corpus.require_turns()
        understood, many = len(turns.heard.values) > 0, len(corpus) >= _MANY
        if self.text and not turns.has_text and (many or (understood and len(turns.system.values))):
            raise DialgymError(
                "this reward reads text, but these dialogues have none: for such logs, fit one "
                "with --encoder none"
            )
        if not self.acts:
            return
        rates = zip(self.acts.names, self.split(self.usual[None])["acts"][0], strict=True)
        intents = sum(rate for name, rate in rates if _INTENT.fullmatch(name))
        if intents > _USUAL and not understood and any(turns.words()[1]):
            raise DialgymError(
                "this reward reads the users' intents, but these dialogues have only text: for "
                "such logs, fit one to logs that have only text"
            )
        if many and self.acts.names and not self.text and not self.acts.blocks(turns)["acts"].any():
            raise DialgymError(
                "this reward reads only intents and tool calls, and these dialogues have none "
                f"that it knows, such as {a_few(self.acts.names[:3])}: fit one to logs like these"
            )

    def batches(self, corpus: Corpus, dialogues: Ints) -> Iterator[tuple[Turns, Floats]]:
        """The dialogues' turns, a bounded number at a time, with their features [turns, k]."""
        turns = corpus.require_turns()
        ends = np.cumsum(np.diff(turns.offsets)[dialogues])
        parts = np.split(dialogues, np.flatnonzero(np.diff(ends // _TURNS_AT_ONCE)) + 1)
        for part in tqdm(parts, "Reading", leave=False, unit=" batches", disable=None, delay=2):
            batch = turns.take(part)
            yield batch, self._turn_rows(batch, corpus.ids[part].tolist())

    def rows(self, corpus: Corpus, dialogues: Ints) -> Floats:
        """[dialogues, features] In single precision, to save room."""
        if not len(dialogues):
            return np.zeros((0, len(self.scaling.scales)), np.float32)
        pooled = (self.pool(rows, turns.offsets) for turns, rows in self.batches(corpus, dialogues))
        return np.concatenate([self.design(part).astype(np.float32) for part in pooled])

    def pooled(self, corpus: Corpus, dialogues: Ints) -> Pooled:
        parts = [self.pool(rows, turns.offsets) for turns, rows in self.batches(corpus, dialogues)]
        return Pooled._make(map(np.concatenate, zip(*parts, strict=True)))

    def pool(self, rows: Floats, offsets: Ints) -> Pooled:
        adder: Any = sparse.csr_array(
            (np.ones(len(rows), np.float32), np.arange(len(rows)), offsets)
        )
        lengths = np.diff(offsets).astype(np.float32)
        recent = adder @ self._faded(rows - self.usual, offsets)
        return Pooled(adder @ rows / lengths[:, None], recent, lengths)

    def without_each_turn(self, rows: Floats, turns: Turns) -> Pooled:
        """For each turn, its dialogue with an average turn of the same kind in its place."""
        offsets = turns.offsets
        means, recent, lengths = (x[group_of_rows(offsets)] for x in self.pool(rows, offsets))
        unusual = rows - self.usual_at[_places(turns)]
        means -= unusual / lengths[:, None]
        return Pooled(means, recent - self._faded(unusual, offsets), lengths)

    def design(self, pooled: Pooled) -> Floats:
        """[dialogues, features]"""
        return self.scaling(np.hstack([*self._families(pooled).values()], dtype=np.float64))

    def _turn_rows(self, turns: Turns, ids: list[str]) -> Floats:
        if self._known is None:
            return np.hstack([*_blocks(self.text, self.acts, turns).values()])
        # The parts of one corpus share a vocabulary, and within a corpus an id is unique.
        keys = [(turns.vocabulary, name) for name in ids]
        if new := [place for place, key in enumerate(keys) if key not in self._known]:
            unread = turns.take(np.array(new))
            rows = np.hstack([*_blocks(self.text, self.acts, unread).values()])
            parts = np.split(rows, unread.offsets[1:-1])
            self._known.update(zip((keys[place] for place in new), parts, strict=True))
        return np.concatenate([self._known[key] for key in keys])

    def _faded(self, rows: Floats, offsets: Ints) -> Floats:
        """Turns' features, each fading with its distance from the end."""
        turns_left = offsets[group_of_rows(offsets) + 1] - 1 - np.arange(len(rows))
        faded = rows.copy()
        for name, block in self.split(faded).items():
            block *= ((_FADE_OF_ACTS if name == "acts" else _FADE) ** turns_left)[:, None]
        return faded

    def _families(self, pooled: Pooled) -> dict[str, Floats]:
        means, recent = self.split(pooled.means), self.split(pooled.recent)
        form = self._form(pooled)
        families = {"form": form, "shapes": _nearness(form, self.landmarks) @ self.mixing}
        families["trouble"] = np.sum([x for name, x in means.items() if "trouble" in name], axis=0)
        if self.text:
            lately = _LAST_WORDS * recent["user"]
            families["words"] = np.hstack([means["user"], means["system"], lately])
            for column, family in enumerate(self.text.families):
                families[family] = recent["opinions"][:, [column]]
        if self.acts:
            families["acts"] = np.log1p(means["acts"].clip(0) * pooled.lengths[:, None])
            families["last acts"] = recent["acts"]
        return families

    def _measures(self, pooled: Pooled) -> Floats:
        rates = np.hstack([x for name, x in self.split(pooled.means).items() if "form" in name])
        lengths = pooled.lengths[:, None]
        return np.hstack([np.log(lengths), rates, np.log1p(rates.clip(0) * lengths)])

    def _form(self, pooled: Pooled) -> Floats:
        return self.form(self._measures(pooled)).clip(-_FARTHEST, _FARTHEST)

    def split(self, rows: Floats) -> dict[str, Floats]:
        blocks = np.split(rows, np.cumsum([*self.widths.values()])[:-1], axis=1)
        return dict(zip(self.widths, blocks, strict=True))


def _blocks(text: TextFeatures | None, acts: ActFeatures | None, turns: Turns) -> dict[str, Floats]:
    return (text.blocks(turns) if text else {}) | (acts.blocks(turns) if acts else {})


def _places(turns: Turns) -> Ints:
    """For each turn: 0 if it opens its dialogue, else 1 if the user replied in it, else 2."""
    replied = (np.diff(turns.n_best) > 0) | np.array([*map(bool, turns.words()[1])])
    places = np.where(replied, 1, 2)
    places[turns.offsets[:-1]] = 0
    return places


def _nearness(points: Floats, landmarks: Floats) -> Floats:
    return np.asarray(np.exp(-cdist(points, landmarks, "sqeuclidean") / (2 * points.shape[1])))
