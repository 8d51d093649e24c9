"""Bases: what a linear reward or value function sees of an observation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Self, TypeAlias

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Steps
from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.stored import Fields, Format, Stored

#: The cell of an observation that a partition has never met.
UNSEEN = -1

_MOST_DEFAULT_CELLS = 500
_CLASSES: dict[str, type["Basis"]] = {}


class Basis(Stored, ABC):
    """Maps a batch of observations to features [n, size], or to whole-numbered cells [n].

    Models add a constant to features. Cells stand for one-hot features, and take much faster
    paths; they run from 0 to `size` − 1, or are `UNSEEN`. A subclass is saved with its model, if
    its attributes are arrays or JSON values.
    """

    size: int

    def __init_subclass__(cls) -> None:
        _CLASSES[cls.__name__] = cls
        if "file_format" not in vars(cls):  # It may have more attributes than its parent declares.
            cls.file_format = Format(f"{cls.__name__} basis")

    def adapted(self, steps: Steps) -> "Basis":
        """The basis to use on these dialogues. One that is fitted to them returns a new one."""
        return self

    @abstractmethod
    def __call__(self, observations: Array) -> Array: ...

    def to_fields(self) -> Fields:
        return super().to_fields() if self.file_format.fields else dict(vars(self))

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        basis = object.__new__(cls)
        vars(basis).update({name: fields[name] for name in cls.file_format.fields or fields})
        return basis


#: A basis, the name of a built-in one, or a function of a batch of observations.
BasisLike: TypeAlias = Basis | str | Callable[[Array], Array] | None


class OneHot(Basis):
    """A cell for each distinct observation in the corpus: for counts, and Discrete states."""

    file_format = Format("one-hot basis", fields={"size": int, "keys": np.ndarray})

    def __init__(self) -> None:
        self.keys: Ints = np.empty(0, np.int64)

    def adapted(self, steps: Steps) -> Self:
        basis = type(self)()
        basis.keys = np.unique(row_keys(steps.states))
        basis.size = len(basis.keys)
        return basis

    def __call__(self, observations: Array) -> Ints:
        keys = row_keys(observations)
        places = self.keys.searchsorted(keys)
        return np.where(self.keys.take(places, mode="clip") == keys, places, UNSEEN)


class Linear(Basis):
    """The observation itself."""

    file_format = Format("linear basis", fields={"size": int})

    def adapted(self, steps: Steps) -> Self:
        _check_vectors(self, steps)
        basis = type(self)()
        basis.size = steps.states.shape[1]
        return basis

    def __call__(self, observations: Array) -> Floats:
        return observations


class RBF(Basis):
    """The observation, and Gaussian bumps on observations spread over the corpus.

    φ(s) = (s, exp(−‖s − c_k‖² / 2σ²) for each centre c_k), where σ = width · √E‖s − s'‖².

    Args:
        centres: How many bumps, at most.
        width: Of a bump, as a share of the typical distance between two observations.
    """

    file_format = Format(
        "RBF basis",
        fields={
            "size": int,
            "centres": int,
            "width": float,
            "points": np.ndarray,
            "sharpness": float,
        },
    )

    def __init__(self, centres: int = 32, width: float = 0.5) -> None:
        check_count("centres", centres, most=1000)
        if not 0 < width < np.inf:
            raise DialgymError(f"width must be above 0, not {width!r}")
        self.centres, self.width = centres, width
        self.points: Floats = np.empty((0, 0), np.float32)
        self.sharpness = 1.0

    def adapted(self, steps: Steps) -> Self:
        _check_vectors(self, steps)
        sample = steps.states[:: 1 + len(steps.states) // 5000].astype(np.float32)
        chosen = np.random.default_rng(0).permutation(sample)
        _, firsts = np.unique(row_keys(chosen), return_index=True)
        basis = type(self)(self.centres, self.width)
        basis.points = chosen[np.sort(firsts)[: self.centres]]
        typical_square = 2 * float(sample.var(axis=0).sum()) or 1.0
        basis.sharpness = 1 / (2 * self.width**2 * typical_square)
        basis.size = sum(basis.points.shape)
        return basis

    def __call__(self, observations: Array) -> Floats:
        plain = np.asarray(observations, np.float64)
        points = self.points.astype(np.float64)
        squares = (plain**2).sum(1)[:, None] - 2 * plain @ points.T + (points**2).sum(1)
        bumps = np.exp(-self.sharpness * squares)
        return np.hstack([plain, bumps], dtype=np.float32)


class _Function(Basis):
    """The user's own function, checked on the corpus."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self.function = function

    def adapted(self, steps: Steps) -> Self:
        found, count = np.asarray(self.function(steps.states)), len(steps.states)
        cells = found.shape == (count,) and found.dtype.kind in "iu" and found.min() >= 0
        if not (cells or (found.ndim == 2 and len(found) == count and np.isfinite(found).all())):
            raise DialgymError(
                f"a basis must turn {count} observations into finite features [{count}, k] or "
                f"cells [{count}] numbered from 0, not {found.dtype} of shape {found.shape}"
            )
        basis = type(self)(self.function)
        basis.size = int(found.max()) + 1 if cells else found.shape[1]
        return basis

    def __call__(self, observations: Array) -> Array:
        found = np.asarray(self.function(observations))
        if found.ndim == 2:
            return found.astype(np.result_type(found, np.float32), copy=False)
        return np.where(found < self.size, found.astype(np.int64), UNSEEN)


