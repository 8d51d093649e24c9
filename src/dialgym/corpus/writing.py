"""From columns to lines."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import TypeVar

import msgspec
import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus.columns import Columns
from dialgym.corpus.memo import Memo
from dialgym.corpus.schema import LayoutLine, Line, StepsLine, TurnLine, VoteLine, write_masks
from dialgym.corpus.steps import Steps
from dialgym.corpus.turns import Ragged, Turns
from dialgym.domain import Vocabulary, format_acts
from dialgym.domain.spelling import own_name

Item = TypeVar("Item")

_unpack_speech = msgspec.msgpack.Decoder(tuple[str, tuple[tuple[str, float], ...]]).decode


def lines_of(batches: Iterable[Columns]) -> Iterator[Line]:
    """Each dialogue as a line, from the parts of one corpus."""
    notations = Memo(_Notation)
    for batch in batches:
        goals: Iterable[str] = repeat("")
        spoken: Iterable[list[TurnLine]] = repeat([])
        notation = None
        if batch.turns is not None:
            notation = notations[batch.turns.vocabulary]
            goals, spoken = notation.of(batch.turns.goals), _turn_lines(batch.turns, notation)
        given = batch.votes
        votes = list(map(VoteLine, given.values.tolist(), given.raters, _or_none(given.chances)))
        for name, caller, kind, tags, own_votes, success, goal, turns, steps in zip(
            batch.ids.tolist(),
            batch.callers.tolist(),
            repeat("") if batch.caller_kinds is None else batch.caller_kinds.tolist(),
            _tags(batch),
            _grouped(votes, given.offsets),
            _or_none(batch.successes),
            goals,
            spoken,
            repeat(None) if batch.steps is None else _steps_lines(batch.steps),
            strict=False,
        ):
            line = Line(
                id=str(name),
                caller=str(caller),
                caller_kind=kind,
                tags=tags,
                votes=own_votes,
                success=None if success is None else bool(success),
                goal=goal,
                turns=turns,
                steps=steps,
            )
            line.version = _lowest_version(line, notation is not None and notation.quotes_kinds)
            yield line


def _lowest_version(line: Line, quotes_kinds: bool) -> int:
    drawn = any(vote.chance is not None for vote in line.votes)
    if line.tags or drawn or any(turn.annotated for turn in line.turns):
        return 3
    if quotes_kinds and any('"(' in acts for acts in _utterances(line)):
        return 3
    return 2 if line.caller_kind else 1


def _utterances(line: Line) -> Iterator[str]:
    yield line.goal
    for turn in line.turns:
        yield from (turn.system, turn.said or "", *(acts for acts, _ in turn.n_best()))


def _tags(batch: Columns) -> Iterator[dict[str, str]]:
    for position in range(len(batch)):
        yield {name: str(tag) for name, column in batch.tags.items() if (tag := column[position])}


def _or_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]


class _Notation:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._acts = vocabulary, Memo(self._format)
        #: Whether any kind of act so far has been written in quotes.
        self.quotes_kinds = False

    def _format(self, code: int) -> str:
        act = self._vocabulary.decode(code)
        written = format_acts([act._replace(kind=own_name(act.kind))])
        self.quotes_kinds |= written.startswith('"')
        return written

    def of(self, utterances: Ragged) -> list[str]:
        acts = list(map(self._acts.__getitem__, utterances.values.tolist()))
        return list(map(" ".join, _grouped(acts, utterances.offsets)))


def _turn_lines(turns: Turns, notation: _Notation) -> Iterator[list[TurnLine]]:
    hypotheses = list(zip(notation.of(turns.heard), turns.confidences.tolist(), strict=True))
    lines = [
        TurnLine(system, n_best, None, said if known else None, system_text, user_text)
        for system, n_best, said, known, system_text, user_text in zip(
            notation.of(turns.system),
            _grouped(hypotheses, turns.n_best),
            notation.of(turns.said),
            turns.transcribed.tolist(),
            *turns.words(),
            strict=True,
        )
    ]
    if turns.speech is not None:
        for line, speech in zip(lines, turns.speech.tolist(), strict=True):
            if speech:
                line.transcript, line.recognised = _unpack_speech(speech)
    if turns.ratings is not None:
        for line, rating in zip(lines, _or_none(turns.ratings), strict=True):
            line.rating = rating
    if turns.probabilities is not None:
        for line, probability in zip(lines, _or_none(turns.probabilities), strict=True):
            line.probability = probability
    if turns.overrides is not None:
        for line, override in zip(lines, turns.overrides.tolist(), strict=True):
            line.override = override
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
