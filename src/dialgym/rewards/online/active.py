"""On-line reward learning, with no environment: dialogues and ratings in, rewards out."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol, Self, TypeAlias, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Layout
from dialgym.corpus.roles import check_same_roles, differ_in_slots
from dialgym.errors import DialgymError, check_count
from dialgym.rewards.features.carrying import weight_map
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.inference.gp import GPClassifier
from dialgym.rewards.inference.ratings import Appraisal
from dialgym.rewards.model import BY_ROLE
from dialgym.rewards.online.first_format import upgraded
from dialgym.rewards.online.queries import Assessment, QueryRule, UncertaintyBand
from dialgym.simulation.turn import SUCCESS_REWARD
from dialgym.stored import Format, Place

#: Turns a dialogue's T + 1 states and T actions into a vector of fixed length.
Embedding: TypeAlias = Callable[[Array, Ints], Floats]

_FORMAT = Format(
    "on-line reward",
    2,
    {"model": str, "owing": bool, "refit": bool, "layout": Layout | None, "arrays": dict},
    migrations={1: lambda fields: fields | {"refit": fields["model"] == "FrugalClassifier"}},
    arrays="arrays",
)
_LEDGER = np.dtype([("rating", np.float64), ("paid", np.float64)])


class Corrections(NamedTuple):
    """Add `changes[k]` to the last reward of dialogue number `first + k`."""

    first: int
    changes: Floats


class OnlineModel(Protocol):
    """What an `ActiveLearner` needs of its model: a `SuccessModel` or a `FrugalClassifier`."""

    asks: Literal["success", "score"]

    @property
    def reliability(self) -> float: ...

    @property
    def has_both_classes(self) -> bool: ...

    def add(self, history: Floats, number: int, rating: float) -> None: ...

    def fit(self, points: ArrayLike, ratings: ArrayLike) -> Self: ...

    def appraise(self, points: Floats, success_reward: float) -> Floats: ...

    def state(self) -> dict[str, Array]: ...

    def restore(self, state: Mapping[str, Array]) -> None: ...


@runtime_checkable
class _Frugal(OnlineModel, Protocol):
    def revise(self, history: Floats, number: int, ratings: Sequence[float]) -> None: ...

    def moved(self, features: StepFeatures, history: Floats) -> Self: ...


class ActiveLearner:
    """Judges finished dialogues, says which are worth a rating, and learns from those it gets.

    Dialogues are numbered from 0 as they are added. A rating may come at once, late or never.

    Args:
        expected: Pay what the model expects, and not all or nothing for success.
        memory: How many of the latest dialogues `corrections` covers; 0 for none.
    """

    def __init__(
        self,
        embedding: Embedding,
        model: OnlineModel,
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
        self._given: Floats = np.zeros(0)  # Each dialogue's mean rating, or NaN.
        self._paid: Floats = np.zeros(0)
        self._owing = False
        self._note_model()

    @property
    def asks(self) -> Literal["success", "score"]:
        """What a simulated rater should report to it."""
        return self.model.asks

    @property
    def layout(self) -> Layout | None:
        """That of the dialogues which it takes, if its embedding says."""
        return getattr(self.embedding, "layout", None)

    def add(self, states: ArrayLike, actions: ArrayLike) -> int:
        """Take a finished dialogue of T + 1 states and T actions, and give its number."""
        point, number = self._embed(states, actions), self.dialogues
        if number == len(self._given):
            self._points = np.resize(self._points, (2 * number + 64, len(point)))
            room = np.full(number + 64, np.nan)
            self._given, self._paid = np.append(self._given, room), np.append(self._paid, room)
        self._points[number] = point
        self.dialogues += 1
        return number

    def assess(
        self, states: ArrayLike, actions: ArrayLike, number: int | None = None, pending: int = 0
    ) -> tuple[float, bool]:
        """The `probability` and `wants_rating` of a dialogue, were it added. Nothing changes.

        Args:
            number: The number that it would get, if others are still to be added before it.
            pending: How many ratings have been given that it has yet to learn from.
        """
        number = self.dialogues if number is None else number
        appraisal = self._appraise(self._embed(states, actions)[None])
        return appraisal.probability, self._is_wanted(number, appraisal, pending)

    def probability(self, number: int) -> float:
        """The chance that this dialogue succeeded, by what is known now."""
        return self._appraisal(number).probability

    def probabilities(self, first: int = 0) -> Floats:
        """The same for every dialogue from number `first` on."""
        return np.asarray(self._appraisals(first)[0])

    def bonuses(self, first: int = 0) -> Floats:
        """What it would now add to the last reward of every dialogue from number `first` on."""
        probabilities, bonuses = self._appraisals(first)[:2]
        return np.asarray(bonuses if self.expected else self.success_reward * (probabilities > 0.5))

    def wants_rating(self, number: int) -> bool:
        """Whether this dialogue is unrated, and the rule would ask about it now."""
        return self._is_wanted(number, self._appraisal(number)) and math.isnan(self._given[number])

    def rate(self, number: int, rating: float) -> None:
        """Learn from a rating of any dialogue so far. It replaces an earlier one."""
        self._check(number)
        if rating != self._given[number]:
            self.model.add(self._points[: self.dialogues], number, rating)
            self._note_rating(number, rating)

    def revise(self, number: int, ratings: Sequence[float]) -> None:
        """Learn from several raters' ratings of a dialogue, in place of all its earlier ones.

        With none, the dialogue is unrated again. Only `frugal`'s model can do this.
        """
        self._check(number)
        if not isinstance(self.model, _Frugal):
            raise DialgymError(f"a {type(self.model).__name__} takes one rating of each dialogue")
        self.model.revise(self._points[: self.dialogues], number, ratings)
        self._note_rating(number, sum(ratings) / len(ratings) if len(ratings) else math.nan)

    def pay(self, number: int) -> float:
        """What to add to this dialogue's last reward. `corrections` counts from this."""
        probability, bonus, _, _, _ = self._appraisal(number)
        bonus = bonus if self.expected else self.success_reward * (probability > 0.5)
        self._paid[number] = bonus
        return bonus

    def corrections(self) -> Corrections | None:
        """What is owed on dialogues already paid, for ratings had since the last call."""
        if not (self._owing and self.memory):
            return None
        self._owing, first = False, max(0, self.dialogues - self.memory)
        paid = self._paid[first : self.dialogues]
        changes = np.nan_to_num(self.bonuses(first) - paid)
        paid += changes
        return Corrections(first, changes)

    def for_layout(self, layout: Layout) -> Self:
        """Itself, if it fits. For other slots `frugal` gives a copy, which keeps every rating."""
        if not self._moves(self.layout, layout):
            return self
        old, new = cast(StepFeatures, self.embedding), StepFeatures.plain(layout)
        outcomes = new.outcomes._replace(usual=old.outcomes.usual, sizes=old.outcomes.sizes)
        return copy.deepcopy(self)._move(old, replace(new, outcomes=outcomes))

    def save(self, path: Place, overwrite: bool = False) -> None:
        """Write all that it has learnt to one file, which holds no code."""
        ledger = np.empty(self.dialogues, _LEDGER)
        ledger["rating"], ledger["paid"] = self._given[: len(ledger)], self._paid[: len(ledger)]
        arrays = self.model.state() | {"history": self._points[: len(ledger)], "ledger": ledger}
        fields = {"model": type(self.model).__name__, "owing": self._owing, "refit": False}
        _FORMAT.write(path, fields | {"layout": self.layout, "arrays": arrays}, overwrite)

    def restore(self, path: Place) -> Self:
        """Go on exactly from a file that a learner made of the same pieces saved.

        `frugal` also takes one that was saved on other slots, as `for_layout` would.
        """
        model = copy.copy(self.model)
        with _FORMAT.reading(path) as fields:
            if fields["model"] != type(model).__name__:
                raise DialgymError(f"it holds a {fields['model']}, not a {type(model).__name__}")
            moves = self._moves(fields["layout"], self.layout)
            old = StepFeatures.plain(fields["layout"]) if moves else None
            arrays = fields["arrays"]
            points, ledger = arrays["history"], arrays["ledger"]
            given, paid = ledger["rating"].copy(), ledger["paid"].copy()
            if fields["refit"]:
                points = upgraded(points, old or self.embedding)
                model.fit(points, given)
            else:
                model.restore(arrays)
            if old and len(points) and points.shape[1] != len(old):
                raise DialgymError("its dialogues had another embedding")
            if len(points):
                model.appraise(points[:1], self.success_reward)
        self.model, self._points, self._given, self._paid = model, points, given, paid
        self.dialogues, self.ratings = len(given), int(np.isfinite(given).sum())
        self._owing = fields["owing"] or fields["refit"]
        self._note_model()
        return self._move(old, cast(StepFeatures, self.embedding)) if old else self

    def _moves(self, made: Layout | None, used: Layout | None) -> bool:
        """Whether what was learnt must be carried over to other slots. It raises if it cannot."""
        if made is None or used is None:
            return False
        by_role = isinstance(self.embedding, StepFeatures) and isinstance(self.model, _Frugal)
        if moves := by_role and differ_in_slots(made, used):
            check_same_roles(made, used, "this on-line reward")
        else:
            made.check_fits(used, "this on-line reward", BY_ROLE)
        return moves

    def _move(self, old: StepFeatures, new: StepFeatures) -> Self:
        """Restate the dialogues so far in other features. Nothing more is owed on them."""
        count = self.dialogues
        points = self._points[:count].reshape(count, len(old)) @ weight_map(new, old)
        self._points = np.ascontiguousarray(points)
        self._given, self._paid = self._given[:count], np.full(count, np.nan)
        self.embedding, self.model = new, cast(_Frugal, self.model).moved(new, self._points)
        self._note_model()
        return self

    def _note_rating(self, number: int, rating: float) -> None:
        self.ratings += math.isnan(self._given[number]) - math.isnan(rating)
        self._given[number], self._owing = rating, True
        self._note_model()

    def _note_model(self) -> None:
        """Renew what is kept from one rating to the next."""
        self._standing = self.model.has_both_classes, self.model.reliability
        self._latest: tuple[int, Appraisal] | None = None

    def _check(self, number: int) -> None:
        if not 0 <= number < self.dialogues:
            raise DialgymError(f"there is no dialogue number {number} among {self.dialogues}")

    def _is_wanted(self, number: int, appraisal: Appraisal, pending: int = 0) -> bool:
        probability, _, mean, variance, bits = appraisal
        known = number, probability, mean, variance, bits, self.ratings + pending, *self._standing
        return bool(self.rule(Assessment(*known)))

    def _appraisal(self, number: int) -> Appraisal:
        if self._latest is None or self._latest[0] != number:
            self._check(number)
            self._latest = number, self._appraise(self._points[number : number + 1])
        return self._latest[1]

    def _appraise(self, point: Floats) -> Appraisal:
        return Appraisal(*self.model.appraise(point, self.success_reward).tolist()[0])

    def _appraisals(self, first: int) -> Floats:
        """[5, dialogues]"""
        if not len(points := self._points[first : self.dialogues]):
            return np.zeros((len(Appraisal._fields), 0))
        return self.model.appraise(points, self.success_reward).T

    def _embed(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        point = np.asarray(self.embedding(np.asarray(states), np.asarray(actions, np.int64)), float)
        if not math.isfinite(point.dot(point)):
            raise DialgymError("a dialogue's states must be finite numbers")
        if self.dialogues and point.shape != self._points.shape[1:]:
            raise DialgymError("this learner's earlier dialogues had another layout or embedding")
        return point


def gp_learner(embedding: Embedding) -> ActiveLearner:
    """The reward of Su et al. (2016): it asks inside a band, and pays all or nothing, once."""
    return ActiveLearner(embedding, GPClassifier(), UncertaintyBand(), expected=False, memory=0)
