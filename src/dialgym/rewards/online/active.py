"""On-line reward learning, with no environment: dialogues and ratings in, rewards out."""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.errors import DialgymError, check_count
from dialgym.files import PathLike, load_arrays, save_arrays
from dialgym.rewards.inference.gp import GPClassifier, SuccessModel
from dialgym.rewards.inference.propagation import success_probability
from dialgym.rewards.online.queries import Doubt, QueryRule, UncertaintyBand
from dialgym.simulation.turn import SUCCESS_REWARD

#: Turns a dialogue's T + 1 states and T actions into a vector of fixed length.
Embedding: TypeAlias = Callable[[Array, Ints], Floats]

_KIND, _VERSION = "on-line reward", 1
_LEDGER = np.dtype([("rating", np.float64), ("paid", np.float64)])


class Corrections(NamedTuple):
    """Add `changes[k]` to the last reward of dialogue number `first + k`."""

    first: int
    changes: Floats


class ActiveLearner:
    """Judges finished dialogues, says which are worth a rating, and learns from those it gets.

    Dialogues are numbered from 0 as they are added. A rating may come at once, late or never.

    Args:
        expected: Pay for the probability of success, not all or nothing.
        memory: How many of the latest dialogues `corrections` covers; 0 for none.
    """

    def __init__(
        self,
        embedding: Embedding,
        model: SuccessModel,
        rule: QueryRule,
        expected: bool = True,
        memory: int = 2000,
        success_reward: float = SUCCESS_REWARD,
    ) -> None:
        check_count("memory", memory, 0)
        self.embedding, self.model, self.rule = embedding, model, rule
        self.expected, self.memory, self.success_reward = expected, memory, success_reward
        self.dialogues = self.ratings = 0
        self._points: Floats = np.zeros((0, 0))
        self._ledger = np.zeros(0, _LEDGER)
        self._owing = False
        self._note_model()

    def add(self, states: ArrayLike, actions: ArrayLike) -> int:
        """Take a finished dialogue of T + 1 states and T actions, and give its number."""
        point, number = self._embed(states, actions), self.dialogues
        if number == len(self._ledger):
            self._points = np.resize(self._points, (2 * number + 64, len(point)))
            self._ledger = np.resize(self._ledger, 2 * number + 64)
        self._points[number], self._ledger[number] = point, (np.nan, np.nan)
        self.dialogues += 1
        return number

    def assess(self, states: ArrayLike, actions: ArrayLike) -> tuple[float, bool]:
        """The `probability` and `wants_rating` of a dialogue, were it added. Nothing changes."""
        doubt = self._doubt_about(self._embed(states, actions), self.dialogues)
        return doubt.probability, bool(self.rule(doubt))

    def probability(self, number: int) -> float:
        """The chance that this dialogue succeeded, by what is known now."""
        return self._doubt(number).probability

    def probabilities(self, first: int = 0) -> Floats:
        """The same for every dialogue from number `first` on."""
        return self.model.probabilities(self._points[first : self.dialogues])

    def wants_rating(self, number: int) -> bool:
        """Whether this dialogue is unrated, and the rule would ask about it now."""
        doubt = self._doubt(number)
        return bool(np.isnan(self._ledger["rating"][number]) and self.rule(doubt))

    def rate(self, number: int, rating: float) -> None:
        """Learn from a rating of any dialogue so far. It replaces an earlier one."""
        self._check(number)
        earlier = self._ledger["rating"][number]
        if rating != earlier:
            self.model.add(self._points[: self.dialogues], number, rating)
            self.ratings += int(np.isnan(earlier))
            self._ledger["rating"][number] = rating
            self._owing = True
            self._note_model()

    def pay(self, number: int) -> float:
        """What to add to this dialogue's last reward. `corrections` counts from this."""
        bonus = float(self._bonuses(self.probability(number)))
        self._ledger["paid"][number] = bonus
        return bonus

    def corrections(self) -> Corrections | None:
        """What is owed on dialogues already paid, for ratings had since the last call."""
        if not (self._owing and self.memory):
            return None
        self._owing, first = False, max(0, self.dialogues - self.memory)
        paid = self._ledger["paid"][first : self.dialogues]
        changes = np.nan_to_num(self._bonuses(self.probabilities(first)) - paid)
        paid += changes
        return Corrections(first, changes)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write all that it has learnt to one file, which holds no code."""
        settings = {"model": type(self.model).__name__, "owing": self._owing}
        seen = {"history": self._points[: self.dialogues], "ledger": self._ledger[: self.dialogues]}
        save_arrays(path, _KIND, _VERSION, settings, self.model.state() | seen, overwrite)

    def restore(self, path: PathLike) -> Self:
        """Go on exactly from a file that a learner made of the same pieces saved."""
        settings, arrays = load_arrays(path, _KIND, _VERSION)
        model = copy.copy(self.model)
        if settings.get("model") != type(model).__name__:
            raise DialgymError(
                f"{path} holds a {settings.get('model')}, not a {type(model).__name__}"
            )
        try:
            model.restore(arrays)
            points, ledger, owing = arrays["history"], arrays["ledger"], settings["owing"]
            ratings = int(np.isfinite(ledger["rating"]).sum())
            model.probabilities(points[:1])
        except (LookupError, TypeError, ValueError):
            raise DialgymError(f"{path}: this {_KIND} is damaged") from None
        self.model, self._points, self._ledger, self._owing = model, points, ledger, owing
        self.dialogues, self.ratings = len(ledger), ratings
        self._note_model()
        return self

    def _note_model(self) -> None:
        """Renew what is kept from one rating to the next."""
        self._standing = self.model.has_both_classes, self.model.reliability
        self._latest: Doubt | None = None

    def _bonuses(self, probabilities: Floats | float) -> Floats:
        shares = probabilities if self.expected else probabilities > 0.5
        return np.asarray(self.success_reward * shares)

    def _check(self, number: int) -> None:
        if not 0 <= number < self.dialogues:
            raise DialgymError(f"there is no dialogue number {number} among {self.dialogues}")

    def _doubt(self, number: int) -> Doubt:
        if self._latest is None or self._latest.number != number:
            self._check(number)
            self._latest = self._doubt_about(self._points[number], number)
        return self._latest

    def _doubt_about(self, point: Floats, number: int) -> Doubt:
        means, variances = self.model.latent(point[None])
        numbers = success_probability(means, variances).item(), means.item(), variances.item()
        return Doubt(number, *numbers, self.ratings, *self._standing)

    def _embed(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        point = self.embedding(np.asarray(states), np.asarray(actions, dtype=np.int64))
        if not np.isfinite(point).all():
            raise DialgymError("a dialogue's states must be finite numbers")
        if self.dialogues and point.shape != self._points.shape[1:]:
            raise DialgymError("this learner's earlier dialogues had another layout or embedding")
        return np.asarray(point, dtype=np.float64)


def gp_learner(embedding: Embedding) -> ActiveLearner:
    """The reward of Su et al. (2016): it asks inside a band, and pays all or nothing, once."""
    return ActiveLearner(embedding, GPClassifier(), UncertaintyBand(), expected=False, memory=0)
