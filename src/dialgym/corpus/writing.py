"""From columns to lines."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import TypeVar

import msgspec
import numpy as np

from dialgym.arrays import Array, Ints
from dialgym.corpus.columns import Columns
from dialgym.corpus.memo import Memo
from dialgym.corpus.schema import LayoutLine, Line, StepsLine, TurnLine, VoteLine, write_masks
from dialgym.corpus.steps import Steps
from dialgym.corpus.turns import Ragged, Turns
from dialgym.domain import Vocabulary, format_acts

Item = TypeVar("Item")

_unpack = msgspec.msgpack.Decoder(tuple[str, str, str, tuple[tuple[str, float], ...]]).decode


def lines_of(batches: Iterable[Columns]) -> Iterator[Line]:
    """Each dialogue as a line, from the parts of one corpus."""
    notations = Memo(_Notation)
    for batch in batches:
        goals: Iterable[str] = repeat("")
        spoken: Iterable[list[TurnLine]] = repeat([])
        if batch.turns is not None:
            notation = notations[batch.turns.vocabulary]
            goals, spoken = notation.of(batch.turns.goals), _turn_lines(batch.turns, notation)
        votes = list(map(VoteLine, batch.votes.values.tolist(), batch.votes.raters.tolist()))
        for name, caller, kind, own_votes, success, goal, turns, steps in zip(
            batch.ids.tolist(),
            batch.callers.tolist(),
            repeat("") if batch.caller_kinds is None else batch.caller_kinds.tolist(),
            _grouped(votes, batch.votes.offsets),
            batch.successes.tolist(),
            goals,
            spoken,
            repeat(None) if batch.steps is None else _steps_lines(batch.steps),
            strict=False,
        ):
            yield Line(
                version=2 if kind else 1,
                id=str(name),
                caller=str(caller),
                caller_kind=kind,
                votes=own_votes,
                success=None if math.isnan(success) else bool(success),
                goal=goal,
                turns=turns,
                steps=steps,
            )


class _Notation:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._acts = Memo[int, str](lambda code: format_acts([vocabulary.decode(code)]))

    def of(self, utterances: Ragged) -> list[str]:
        acts = list(map(self._acts.__getitem__, utterances.values.tolist()))
        return list(map(" ".join, _grouped(acts, utterances.offsets)))


def _turn_lines(turns: Turns, notation: _Notation) -> Iterator[list[TurnLine]]:
    hypotheses = list(zip(notation.of(turns.heard), turns.confidences.tolist(), strict=True))
    lines = [
        TurnLine(system, n_best, None, said if known else None, *(_unpack(text) if text else ()))
        for system, n_best, said, known, text in zip(
            notation.of(turns.system),
            _grouped(hypotheses, turns.n_best),
            notation.of(turns.said),
            turns.transcribed.tolist(),
            repeat(None) if turns.text is None else turns.text.tolist(),
            strict=False,
        )
    ]
    return _grouped(lines, turns.offsets)


def _steps_lines(steps: Steps) -> Iterator[StepsLine]:
    return map(
        StepsLine,
        repeat(LayoutLine.of(steps.layout, steps.states)),
        _grouped(_short(steps.states).tolist(), steps.state_offsets),
        _grouped(write_masks(steps.masks), steps.state_offsets),
        _grouped(steps.actions.tolist(), steps.offsets),
        steps.terminated.tolist(),
        repeat(None) if steps.rewards is None else _grouped(steps.rewards.tolist(), steps.offsets),
    )


def _short(states: Array) -> Array:
    """Single-precision numbers as the short decimals that read back the same: 0.1, not 0.100…01."""
    if states.dtype != np.float32:
        return states
    short = exact = states.astype(np.float64)
    for decimals in (9, 6):
        rounded = exact.round(decimals)
        short = np.where(rounded.astype(np.float32) == states, rounded, short)
    return short


def _grouped(items: list[Item], offsets: Ints) -> Iterator[list[Item]]:
    return (items[start:end] for start, end in pairwise(offsets.tolist()))
