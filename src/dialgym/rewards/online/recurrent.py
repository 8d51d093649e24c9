"""The recurrent networks of Su et al.: a success estimator, and two dialogue embeddings.

Training needs torch, and is cached on disk. A trained network is a few arrays, and needs none.
"""

import hashlib
import os
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints, offsets_of
from dialgym.compiled import compiled
from dialgym.corpus import Corpus, Layout
from dialgym.errors import DialgymError, check_choice, check_count, needs_extra
from dialgym.files import PathLike, load_arrays, save_arrays
from dialgym.rewards.layouts import blank_observation, stored_layout
from dialgym.rewards.turns import dialogue_features, turn_features
from dialgym.simulation.turn import SUCCESS_REWARD

TARGETS = ("binary", "multi-class", "return")

_VERSION = 1
_MOST_CLASSES = 64


def cache_folder() -> Path:
    """Where trained networks are kept: dialgym/ in $XDG_CACHE_HOME, or else in ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dialgym")


class _Network(ABC):
    """Trains once for each corpus and settings, saves and loads, and embeds dialogues."""

    kind: ClassVar[str]

    def __init__(self, hidden: int, epochs: int, seed: int, **settings: Any) -> None:
        check_count("hidden", hidden)
        check_count("epochs", epochs)
        self.settings = {"hidden": hidden, "epochs": epochs, "seed": seed, **settings}
        self.layout: Layout | None = None
        self.weights: dict[str, Array] = {}

    @abstractmethod
    def _targets(self, corpus: Corpus) -> Floats:
        """What it learns of each dialogue; NaN leaves the dialogue out."""

    @abstractmethod
    def _train(self, turns: Floats, offsets: Ints, targets: Floats) -> dict[str, Array]: ...

    @abstractmethod
    def _encode(self, turns: Floats, offsets: Ints) -> Floats:
        """Each dialogue's vector, before it is normalised."""

    def fit(self, corpus: Corpus, cache: bool = True) -> Self:
        """Train until held-out loss stops falling, unless this very training is in the cache."""
        targets = self._targets(corpus)
        known = np.flatnonzero(~np.isnan(targets))
        if len(known) < 20:
            raise DialgymError(f"a {self.kind} needs 20 dialogues to learn from, not {len(known)}")
        corpus, targets = corpus.take(known), targets[known]
        steps, turns = corpus.require_steps(), self._turns(corpus)
        digest = hashlib.sha256(repr((self.kind, _VERSION, self.settings, steps.layout)).encode())
        for array in turns, steps.offsets, targets:
            digest.update(array.tobytes())
        path = cache_folder() / f"{digest.hexdigest()[:32]}.npz"
        if cache:
            with suppress(DialgymError):  # Missing or damaged: train again.
                vars(self).update(vars(self.load(path)))
                return self
        self.weights, self.layout = self._train(turns, steps.offsets, targets), steps.layout
        vectors = self._encode(turns, steps.offsets)
        spread = np.sqrt(vectors.var(axis=0).sum()) or 1.0
        self.weights |= {"centre": vectors.mean(axis=0), "spread": np.asarray(spread)}
        if cache:
            with suppress(OSError):  # A cache that cannot be written only costs time.
                self.save(path, overwrite=True)
        return self

    @property
    def fitted_layout(self) -> Layout:
        """The layout of the corpus it was trained on."""
        if self.layout is None:
            raise DialgymError(f"this {self.kind} is not trained: call fit(corpus) first")
        return self.layout

    def __call__(self, states: Array, actions: Ints) -> Floats:
        """One dialogue's vector. Those of the training corpus have a total variance of 1."""
        turns = dialogue_features(self.fitted_layout, states, actions)
        return np.asarray(self._normalised(turns, np.array([0, len(turns)]))[0])

    def embed(self, corpus: Corpus) -> Floats:
        """The vector of every dialogue of a corpus."""
        return self._normalised(*self._checked(corpus))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one file, which loads without torch and without running code."""
        settings = {"settings": self.settings, "layout": astuple(self.fitted_layout)}
        save_arrays(path, self.kind, _VERSION, settings, self.weights, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read back what `save` wrote."""
        header, weights = load_arrays(path, cls.kind, _VERSION)
        try:
            network = cls(**header["settings"])
            network.layout = stored_layout(header["layout"])
            network.weights = weights
            blank = blank_observation(network.layout).repeat(2, axis=0)
            network(blank, np.zeros(1, np.int64))
        except (LookupError, TypeError, ValueError):
            raise DialgymError(f"{path}: this {cls.kind} is damaged") from None
        return network

    def _normalised(self, turns: Floats, offsets: Ints) -> Floats:
        vectors = self._encode(turns, offsets)
        return np.asarray((vectors - self.weights["centre"]) / self.weights["spread"])

    def _checked(self, corpus: Corpus) -> tuple[Floats, Ints]:
        steps = corpus.require_steps()
        self.fitted_layout.check_fits(steps.layout, f"this {self.kind}")
        return self._turns(corpus), steps.offsets

    def _turns(self, corpus: Corpus) -> Floats:
        steps = corpus.require_steps()
        return turn_features(steps.layout, steps.actions, steps.states[steps.state_rows + 1])

    def _run(self, name: str, turns: Floats, offsets: Ints, memory: Floats | None = None) -> Floats:
        """The hidden state after each turn, of the LSTM with this name."""
        gates = turns @ self.weights[f"{name} input"] + self.weights[f"{name} bias"]
        recurrent, hidden = self.weights[f"{name} recurrent"], self.settings["hidden"]
        if not gates.shape[1] == 4 * hidden or recurrent.shape != (hidden, 4 * hidden):
            raise DialgymError("its weights have the wrong shapes")  # Compiled code checks none.
        if memory is None:
            memory = np.zeros((len(offsets) - 1, 2, hidden))
        return _lstm(gates, recurrent, offsets, memory)


