"""The recurrent networks of Su et al.: a success estimator, and two dialogue embeddings.

Training needs torch, and is cached on disk. A trained network is a few arrays, and needs none.
"""

import hashlib
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Corpus, Layout, Steps
from dialgym.errors import DialgymError, check_choice, check_count, needs_extra
from dialgym.files import cache_folder
from dialgym.rewards.online.lstm import read_out, run_lstm
from dialgym.rewards.turns import check_dialogue, turn_features
from dialgym.simulation.turn import SUCCESS_REWARD
from dialgym.stored import Fields, Format, Stored

TARGETS = ("binary", "multi-class", "return")

_FIELDS = {"settings": dict, "layout": Layout, "weights": dict}
_MOST_CLASSES, _NO_CLASSES = 64, np.zeros(0)


class _Turns(NamedTuple):
    """Dialogues end to end: each turn's action, and the observation that followed it."""

    actions: Ints
    seen: Array
    offsets: Ints

    @classmethod
    def of(cls, steps: Steps) -> Self:
        return cls(steps.actions, steps.states[steps.state_rows + 1], steps.offsets)


class _Network(Stored, ABC):
    """Trains once for each corpus and settings, saves and loads, and embeds dialogues."""

    def __init__(self, hidden: int, epochs: int, seed: int, **settings: str) -> None:
        check_count("hidden", hidden)
        check_count("epochs", epochs)
        self.settings: Fields = {"hidden": hidden, "epochs": epochs, "seed": seed, **settings}
        self.layout: Layout | None = None
        self.weights: dict[str, Array] = {}

    @abstractmethod
    def _targets(self, corpus: Corpus) -> Floats:
        """What it learns of each dialogue; NaN leaves the dialogue out."""

    @abstractmethod
    def _train(self, turns: Floats, offsets: Ints, targets: Floats) -> dict[str, Array]: ...

    @abstractmethod
    def _encode(self, turns: _Turns) -> Floats:
        """Each dialogue's vector, before it is normalised."""

    def fit(self, corpus: Corpus, cache: bool = True) -> Self:
        """Train until held-out loss stops falling, unless this very training is in the cache."""
        targets, kind = self._targets(corpus), self.file_format.kind
        known = np.flatnonzero(~np.isnan(targets))
        if len(known) < 20:
            raise DialgymError(f"a {kind} needs 20 dialogues to learn from, not {len(known)}")
        corpus, targets = corpus.take(known), targets[known]
        layout, turns = corpus.require_steps().layout, _Turns.of(corpus.require_steps())
        digest = hashlib.sha256(
            repr((kind, self.file_format.version, self.settings, layout)).encode()
        )
        for array in *turns, targets:
            digest.update(array.tobytes())
        path = cache_folder() / f"{digest.hexdigest()[:32]}.npz"
        if cache:
            with suppress(DialgymError):  # Missing or damaged: train again.
                vars(self).update(vars(self.load(path)))
                return self
        features = turn_features(layout, turns.actions, turns.seen)
        self.weights, self.layout = self._train(features, turns.offsets, targets), layout
        vectors = self._encode(turns).astype(np.float64)
        spread = np.sqrt(vectors.var(axis=0).sum()) or 1.0
        self.weights |= {"centre": vectors.mean(axis=0), "spread": np.asarray(spread)}
        if cache:
            with suppress(OSError, DialgymError):  # A cache that cannot be written only costs time.
                self.save(path, overwrite=True)
        return self

    @property
    def fitted_layout(self) -> Layout:
        """The layout of the corpus it was trained on."""
        if self.layout is None:
            raise DialgymError(
                f"this {self.file_format.kind} is not trained: call fit(corpus) first"
            )
        return self.layout

    def __call__(self, states: Array, actions: Ints) -> Floats:
        """One dialogue's vector. Those of the training corpus have a total variance of 1."""
        return np.asarray(self._normalised(self._dialogue(states, actions))[0])

    def embed(self, corpus: Corpus) -> Floats:
        """The vector of every dialogue of a corpus."""
        return self._normalised(self._dialogues(corpus))

    def to_fields(self) -> Fields:
        return {"settings": self.settings, "layout": self.fitted_layout, "weights": self.weights}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        network = cls(**fields["settings"])
        network.layout, network.weights = fields["layout"], fields["weights"]
        network(network.fitted_layout.blank_observations(2), np.zeros(1, np.int64))
        return network

    def _normalised(self, turns: _Turns) -> Floats:
        return np.asarray((self._encode(turns) - self.weights["centre"]) / self.weights["spread"])

    def _dialogues(self, corpus: Corpus) -> _Turns:
        steps = corpus.require_steps()
        self.fitted_layout.check_fits(steps.layout, f"this {self.file_format.kind}")
        return _Turns.of(steps)

    def _dialogue(self, states: ArrayLike, actions: ArrayLike) -> _Turns:
        states, actions = np.asarray(states), np.asarray(actions, np.int64)
        check_dialogue(self.fitted_layout, states, actions)
        return _Turns(actions, states[1:], np.array([0, len(actions)]))

    def _run(self, name: str, turns: _Turns, memory: Floats | None = None) -> Floats:
        """The hidden state [turns, hidden] after each turn, of the LSTM with this name."""
        weights, layout, size = self.weights, self.fitted_layout, self.settings["hidden"]
        w, b, u = weights[f"{name} input"], weights[f"{name} bias"], weights[f"{name} recurrent"]
        blank = len(turns.offsets) - 1, 2, size
        memory = np.zeros(blank, np.float32) if memory is None else memory
        layout.check_observations(turns.seen, "this network")
        inputs, gates = len(layout.actions) + len(layout.features), 4 * size
        shapes = w.shape, b.shape, u.shape, memory.shape, len(turns.seen)
        if shapes != ((inputs, gates), (gates,), (size, gates), blank, len(turns.actions)):
            raise DialgymError(f"this network's weights or inputs are damaged: shapes {shapes}")
        return run_lstm(w, b, u, len(layout.actions), *turns, memory)