_NAMED = {"one-hot": "OneHot", "linear": "Linear", "rbf": "RBF", "tree": "SummaryTree"}


def as_basis(basis: BasisLike) -> Basis | None:
    """Check a `basis=` argument. None stays None: the corpus will decide."""
    if basis is None or isinstance(basis, Basis):
        return basis
    if callable(basis) and not isinstance(basis, type):
        return _Function(basis)
    check_choice("basis", basis, _NAMED)
    return _class_named(_NAMED[str(basis)])()


def adapt(basis: Basis | None, steps: Steps, continuous: type[Basis] = Linear) -> Basis:
    """Fit a basis to the dialogues. The default is one-hot if states are few or Discrete."""
    if basis is not None:
        return basis.adapted(steps)
    sample = steps.states[:1000]
    if steps.layout.discrete or (sample == sample.round()).all():
        cells = OneHot().adapted(steps)
        if steps.layout.discrete or cells.size <= _MOST_DEFAULT_CELLS:
            return cells
    return continuous().adapted(steps)


def pack_basis(basis: Basis) -> dict[str, Any]:
    """A basis as flat entries for its model's file."""
    if isinstance(basis, _Function):
        raise DialgymError(
            "a basis that is a plain function cannot be saved, since files hold no code: "
            "make it a subclass of dialgym.rewards.Basis"
        )
    state = {f"basis.{key}": value for key, value in basis.to_fields().items()}
    return {"basis": type(basis).__name__} | state


def unpack_basis(state: dict[str, Any]) -> Basis:
    """Take `pack_basis`'s entries out of a model's state, and make the basis again."""
    keys = [key for key in state if key.startswith("basis.")]
    fields = {key.removeprefix("basis."): state.pop(key) for key in keys}
    return _class_named(state.pop("basis")).from_fields(fields)


def _class_named(name: str) -> type[Basis]:
    if name in (package := import_module("dialgym.rewards")).__all__:
        getattr(package, name)  # Ours register when they are first imported.
    if name not in _CLASSES:
        raise DialgymError(f"its basis {name!r} is unknown: import that class before loading")
    return _CLASSES[name]


def row_keys(rows: Array) -> Ints:
    """A hash of each row, or each value itself if rows are single whole numbers."""
    if rows.ndim == 1:
        return rows.astype(np.int64, copy=False)
    # Adding zero turns −0 into 0.
    bits = np.add(rows, 0, dtype=np.float32).view(np.int32).astype(np.int64)
    keys: Ints = bits @ key_multipliers(rows.shape[1])
    return keys


@cache
def key_multipliers(count: int) -> Ints:
    """A row's key is the sum of these times its entries' bits."""
    # Saved keys depend on these. Unlike Generator's, this stream never changes.
    return np.random.RandomState(0).randint(2**63, size=count, dtype=np.int64) | 1


def _check_vectors(basis: Basis, steps: Steps) -> None:
    if steps.layout.discrete:
        raise DialgymError(
            f"the {type(basis).__name__} basis needs vectors, but these observations are Discrete"
        )
