"""Each turn's features from its text: what each side says, its form, and the prior's opinion."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dialgym.arrays import Array, Floats, place_in_group
from dialgym.corpus import Turns
from dialgym.errors import DialgymError, note
from dialgym.rewards.features.dialogue import main_directions
from dialgym.rewards.text.choice import full_name, load_encoder
from dialgym.rewards.text.prior import TextPrior, marks_of, shipped_prior

if TYPE_CHECKING:
    from dialgym.rewards.text.encoder import Encoder

_DIRECTIONS = 48
_REPEATS = [4, 11]  # The user's and the system's, among the measures of form.
_LOOK_BACK = 8  # Turns, within which a speaker may repeat themselves.
_SAME = 0.7  # Messages that are more alike than this begin to count as repeats.


class Embedded(NamedTuple):
    """Unit vectors [turns, width], zero for an empty message, and measures of form [turns, 16]."""

    user: Floats
    system: Floats
    form: Floats


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """Turns as vectors of one encoder, along the directions in which a corpus's dialogues differ.

    Attributes:
        encoder: Its name on the Hub, or its folder; `fingerprint` is that of its weights.
        centre: [width] The mean vector, which all messages share and so is taken off.
        user_basis, system_basis: [width, directions]
        families: Of the public corpora whose `heads` [2·width + 16, families] judge each turn.
    """

    encoder: str
    fingerprint: str
    centre: Floats
    user_basis: Floats
    system_basis: Floats
    families: list[str]
    heads: Floats

    @classmethod
    def of(cls, turns: Turns, encoder: str, prior: TextPrior | None = None) -> "TextFeatures":
        """The features for text like this. No rating is read."""
        system, user = turns.words()
        name = full_name(encoder, user + system)
        loaded, prior = load_encoder(name), prior or shipped_prior()
        if prior.heads and loaded.fingerprint not in prior.heads:
            note(f"no prior is shipped for the encoder {name}, so it will need more ratings")
        centre = loaded([text for text in user + system if text.strip()] or [""]).mean(axis=0)
        nothing = np.zeros((len(centre), 0), np.float32)
        blank = cls(name, loaded.fingerprint, centre, nothing, nothing, [], nothing)
        embedded, lengths = blank.embed(turns), np.diff(turns.offsets)[:, None]
        user_basis, system_basis = (
            main_directions(np.add.reduceat(side, turns.offsets[:-1]) / lengths, _DIRECTIONS)
            for side in embedded[:2]
        )
        heads = prior.heads_for(loaded.fingerprint, dialogue_marks(turns))
        return replace(
            blank,
            user_basis=user_basis,
            system_basis=system_basis,
            families=[*heads],
            heads=np.reshape([*heads.values()], (len(heads), sum(x.shape[1] for x in embedded))).T,
        )

    def vectors(self, texts: list[str]) -> Floats:
        """[texts, width] Unit vectors, whose product says how alike two texts are."""
        vectors = self._loaded()(texts) - self.centre
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
        vectors[[not text.strip() for text in texts]] = 0
        return np.asarray(vectors)

    def embed(self, turns: Turns) -> Embedded:
        system, user = turns.words()
        u, s = np.split(self.vectors(user + system), 2)
        places = place_in_group(turns.offsets)

        def likeness(later: Floats, earlier: Floats, lag: int) -> Floats:
            products = np.einsum("ij,ij->i", later, np.roll(earlier, lag, axis=0))
            return np.asarray(products * (places >= lag))

        form = [likeness(u, s, 0), likeness(s, u, 1)]
        for texts, vectors in (user, u), (system, s):
            likenesses = [likeness(vectors, vectors, lag + 1) for lag in range(_LOOK_BACK)]
            nearest, sizes = np.max(likenesses, axis=0), np.array([len(text) for text in texts])
            form += [
                likenesses[0].clip(0),
                nearest.clip(0),
                (nearest - _SAME).clip(0) / (1 - _SAME),
            ]
            form += [np.log1p(sizes) / 5, sizes == 0]
            form += [np.array([a in t or b in t for t in texts]) for a, b in ("?\uff1f", "!\uff01")]
        return Embedded(u, s, np.column_stack(form).astype(np.float32))

    def blocks(self, turns: Turns) -> dict[str, Floats]:
        """Each kind of feature [turns, k], by the names that `TranscriptFeatures` knows."""
        embedded = self.embed(turns)
        return {
            "user": embedded.user @ self.user_basis,
            "system": embedded.system @ self.system_basis,
            "opinions": np.hstack(embedded) @ self.heads.astype(np.float32),
            "text form": embedded.form,
            "text trouble": embedded.form[:, _REPEATS].sum(axis=1, keepdims=True),
        }

    def _loaded(self) -> "Encoder":
        loaded = load_encoder(self.encoder)
        if loaded.fingerprint != self.fingerprint:
            raise DialgymError(
                f"the encoder {self.encoder} has other weights than the one that this reward was "
                "fitted with: name that one with --encoder, or fit the reward again"
            )
        return loaded


def dialogue_marks(turns: Turns) -> Array:
    """What a `TextPrior` knows its sources by."""
    _, user = turns.words()
    return marks_of([max(user[start:end], key=len) for start, end in pairwise(turns.offsets)])