class Autoencoder(_Network):
    """The unsupervised embedding: the mean state of a BiLSTM whose decoder rebuilds the turns.

    Any corpus with steps will do, real or simulated, rated or not.

    Args:
        hidden: Units in each direction; the embedding has twice as many entries.
        epochs: The most passes over the corpus.
    """

    file_format = Format("dialogue autoencoder", 1, _FIELDS, arrays="weights")

    def __init__(self, hidden: int = 32, epochs: int = 60, seed: int = 0) -> None:
        super().__init__(hidden, epochs, seed)

    def _targets(self, corpus: Corpus) -> Floats:
        return np.zeros(len(corpus))

    def _train(self, turns: Floats, offsets: Ints, targets: Floats) -> dict[str, Array]:
        with needs_extra("torch", "training a dialogue embedding"):
            from dialgym.rewards.online.networks import train_autoencoder
        return train_autoencoder(turns, offsets, **self.settings)

    def _encode(self, turns: _Turns) -> Floats:
        actions, seen, offsets = turns
        mirrored = _Turns(actions[::-1].copy(), seen[::-1].copy(), len(seen) - offsets[::-1])
        forward, backward = self._run("forward", turns), self._run("backward", mirrored)[::-1]
        totals = np.add.reduceat(np.hstack([forward, backward], dtype=float), offsets[:-1])
        return np.asarray(totals / (offsets[1:] - offsets[:-1])[:, None])


class SuccessRNN(_Network):
    """An LSTM that predicts, turn by turn, how a dialogue will come out (Su et al., 2015).

    Called on a dialogue it gives its last hidden state, which is the supervised embedding.

    Args:
        target: `binary` learns `corpus.successes`. `return` regresses on `corpus.ratings`, and
            `multi-class` sorts them into classes; both take a rating to be the return, −1 a
            turn and 20 for success, as `dialgym.collect` gives on Restaurants.
        epochs: The most passes over the corpus.
    """

    file_format = Format("success RNN", 1, _FIELDS, arrays="weights")

    def __init__(
        self, target: str = "binary", hidden: int = 32, epochs: int = 100, seed: int = 0
    ) -> None:
        check_choice("target", target, TARGETS)
        super().__init__(hidden, epochs, seed, target=target)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        network = super().from_fields(fields)
        network.probability(network.fitted_layout.blank_observations(2), [0])
        return network

    def probability(self, states: ArrayLike, actions: ArrayLike) -> float:
        """The chance that one finished dialogue succeeded."""
        return self._probabilities(self._dialogue(states, actions)).item()

    def probabilities(self, corpus: Corpus) -> Floats:
        """The same for every dialogue of a corpus."""
        return self._probabilities(self._dialogues(corpus))

    def advance(self, memory: Floats, actions: Ints, observations: Array, turns: Ints) -> Floats:
        """Take one turn of each of n dialogues, and predict the reward that each has still to come.

        Args:
            memory: [n, 2, hidden], zero before a dialogue's first turn; updated in place.
            turns: How many each has had, this one included.
        """
        latest = _Turns(actions, observations, np.arange(len(actions) + 1))
        return self._to_come(self._run("forward", latest, memory), turns)

    def _probabilities(self, turns: _Turns) -> Floats:
        bonuses = self._to_come(self._encode(turns), turns.offsets[1:] - turns.offsets[:-1])
        return np.asarray(np.minimum(np.maximum(bonuses / SUCCESS_REWARD, 0.0), 1.0))

    def _to_come(self, hidden: Floats, turns: Ints) -> Floats:
        """20·P(success); or the predicted return, less the −1 of each turn so far."""
        weights, target = self.weights, self.settings["target"]
        classes = _NO_CLASSES if target == "return" else weights["classes"]
        mean = read_out(hidden, weights["head"], weights["head bias"], classes)
        if target == "binary":
            return SUCCESS_REWARD * mean
        return (SUCCESS_REWARD * mean if target == "return" else mean) + turns

    def _targets(self, corpus: Corpus) -> Floats:
        binary = self.settings["target"] == "binary"
        targets = corpus.successes if binary else corpus.ratings
        if len(np.unique(targets[~np.isnan(targets)])) < 2:
            noun = "successes" if binary else "ratings"
            raise DialgymError(f"this corpus's {noun} are unknown or all alike: nothing to learn")
        return targets

    def _train(self, turns: Floats, offsets: Ints, targets: Floats) -> dict[str, Array]:
        with needs_extra("torch", "training a success RNN"):
            from dialgym.rewards.online.networks import train_estimator
        settings = dict(self.settings)
        target = settings.pop("target")
        if target == "return":
            return train_estimator(turns, offsets, targets[:, None] / SUCCESS_REWARD, **settings)
        if target == "binary":
            classes, wanted = np.arange(2.0), np.stack([1 - targets, targets], axis=1)
        else:
            count = np.clip(round(np.ptp(targets)) + 1, 2, _MOST_CLASSES)
            classes, gap = np.linspace(targets.min(), targets.max(), count, retstep=True)
            # Blurred, so that a near miss costs less than a far one.
            wanted = np.exp(-(((targets[:, None] - classes) / gap) ** 2) / 2)
            wanted /= wanted.sum(axis=1, keepdims=True)
        return train_estimator(turns, offsets, wanted, **settings) | {"classes": classes}

    def _encode(self, turns: _Turns) -> Floats:
        return np.asarray(self._run("forward", turns)[turns.offsets[1:] - 1])