class Autoencoder(_Network):
    """The unsupervised embedding: the mean state of a BiLSTM whose decoder rebuilds the turns.

    Any corpus with steps will do, real or simulated, rated or not.

    Args:
        hidden: Units in each direction; the embedding has twice as many entries.
        epochs: The most passes over the corpus.
    """

    kind = "dialogue autoencoder"

    def __init__(self, hidden: int = 32, epochs: int = 60, seed: int = 0) -> None:
        super().__init__(hidden, epochs, seed)

    def _targets(self, corpus: Corpus) -> Floats:
        return np.zeros(len(corpus))

    def _train(self, turns: Floats, offsets: Ints, targets: Floats) -> dict[str, Array]:
        with needs_extra("torch", "training a dialogue embedding"):
            from dialgym.rewards.online.networks import train_autoencoder
        return train_autoencoder(turns, offsets, **self.settings)

    def _encode(self, turns: Floats, offsets: Ints) -> Floats:
        forward = self._run("forward", turns, offsets)
        backward = self._run("backward", turns[::-1], len(turns) - offsets[::-1])[::-1]
        totals = np.add.reduceat(np.concatenate([forward, backward], axis=1), offsets[:-1])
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

    kind = "success RNN"

    def __init__(
        self, target: str = "binary", hidden: int = 32, epochs: int = 100, seed: int = 0
    ) -> None:
        check_choice("target", target, TARGETS)
        super().__init__(hidden, epochs, seed, target=target)

    def probability(self, states: ArrayLike, actions: ArrayLike) -> float:
        """The chance that one finished dialogue succeeded."""
        turns = dialogue_features(self.fitted_layout, np.asarray(states), np.asarray(actions))
        return self._probabilities(turns, np.array([0, len(turns)])).item()

    def probabilities(self, corpus: Corpus) -> Floats:
        """The same for every dialogue of a corpus."""
        return self._probabilities(*self._checked(corpus))

    def advance(self, memory: Floats, actions: Ints, observations: Array, turns: Ints) -> Floats:
        """Take one turn of each of n dialogues, and predict the reward that each has still to come.

        Args:
            memory: [n, 2, hidden], zero before a dialogue's first turn; updated in place.
            turns: How many each has had, this one included.
        """
        features = turn_features(self.fitted_layout, actions, observations)
        offsets = offsets_of(np.ones(len(actions), np.int64))
        return self._to_come(self._run("forward", features, offsets, memory), turns)

    def _probabilities(self, turns: Floats, offsets: Ints) -> Floats:
        bonuses = self._to_come(self._encode(turns, offsets), offsets[1:] - offsets[:-1])
        return np.asarray(np.clip(bonuses / SUCCESS_REWARD, 0.0, 1.0))

    def _to_come(self, hidden: Floats, turns: Ints) -> Floats:
        outputs = hidden @ self.weights["head"] + self.weights["head bias"]
        if self.settings["target"] == "return":
            return np.asarray(SUCCESS_REWARD * outputs[:, 0] + turns)
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        expected = odds @ self.weights["classes"] / odds.sum(axis=1)
        binary = self.settings["target"] == "binary"
        return np.asarray(SUCCESS_REWARD * expected if binary else expected + turns)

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

    def _encode(self, turns: Floats, offsets: Ints) -> Floats:
        return np.asarray(self._run("forward", turns, offsets)[offsets[1:] - 1])


@compiled
def _lstm(gates: Floats, recurrent: Floats, offsets: Ints, memory: Floats) -> Floats:
    """Torch's LSTM, given each turn's share of the gates, which it overwrites."""
    size = len(recurrent)
    states = np.empty((len(gates), size))
    for dialogue in range(len(offsets) - 1):
        hidden, cell = memory[dialogue, 0], memory[dialogue, 1]
        for turn in range(offsets[dialogue], offsets[dialogue + 1]):
            gate = gates[turn]
            for i in range(size):
                weight = np.float32(hidden[i])
                for j in range(4 * size):
                    gate[j] += weight * recurrent[i, j]
            for i in range(size):
                kept, written = _sigmoid(gate[size + i]), _sigmoid(gate[i])
                cell[i] = kept * cell[i] + written * (2 * _sigmoid(2 * gate[2 * size + i]) - 1)
                hidden[i] = _sigmoid(gate[3 * size + i]) * (2 * _sigmoid(2 * cell[i]) - 1)
                states[turn, i] = hidden[i]
    return states


@compiled
def _sigmoid(x: float) -> float:
    return float(1 / (1 + np.exp(np.float32(-x))))
