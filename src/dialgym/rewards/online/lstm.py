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
    h, c, units = np.empty(size, np.float32), np.empty(size, np.float32), np.arange(size)
    x, places = np.empty(len(w), np.float32), np.empty(len(w), np.int64)
    for dialogue in range(len(offsets) - 1):
        for k in range(size):
            h[k], c[k] = memory[dialogue, 0, k], memory[dialogue, 1, k]
        for turn in range(offsets[dialogue], offsets[dialogue + 1]):
            # Most of x is 0, so only its other entries are listed, beside their places.
            x[0], places[0] = 1, actions[turn]
            count = int(0 <= actions[turn] < action_count)
            if seen.ndim == 1:
                x[count], places[count] = 1, action_count + seen[turn]
                count += action_count <= places[count] < len(w)
            else:
                for k in range(seen.shape[1]):
                    x[count], places[count] = seen[turn, k], action_count + k
                    count += seen[turn, k] != 0
            for j in range(4 * size):
                gates[j] = b[j]
            _add_product(gates, x, w, places, count)
            _add_product(gates, h, u, units, size)
            _update(gates, h, c)
            for k in range(size):
                states[turn, k] = h[k]
        for k in range(size):
            memory[dialogue, 0, k], memory[dialogue, 1, k] = h[k], c[k]
    return states


@compiled
def read_out(h: Floats, v: Floats, b: Floats, classes: Floats) -> Floats:
    """Σ_k classes_k·softmax(y)_k [n], where y = h·V + b is [n, classes]. With no classes, y_0."""
    y, means = h @ v, np.empty(len(h))
    if len(b) != y.shape[1] or len(b) != max(len(classes), 1):
        raise ValueError("the head does not fit the classes")
    for row in range(len(y)):
        highest, total, weighted = -np.inf, 0.0, 0.0
        for k in range(len(classes)):
            highest = max(highest, y[row, k] + b[k])
        for k in range(len(classes)):
            odds = np.exp(np.float32(y[row, k] + b[k] - highest))
            total, weighted = total + odds, weighted + odds * classes[k]
        means[row] = weighted / total if len(classes) else y[row, 0] + b[0]
    return means


@inlined
def _add_product(sums: Floats, x: Floats, w: Floats, rows: Ints, count: int) -> None:
    """sums += x[:count]·W[rows[:count]], four rows at a time, to store the sums less often."""
    for k in range(0, count - 3, 4):
        p, q, r, s = x[k], x[k + 1], x[k + 2], x[k + 3]
        wp, wq, wr, ws = w[rows[k]], w[rows[k + 1]], w[rows[k + 2]], w[rows[k + 3]]
        for j in range(len(sums)):
            sums[j] += (p * wp[j] + q * wq[j]) + (r * wr[j] + s * ws[j])
    for k in range(count - count % 4, count):
        p, wp = x[k], w[rows[k]]
        for j in range(len(sums)):
            sums[j] += p * wp[j]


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
    return np.float32((p + p) * q / (p * p + q * q))
