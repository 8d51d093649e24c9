"""Outcomes: the few things that a rater may mind about a dialogue, as the system can tell them.

Some are seen, such as the number of confirmations. Others, such as success and wrong offers, are
estimated by a model that was fitted in simulation and has read no rating. It is stated by role, so
it serves any domain. `dialgym fit-outcomes` refits it. A stored `frugal` learner holds its
dialogues' outcomes, so a change to their list needs a migration.

An outcome is a sum over the turns t and over the outcome's heads h:

    o = Σ_t Σ_h [h applies to t] · link_h(b_h(a_t) + u_h·s_t + v_h·s_(t+1) + c_h·t)
"""

import math
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import inlined, summing
from dialgym.corpus import Layout
from dialgym.rewards.inference.signed import SignedPrior

SUCCESS, TURNS = "success", "turns"
# The columns of `Outcomes.kinds`.
OUTCOME, LOGISTIC, AT_END, START, STOP = range(5)
_TRUST = 0.7  # The share of a new prior that an earlier reward's belief has.


class Head(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One addend of an outcome.

    Attributes:
        weights: By input: "constant", "time", "action ROLE", "before ROLE" or "after ROLE". The
            last two read the mean of the features that have that role.
        actions: The roles of the actions to which it applies; if empty, it applies to all.
        at_end: It applies only to the turn that ends a dialogue.
    """

    weights: dict[str, float]
    actions: tuple[str, ...] = ()
    at_end: bool = False
    logistic: bool = False


class Outcome(msgspec.Struct, forbid_unknown_fields=True):
    """An outcome, with what simulated raters make of it, in the units of the task's score.

    Attributes:
        sign: 1 if raters like it, and -1 if they mind it.
        usual: The size of its weight where no rating has been read.
        sizes: The mixture that a rater's own size is drawn from, as (share, mean, deviation).
    """

    name: str
    sign: int
    heads: list[Head]
    usual: float = 0.0
    sizes: list[tuple[float, float, float]] = []


class TaskOutcomes(msgspec.Struct, forbid_unknown_fields=True):
    """The outcomes of any layout that has the roles which they read.

    Attributes:
        spread: The standard deviation of exploring dialogues' scores, at the mean weights.
    """

    outcomes: list[Outcome]
    spread: float = 1.0


class OutcomeModel(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    tasks: dict[str, TaskOutcomes]


class Outcomes(NamedTuple):
    """K outcomes of H heads, made ready for one layout of A actions and F features.

    Attributes:
        kinds: [H, 5] Each head's outcome; whether it is logistic, and at the end; and the span
            of its u and v outside which they are 0.
        biases: [H, A + 1] b, with NaN where the head does not apply. The last is for `UNMAPPED`.
        slopes: [H, 2F + 1] u, v and c.
        usual: [K] The weights of a reward that has read no rating.
        sizes: [3, J, K] The shares, means and standard deviations of their sizes' prior.
    """

    names: Array
    kinds: Ints
    biases: Floats
    slopes: Floats
    usual: Floats
    signs: Floats
    sizes: Floats
    spread: Floats

    @classmethod
    def of(cls, layout: Layout) -> "Outcomes":
        """The shipped outcomes of this layout. One of another kind, as FrozenLake's, has none."""
        return _shipped_for(layout)

    @classmethod
    def bind(cls, task: TaskOutcomes, layout: Layout) -> "Outcomes":
        """Raises KeyError if the layout lacks a role that a head reads."""
        heads = [(k, head) for k, outcome in enumerate(task.outcomes) for head in outcome.heads]
        inputs, count = inputs_of(layout) if heads else {}, len(layout.actions) + 1
        rows = np.zeros((len(heads), count + 2 * len(layout.features) + 1), np.float32)
        for row, (_, head) in zip(rows, heads, strict=True):
            row += sum(weight * inputs[name] for name, weight in head.weights.items())
            if head.actions:
                row[np.setdiff1d(range(count), layout.actions_with(*head.actions))] = np.nan
        spans = [_span(row[count:-1]) for row in rows]
        kinds = [
            (k, h.logistic, h.at_end, *span) for (k, h), span in zip(heads, spans, strict=True)
        ]
        signs = np.array([outcome.sign for outcome in task.outcomes], np.float64)
        sizes = [outcome.sizes for outcome in task.outcomes]
        return cls(
            np.array([outcome.name for outcome in task.outcomes], np.str_),
            np.array(kinds, np.int64).reshape(-1, 5),
            rows[:, :count].copy(),
            rows[:, count:].copy(),
            signs * [outcome.usual for outcome in task.outcomes],
            signs,
            np.array(sizes).T if any(sizes) else np.zeros((3, 1, len(sizes))),
            np.array([task.spread]),
        )

    @classmethod
    def none(cls, layout: Layout) -> "Outcomes":
        return cls.bind(TaskOutcomes([]), layout)

    def place(self, name: str) -> int | None:
        """The number of the outcome with this name, if there is one."""
        return next(iter(np.flatnonzero(self.names == name).tolist()), None)

    @property
    def settled_at_end(self) -> Bools:
        """[K] Which outcomes have a head at the end."""
        return np.isin(range(len(self.names)), self.kinds[self.kinds[:, AT_END] == 1, OUTCOME])

    def doubts(self, totals: Floats) -> Floats | None:
        """[n] The variance that not knowing success adds to a score, over the scores' own.

        A rating of a dialogue that may or may not have succeeded says less about its costs.
        """
        if (success := self.place(SUCCESS)) is None:
            return None
        p = totals[:, success].clip(0, 1)
        return np.asarray(p * (1 - p) * (self.usual[success] / self.spread) ** 2)

    def knowing(self, weights: Floats, deviations: Floats) -> "Outcomes":
        """With a prior that is mostly a belief about these weights [K], which may have any unit.

        The rest of it stays as it was, in case these raters mind something else.
        """
        usual, variances, _ = self.prior(np.full(len(self.names), self.spread)).moments()
        sizes = np.maximum(self.signs * weights, 0)
        unit = (
            (sizes**2 / variances).sum() / (sizes * usual / variances).sum() if sizes.any() else 1
        )
        belief = np.broadcast_arrays(_TRUST, sizes / unit, deviations / unit)
        rest = self.sizes * np.array([1 - _TRUST, 1, 1])[:, None, None]
        mixture = np.concatenate([rest, np.array(belief)[:, None]], axis=1)
        return self._replace(usual=self.signs * sizes / unit, sizes=mixture)

    def prior(self, scales: Floats) -> SignedPrior:
        """For the weights of these outcomes' totals, each divided by its scale [K]."""
        shares, means, deviations = self.sizes
        stretch = scales / self.spread
        return SignedPrior(self.signs, shares, means * stretch, (deviations * stretch) ** 2)


def _span(slopes: Floats) -> tuple[int, int]:
    used = np.flatnonzero(slopes).tolist()
    return (used[0], used[-1] + 1) if used else (0, 0)


def inputs_of(layout: Layout) -> dict[str, Floats]:
    """Each input that a head may weigh, as a row [A + 1 + 2F + 1] of biases and then slopes."""
    actions, features = len(layout.actions) + 1, len(layout.features)

    def row(start: int, values: Array) -> Floats:
        return np.pad(1.0 * values, (start, actions + 2 * features + 1 - start - len(values)))

    inputs = {"constant": row(0, np.ones(actions)), "time": row(actions + 2 * features, np.ones(1))}
    for _, role in layout.action_roles:
        inputs[f"action {role}"] = row(0, np.isin(range(actions), layout.actions_with(role)))
    for role, reading in _readings(layout).items():
        inputs[f"before {role}"] = row(actions, reading)
        inputs[f"after {role}"] = row(actions + features, reading)
    return inputs


def _readings(layout: Layout) -> dict[str, Floats]:
    """For each role, the weights [F] that read it from an observation or a one-hot state."""
    if layout.discrete:  # TownInfo numbers states such as "2 empty, 1 filled, 0 confirmed".
        counts = [dict(map(reversed, re.findall(r"(\d+) (\w+)", n))) for n in layout.features]
        return {role: np.array([float(c.get(role, 0)) for c in counts]) for role in counts[0]}
    roles = np.array([role for _, role in layout.feature_roles])
    return {role: (roles == role) / np.sum(roles == role) for role in np.unique(roles).tolist()}


@cache
def _shipped_for(layout: Layout) -> Outcomes:
    text = (files("dialgym.rewards") / "data" / "outcomes.json").read_bytes()
    for task in msgspec.json.decode(text, type=OutcomeModel).tasks.values():
        roles = {role for o in task.outcomes for head in o.heads for role in head.actions}
        if all(len(layout.actions_with(role)) for role in roles):
            try:
                return Outcomes.bind(task, layout)
            except KeyError:
                continue
    return Outcomes.none(layout)


@inlined
def head_value(
    kinds: Ints,
    biases: Floats,
    slopes: Floats,
    head: int,
    before: Array,
    action: int,
    after: Array,
    time: int,
    ended: bool,
) -> float:
    """What one head adds for one turn. A Discrete observation is one state's number."""
    logit, features = biases[head, action], slopes.shape[1] // 2
    if math.isnan(logit) or (kinds[head, AT_END] and not ended):
        return 0.0
    u, v, start, stop = slopes[head], slopes[head, features:], kinds[head, START], kinds[head, STOP]
    logit += np.float32(time) * v[features]
    if len(after) < features:
        logit += u[int(before[0])] + v[int(after[0])]
    else:
        logit += _dot(u, before, start, min(stop, features))
        logit += _dot(v, after, max(start - features, 0), stop - features)
    return float(1 / (1 + np.exp(-logit)) if kinds[head, LOGISTIC] else logit)


@summing
def _dot(weights: Floats, values: Array, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    # Unsigned, so that no index is checked for being negative.
    for k in range(np.uint64(start), np.uint64(max(stop, start))):
        total += weights[k] * np.float32(values[k])
    return total
