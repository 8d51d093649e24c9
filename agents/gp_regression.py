"""GP-SARSA's compiled arithmetic: a Bayesian regression on returns for each action.

With x the observation and a 1, and G a turn's discounted return, each action a has a regression

    G ~ N(x·w_a, σ²),    w_a ~ N(m·e, s²I),    e = (0, …, 0, 1)

whose posterior has the covariance Σ_a and the mean Σ_a·b_a, summed over the turns that took a:

    Σ_a = (I/s² + Σ xxᵀ/σ²)⁻¹,    b_a = m·e/s² + Σ G·x/σ²

A change in the reward's unit scales σ and s alike, and so leaves the mean's formula as it is.
Shapes: w and b are [actions, width], `cov` (Σ) is [actions, width, width], and x is [turns, width].
"""

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import compiled
from dialgym.errors import DialgymError

#: A remembered turn: G, σ, and the `share` of its dialogue's last reward that G holds.
TURN = np.dtype(
    [("dialogue", "i8"), ("action", "i8"), ("share", "f8"), ("gained", "f8"), ("sigma", "f8")]
)
#: Counts and sums of the returns so far; then m, and the factor on σ and s.
SCALE = np.dtype(
    [(name, "f8") for name in ("dialogues", "turns", "sum", "squares", "widest", "level", "unit")]
)

_DEVIATION = 22.0  # Of the returns for which the unit is 1.
_FEW_DIALOGUES = 25  # So few may not have shown how far returns differ: the unit is doubled.


def first_scale() -> Array:
    """The scale before any dialogue."""
    scale = np.zeros(1, SCALE)
    scale["unit"] = 1.0
    return scale


@compiled
def best_action(
    w: Floats, cov: Floats, boldness: float, seen: Floats, mask: Array, draws: Floats
) -> int:
    """The allowed action whose Q-value is highest once moved by `boldness · draws` deviations."""
    last = w.shape[1] - 1
    if len(seen) != last or len(mask) != len(w):
        raise DialgymError("an observation or a mask does not have its space's shape")
    # Most features are 0, so x is kept as its other entries and their places.
    at, x, size = np.empty(last + 1, np.int64), np.empty(last + 1), 0
    for i in range(last + 1):
        at[size], x[size] = i, seen[i] if i < last else 1.0
        size += x[size] != 0
    chosen, best = 0, -np.inf
    for a in range(len(w)):
        if not mask[a]:
            continue
        mean = variance = 0.0
        for i in range(size):
            mean += x[i] * w[a, at[i]]
            if boldness:
                row = cov[a, at[i], at[i]] * x[i]
                for j in range(i):
                    row += 2 * cov[a, at[i], at[j]] * x[j]
                variance += x[i] * row
        value = mean + boldness * draws[a] * np.sqrt(max(variance, 0.0))
        if value > best:
            chosen, best = a, value
    return chosen


@compiled
def best_actions(
    w: Floats, cov: Floats, x: Floats, masks: Bools, draws: Floats, boldness: float
) -> Ints:
    """The same for each row of a batch."""
    chosen = np.empty(len(x), np.int64)
    for k in range(len(x)):
        chosen[k] = best_action(w, cov, boldness, x[k, :-1], masks[k], draws[k])
    return chosen


@compiled
def check_turns(x: Floats, actions: Ints, rewards: Floats, action_count: int) -> None:
    """Refuse what `observe` would take unchecked."""
    if actions.min() < 0 or actions.max() >= action_count:
        raise DialgymError("actions must be from 0 to " + str(action_count - 1))
    if not np.isfinite(rewards.sum() + x.sum()):
        raise DialgymError("rewards and states must be finite numbers")


@compiled
def observe(
    w: Floats,
    cov: Floats,
    b: Floats,
    scale: Array,
    x: Floats,
    actions: Ints,
    gained: Floats,
    gamma: float,
    sigma: float,
) -> None:
    """Turn the rewards in `gained` into returns, and condition on each with a rank-one update.

    k = Σx,    d = σ² + x·k,    w += k·(G − x·w)/d,    Σ −= kkᵀ/d
    """
    width, k = x.shape[1], np.empty(x.shape[1])
    scale[0].dialogues += 1
    for t in range(len(actions) - 1, -1, -1):
        if t + 1 < len(actions):
            gained[t] += gamma * gained[t + 1]
        a, g, d, surprise = actions[t], gained[t], sigma**2, gained[t]
        scale[0].turns += 1
        scale[0].sum += g
        scale[0].squares += g * g
        k[:] = 0.0
        for i in range(width):
            if x[t, i]:
                b[a, i] += g * x[t, i] / sigma**2
                surprise -= x[t, i] * w[a, i]
                for j in range(width):
                    k[j] += cov[a, i, j] * x[t, i]
        for i in range(width):
            d += x[t, i] * k[i]
        for i in range(width):
            w[a, i] += k[i] * surprise / d
            k[i] /= np.sqrt(d)
        for i in range(width):
            row, k_i = cov[a, i], k[i]
            for j in range(width):
                row[j] -= k_i * k[j]


@compiled
def rescale(w: Floats, cov: Floats, b: Floats, scales: Array, s: float) -> None:
    """Make m the mean of the returns, and the unit of σ and s follow their deviation."""
    scale = scales[0]
    m = scale.sum / max(scale.turns, 1)
    # The widest deviation so far: one that shrank with the policy's variety would end exploring.
    scale.widest = max(scale.widest, _deviation(scales))
    if scale.widest:  # Until then the Q-values are all alike, and any unit explores alike.
        scale.unit = (1 + _FEW_DIALOGUES / scale.dialogues) * scale.widest / _DEVIATION
    shift, scale.level = (m - scale.level) / s**2, m
    for a in range(len(w)):
        b[a, -1] += shift
        for i in range(w.shape[1]):
            w[a, i] += shift * cov[a, -1, i]


@compiled
def _deviation(scales: Array) -> float:
    """Of the returns so far; 0 if they differ by rounding alone."""
    m = scales[0].sum / max(scales[0].turns, 1)
    variance = scales[0].squares / max(scales[0].turns, 1) - m**2
    return float(np.sqrt(variance)) if variance > 1e-12 * m**2 else 0.0


@compiled
def record(
    turns: Array,
    kept: Floats,
    start: int,
    x: Floats,
    actions: Ints,
    gained: Floats,
    number: int,
    gamma: float,
    sigma: float,
) -> None:
    """Write a dialogue's turns over the oldest ones remembered."""
    for t in range(len(actions)):
        row = (start + t) % len(turns)
        kept[row], turn = x[t], turns[row]
        turn.dialogue, turn.action, turn.gained = number, actions[t], gained[t]
        turn.share, turn.sigma = gamma ** (len(actions) - 1 - t), sigma


@compiled
def correct(b: Floats, scale: Array, turns: Array, x: Floats, first: int, changes: Floats) -> None:
    """Add each turn's share of its dialogue's change to its return, wherever that was summed."""
    before = _deviation(scale)
    for row, turn in enumerate(turns):
        if first <= turn.dialogue < first + len(changes):
            change = turn.share * changes[turn.dialogue - first]
            scale[0].sum += change
            scale[0].squares += change * (2 * turn.gained + change)
            turn.gained += change
            evidence, weight = b[turn.action], change / turn.sigma**2
            for i in range(x.shape[1]):
                evidence[i] += weight * x[row, i]
    if before:  # Or an early payment, since corrected, would keep the agent exploring for ever.
        scale[0].widest *= _deviation(scale) / before
