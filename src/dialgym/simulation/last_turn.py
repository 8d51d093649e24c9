"""Copy a batch's last turn out of its buffers, for a corpus."""

import numpy as np

from dialgym.arrays import Array, Bools, Ints
from dialgym.compiled import compiled
from dialgym.domain.vocabulary import ANY_VALUE, NO_VALUE, Kind
from dialgym.simulation.mind import MAX_QUESTIONS
from dialgym.simulation.simulator import Simulator
from dialgym.tracking.codes import pack


def last_turn(simulator: Simulator, rows: Ints, ended: Bools) -> dict[str, tuple[Array, Ints]]:
    """For each column, these rows' entries end to end, and how many each row has.

    "sizes" are the lengths of the hypotheses in "heard". Only rows that ended have "goals".
    """
    batch = simulator.batch
    speech = batch.speech
    hypotheses, bounds = speech["hypothesis_count"], speech["bounds"]
    return {
        "system": _pack(batch.system, speech["system_count"], rows),
        "said": _pack(batch.said, speech["said_count"], rows),
        "heard": _pack(batch.heard, bounds[np.arange(len(speech)), hypotheses], rows),
        "sizes": _pack(bounds[:, 1:] - bounds[:, :-1], hypotheses, rows),
        "confidences": _pack(speech["confidences"], hypotheses, rows),
        "goals": _goals(batch.minds, batch.wishes, ended, rows),
    }


@compiled
def _pack(buffers: Array, counts: Ints, rows: Ints) -> tuple[Array, Ints]:
    taken = counts[rows].astype(np.int16)
    packed, end = np.empty(taken.sum(), dtype=buffers.dtype), 0
    for row in rows:
        for index in range(counts[row]):
            packed[end] = buffers[row, index]
            end += 1
    return packed, taken


@compiled
def _goals(minds: Array, wishes: Array, ended: Bools, rows: Ints) -> tuple[Array, Ints]:
    goals = np.empty((len(minds), wishes.shape[1] + MAX_QUESTIONS), dtype=np.int64)
    counts = np.zeros(len(minds), dtype=np.int32)
    for row in np.flatnonzero(ended):
        for slot in range(wishes.shape[1]):
            goals[row, counts[row]] = pack(Kind.INFORM, slot, wishes[row, slot].value)
            counts[row] += wishes[row, slot].value != ANY_VALUE
        for k in range(minds[row].planned_questions):
            goals[row, counts[row]] = pack(Kind.REQUEST, minds[row].questions[k], NO_VALUE)
            counts[row] += 1
    return _pack(goals, counts, rows)
