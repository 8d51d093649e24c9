"""Torch's LSTM as compiled code, so that a trained network runs without torch.

    (i, f, g, o) = x·W + b + h·U          W [inputs, 4H], b [4H], U [H, 4H]
    c ← σ(f)·c + σ(i)·tanh(g)             c [H]
    h ← σ(o)·tanh(c)                      h [H]

A turn's x is its action, one-hot, and then the observation that followed, one-hot if Discrete.
"""

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import compiled, inlined

_HALF, _FLAT = np.float32(0.5), np.float32(9.0)  # Beyond ±9, tanh is ±1 in single precision.
_P = np.array([135135, 17325, 378], np.float32)
_Q = np.array([135135, 62370, 3150, 28], np.float32)


@compiled
def run_lstm(
    w: Floats,
    b: Floats,
    u: Floats,
    action_count: int,
    actions: Ints,
    seen: Array,
    offsets: Ints,
    memory: Floats,
) -> Floats:
    """h [turns, H] after each turn of n dialogues. The caller checks every shape.

    Args:
        actions, seen: [turns], and [turns, features] or, if Discrete, [turns].
        offsets: [n + 1] They group the turns by dialogue.
        memory: [n, 2, H] Each dialogue's h and c, which are updated in place.
    """
    size = len(u)
    states, gates = np.empty((len(actions), size), np.float32), np.empty(4 * size, np.float32)
    h, c = np.empty(size, np.float32), np.empty(size, np.float32)
    for dialogue in range(len(offsets) - 1):
        for k in range(size):
            h[k], c[k] = memory[dialogue, 0, k], memory[dialogue, 1, k]
        for turn in range(offsets[dialogue], offsets[dialogue + 1]):
            for j in range(4 * size):
                gates[j] = b[j]
            if 0 <= actions[turn] < action_count:
                _add_row(gates, np.float32(1), w, actions[turn])
            if seen.ndim == 1:
                if 0 <= seen[turn] < len(w) - action_count:
                    _add_row(gates, np.float32(1), w, action_count + int(seen[turn]))
            else:
                for k in range(seen.shape[1]):
                    if seen[turn, k]:  # Few are not 0.
                        _add_row(gates, np.float32(seen[turn, k]), w, action_count + k)
            _add_product(gates, h, u)
            _update(gates, h, c)
            for k in range(size):
                states[turn, k] = h[k]
        for k in range(size):
            memory[dialogue, 0, k], memory[dialogue, 1, k] = h[k], c[k]
    return states


@compiled
def softmax_means(logits: Floats, values: Floats) -> Floats:
    """Σ_k values_k · softmax(logits)_k [n], for logits [n, classes]."""
    means = np.empty(len(logits))
    for row in range(len(logits)):
        highest, total, weighted = -np.inf, 0.0, 0.0
        for k in range(len(values)):
            highest = max(highest, logits[row, k])
        for k in range(len(values)):
            odds = np.exp(logits[row, k] - highest)
            total, weighted = total + odds, weighted + odds * values[k]
        means[row] = weighted / total
    return means


@inlined
def _add_row(sums: Floats, factor: np.float32, matrix: Floats, row: int) -> None:
    for j in range(len(sums)):
        sums[j] += factor * matrix[row, j]


@inlined
def _add_product(sums: Floats, h: Floats, u: Floats) -> None:
    """sums += h·U, four rows at a time, since storing the sums costs more than adding to them."""
    for k in range(0, len(h) - 3, 4):
        p, q, r, s = h[k], h[k + 1], h[k + 2], h[k + 3]
        for j in range(len(sums)):
            sums[j] += (p * u[k, j] + q * u[k + 1, j]) + (r * u[k + 2, j] + s * u[k + 3, j])
    for k in range(len(h) - len(h) % 4, len(h)):
        _add_row(sums, h[k], u, k)


@inlined
def _update(gates: Floats, h: Floats, c: Floats) -> None:
    size = len(h)
    i, f, g, o = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for k in range(size):
        c[k] = _sigmoid(f[k]) * c[k] + _sigmoid(i[k]) * _tanh(g[k])
    for k in range(size):
        h[k] = _sigmoid(o[k]) * _tanh(c[k])


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * x)


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Exact to single precision, and unlike the library's it runs on many numbers at once.

    Lambert's continued fraction gives tanh(x/2) ≈ p/q, and tanh x = 2pq / (p² + q²).
    """
    y = _HALF * min(max(x, -_FLAT), _FLAT)
    z = y * y
    p = y * (_P[0] + z * (_P[1] + z * (_P[2] + z)))
    q = _Q[0] + z * (_Q[1] + z * (_Q[2] + z * _Q[3]))
    return (p + p) * q / (p * p + q * q)
