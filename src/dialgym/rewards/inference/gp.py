"""Gaussian-process classifiers of dialogue success, which take ratings one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize
from scipy.special import entr

from dialgym.arrays import Array, Floats, Ints
from dialgym.errors import DialgymError, check_count
from dialgym.rewards.inference.propagation import (
    Evidence,
    SitePosterior,
    extend,
    propagate,
    solve,
    success_probability,
)
from dialgym.rewards.inference.ratings import check_scale, grades_on
from dialgym.threads import one_thread

#: Until each class has this many ratings, a model would only grow sure of the commoner one.
FEWEST_OF_A_CLASS = 3


class SuccessModel(ABC):
    """A latent function of a dialogue's vector, whose probit is the chance of success.

    Args:
        scale: The ratings that may be given, from worst to best.
        capacity: The most ratings kept. Past it the oldest tenth is dropped, which bounds the
            cost of a dialogue.

    Attributes:
        points, grades, numbers: Of each rating kept: the dialogue's vector, the rating's place
            on the scale, and the dialogue's number.
    """

    asks: Literal["success", "score"] = "success"

    def __init__(self, scale: ArrayLike = (0, 1), capacity: int = 1000) -> None:
        check_count("capacity", capacity, 10)
        self.scale = check_scale(scale)
        self.capacity = capacity
        self.points: Floats = np.zeros((0, 0))
        self.grades: Ints = np.zeros(0, np.int64)
        self.numbers: Ints = np.zeros(0, np.int64)
        self.posterior = SitePosterior.empty()

    @abstractmethod
    def covariance(self, first: Floats, second: Floats) -> Floats:
        """The prior covariance [m, n] between the latents of different dialogues."""

    @abstractmethod
    def variances(self, points: Floats) -> Floats:
        """The prior variance of each dialogue's latent."""

    @abstractmethod
    def likelihoods(self, grades: Ints) -> Floats:
        """The chance [2, n] of each grade after a failure, and after a success."""

    @abstractmethod
    def adapt(self, history: Floats) -> None:
        """Called after each rating, with every dialogue so far: the time to refit, if any."""

    def means(self, points: Floats) -> Floats:
        """The prior mean of each dialogue's latent."""
        return np.zeros(len(points))

    @property
    def reliability(self) -> float:
        """How much a rating says about success: 0 for a coin's, and 1 if it is never wrong."""
        failed, succeeded = self.likelihoods(np.arange(len(self.scale)))
        return float(((succeeded - failed) ** 2 / (succeeded + failed)).sum() / 2)

    @property
    def has_both_classes(self) -> bool:
        """Whether it has seen enough top ratings, and enough others, to be trusted."""
        good = np.count_nonzero(self.grades == len(self.scale) - 1)
        return bool(min(good, len(self.grades) - good) >= FEWEST_OF_A_CLASS)

    def latent(self, points: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and variance of each dialogue's latent."""
        if not len(self.grades):
            return self.means(points), self.variances(points)
        cross = self.covariance(points, self.points)
        means, variances = self.posterior.latent(cross, self.variances(points))
        return means + self.means(points), variances

    def probabilities(self, points: Floats) -> Floats:
        """Each dialogue's chance of having succeeded."""
        return success_probability(*self.latent(points))

    def appraise(self, points: Floats, success_reward: float) -> Floats:
        """An `Appraisal` [n, 5] of each dialogue's vector [n, D].

        The bits are those that success shares with a latent of mean μ and variance v (BALD), in
        the approximation of Houlsby et al. (2011): H(p) − √(c/(v + c))·exp(−μ²/(2·(v + c))).
        """
        mu, v = self.latent(points)
        p, c = success_probability(mu, v), np.pi * np.log(2) / 2
        bits = (entr(p) + entr(1 - p)) / np.log(2) - np.sqrt(c / (v + c)) * np.exp(
            -(mu**2) / (2 * (v + c))
        )
        return np.column_stack([p, success_reward * p, mu, v, bits])

    @one_thread()
    def add(self, history: Floats, number: int, rating: float) -> None:
        """Take a rating of dialogue `history[number]`, in place of any earlier one."""
        grade, point = grades_on(self.scale, [rating]), history[number][None]
        kept = self.numbers != number
        if kept.sum() >= self.capacity:
            kept[: self.capacity // 10] = False
        if not kept.all():
            self._keep(kept)
        known = self.points.reshape(-1, point.shape[1])
        cross, variance = self.covariance(point, known)[0], self.variances(point)[0]
        evidence = Evidence(self.likelihoods(grade), self.means(point))
        self.posterior = extend(self.posterior, cross, variance, evidence)
        self.points = np.concatenate([known, point])
        self.grades, self.numbers = np.append(self.grades, grade), np.append(self.numbers, number)
        self.adapt(history)

    @one_thread()
    def fit(self, points: ArrayLike, ratings: ArrayLike) -> Self:
        """Take these ratings in place of all others, with the hyper-parameters as they are."""
        self.points, self.grades = (
            np.asarray(points, dtype=np.float64),
            grades_on(self.scale, ratings),
        )
        self.numbers = np.arange(len(self.grades))
        self.posterior = self.posterior._replace(
            precisions=np.full(len(self.grades), 0.1), shifts=np.zeros(len(self.grades))
        )
        self.refresh(sweeps=200, tolerance=1e-7)
        return self

    def prior(self) -> Floats:
        """The prior covariance of the rated dialogues."""
        prior = self.covariance(self.points, self.points)
        np.fill_diagonal(prior, self.variances(self.points))
        return prior

    def refresh(self, sweeps: int, tolerance: float = 0.01) -> None:
        """Revisit every rating in the light of the others, in O(n³)."""
        evidence = Evidence(self.likelihoods(self.grades), self.means(self.points))
        self.posterior = propagate(self.prior(), self.posterior, evidence, sweeps, tolerance)

    def state(self) -> dict[str, Array]:
        """All that it has learnt, and its settings."""
        own = {name: np.asarray(v) for name, v in vars(self).items() if name != "posterior"}
        return own | self.posterior._asdict()

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        own: dict[str, Any] = {name: state[name] for name in vars(self) if name != "posterior"}
        self.posterior = SitePosterior(*(state[name] for name in SitePosterior._fields))
        vars(self).update({name: v if v.ndim else v.item() for name, v in own.items()})

    def _keep(self, kept: Array) -> None:
        self.points, self.grades = self.points[kept], self.grades[kept]
        self.numbers, sites = self.numbers[kept], np.array(self.posterior[:2])[:, kept]
        self.posterior = solve(self.prior(), *sites)[0] if kept.any() else SitePosterior.empty()


def squared_distances(first: Floats, second: Floats) -> Floats:
    """Between each row of one table and each row of another."""
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.asarray(distances)


class GPClassifier(SuccessModel):
    """The reward model of Su et al. (2016): a probit, and an RBF kernel plus white noise.

    It refits its hyper-parameters by marginal likelihood after each of the first 40 dialogues,
    then every 20, but not before it has ratings of both classes.

    Args:
        amplitude, length, noise: The kernel's first hyper-parameters, as standard deviations and
            a length. They suit vectors whose total variance is about 1.
    """

    _BOUNDS = Bounds(np.log([0.3, 0.2, 0.01]), np.log([10.0, 10.0, 3.0]))
    # Hyper-parameters are fitted to at most this many ratings, evenly spaced.
    _MOST_FITTED = 200

    def __init__(
        self, amplitude: float = 2.0, length: float = 1.0, noise: float = 0.3, capacity: int = 1000
    ) -> None:
        super().__init__((0, 1), capacity)
        if not (amplitude > 0 and length > 0 and noise > 0):
            raise DialgymError("amplitude, length and noise must be above 0")
        self.amplitude, self.length, self.noise = float(amplitude), float(length), float(noise)
        self.fitted_at = 0

    def covariance(self, first: Floats, second: Floats) -> Floats:
        distances = squared_distances(first, second)
        return np.asarray(self.amplitude**2 * np.exp(distances / (-2 * self.length**2)))

    def variances(self, points: Floats) -> Floats:
        return np.full(len(points), self.amplitude**2 + self.noise**2)

    def likelihoods(self, grades: Ints) -> Floats:
        return np.eye(2)[:, grades]

    def adapt(self, history: Floats) -> None:
        if len(history) <= 40 or len(history) >= self.fitted_at + 20:
            self.fitted_at = len(history)
            if self.has_both_classes:
                self.tune()
            # Among many ratings, twenty more move each site little.
            self.refresh(sweeps=2 if len(self.grades) <= self._MOST_FITTED else 1)

    def tune(self) -> None:
        """Raise the marginal likelihood with the sites held; `refresh` must follow.

        Alternating the two climbs EP's own marginal likelihood, which has the same gradient.
        """
        rows = slice(None, None, -(-len(self.grades) // self._MOST_FITTED))
        distances = squared_distances(self.points[rows], self.points[rows])
        sites = self.posterior.precisions[rows], self.posterior.shifts[rows]

        def loss(logs: Floats) -> tuple[float, Floats]:
            amplitude, length, noise = np.exp(2 * logs)  # Each squared.
            smooth = amplitude * np.exp(distances / (-2 * length))
            posterior, evidence = solve(smooth + noise * np.eye(len(smooth)), *sites)
            slope = np.outer(posterior.weights, posterior.weights) - posterior.inverse
            weighted = slope * smooth
            by_length = np.vdot(weighted, distances) / (2 * length)
            return -evidence, -np.array([weighted.sum(), by_length, noise * slope.trace()])

        start = np.log([self.amplitude, self.length, self.noise])
        found = minimize(loss, start, jac=True, bounds=self._BOUNDS, options={"maxiter": 4})
        self.amplitude, self.length, self.noise = np.exp(found.x).tolist()
