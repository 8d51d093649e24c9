"""From lines to columns, a dialogue at a time, in little more memory than the result takes."""

import math
import sys
from array import array
from collections.abc import Iterable
from typing import Any, TypeAlias

import msgspec
import numpy as np

from dialgym.arrays import Array, group_of_rows, offsets_of
from dialgym.corpus.columns import Columns, Votes
from dialgym.corpus.records import Dialogue
from dialgym.corpus.schema import LayoutLine, Line, StepsLine, read_masks
from dialgym.corpus.steps import UNMAPPED, Steps
from dialgym.corpus.turns import Turns
from dialgym.corpus.utterances import Utterances
from dialgym.errors import DialgymError

MAX_TURNS = 10_000
MAX_TAGS = 1_000

#: A dialogue, after the place where it was found: "chats.jsonl, line 7".
Placed: TypeAlias = tuple[str, Line]

_pack = msgspec.msgpack.Encoder().encode


def build_from_records(dialogues: Iterable[Dialogue]) -> Columns:
    builder = CorpusBuilder()
    for dialogue in dialogues:
        try:
            builder.add(Line.of(dialogue))
        except DialgymError as error:
            raise DialgymError(f"dialogue {dialogue.id!r}: {error}") from None
    return builder.finish()


def build_from_lines(lines: Iterable[Placed]) -> Columns:
    builder = CorpusBuilder()
    for place, line in lines:
        try:
            builder.add(line)
        except DialgymError as error:
            raise DialgymError(f"{place}: {error}") from None
    return builder.finish()


class CorpusBuilder:
    """Checks each line that it is given. Its errors leave it to the caller to name the place."""

    def __init__(self) -> None:
        self._callers_by_id: dict[str, str] = {}
        self._caller_kinds: list[str] = []
        self._successes = array("d")
        self._vote_counts, self._votes = array("q"), array("d")
        self._raters: list[str] = []
        self._chances = array("d")
        self._tags: dict[str, list[str]] = {}
        self._turns: _TurnsBuilder | None = _TurnsBuilder()
        self._steps: _StepsBuilder | None = None

    def add(self, line: Line) -> None:
        if not line.id.strip():
            raise DialgymError("the dialogue's id is empty")
        if line.id in self._callers_by_id:
            raise DialgymError(f"an earlier dialogue has the id {line.id!r} too")
        if not line.turns and line.steps is None:
            raise DialgymError("the dialogue has no turns")
        if not self._callers_by_id:
            self._turns = _TurnsBuilder() if line.turns else None
            self._steps = None if line.steps is None else _StepsBuilder(line.steps)
        if bool(line.turns) != (self._turns is not None):
            raise DialgymError("some dialogues have turns and others have none")
        if (line.steps is None) != (self._steps is None):
            raise DialgymError("some dialogues have steps and others have none")
        if self._turns is not None:
            self._turns.add(line)
        if self._steps is not None and line.steps is not None:
            self._steps.add(line.steps)
        if line.tags:
            self._add_tags(line.tags)
        self._callers_by_id[line.id] = line.caller
        self._caller_kinds.append(sys.intern(line.caller_kind))
        self._successes.append(math.nan if line.success is None else line.success)
        votes = line.all_votes()
        self._vote_counts.append(len(votes))
        for vote in votes:
            self._votes.append(_finite(vote.rating))
            self._raters.append(vote.rater)
            self._chances.append(math.nan if vote.chance is None else _share("chance", vote.chance))

    def __len__(self) -> int:
        return len(self._callers_by_id)

    def _add_tags(self, tags: dict[str, str]) -> None:
        for name, value in tags.items():
            if value:
                self._tag_column(name).append(sys.intern(value))
        if len(self._tags) > MAX_TAGS:
            raise DialgymError(f"the dialogues have over {MAX_TAGS:,} different tags")

    def _tag_column(self, name: str) -> list[str]:
        """A tag's value for each dialogue so far."""
        column = self._tags.setdefault(name, [])
        column += [""] * (len(self) - len(column))
        return column

    def finish(self) -> Columns:
        votes = Votes(
            offsets_of(np.asarray(self._vote_counts)),
            np.asarray(self._votes),
            _objects(self._raters),
            np.asarray(self._chances),
        )
        return Columns(
            _objects(self._callers_by_id),
            _objects(self._callers_by_id.values()),
            votes,
            np.asarray(self._successes),
            None if self._steps is None else self._steps.finish(),
            None if self._turns is None else self._turns.finish(),
            _objects(self._caller_kinds) if any(self._caller_kinds) else None,
            {name: _objects(self._tag_column(name)) for name in self._tags},
        )


class _TurnsBuilder:
    def __init__(self) -> None:
        self._utterances = Utterances()
        self._lengths, self._goals = array("q"), array("q")
        self._system, self._said, self._n_best = array("q"), array("q"), array("q")
        self._heard, self._confidences = array("q"), array("d")
        self._transcribed = array("b")
        self._text: list[bytes | None] = []
        self._speech: list[bytes | None] = []
        self._ratings: dict[int, float] = {}
        self._probabilities: dict[int, float] = {}
        self._overrides: dict[int, str] = {}

    def add(self, line: Line) -> None:
        if len(line.turns) > MAX_TURNS:
            raise DialgymError(f"{len(line.turns):,} turns are over the limit of {MAX_TURNS:,}")
        self._lengths.append(len(line.turns))
        self._goals.append(self._utterances.replies_to[""][line.goal])
        prompts = self._utterances.prompts
        for turn in line.turns:
            prompt, replies = prompts[turn.system]
            self._system.append(prompt)
            n_best = turn.n_best()
            self._n_best.append(len(n_best))
            for acts, confidence in n_best:
                self._heard.append(replies[acts])
                self._confidences.append(confidence)
            self._said.append(replies[turn.said or ""])
            self._transcribed.append(turn.said is not None)
            if turn.rating is not None:
                self._ratings[len(self._text)] = _finite(turn.rating)
            if turn.probability is not None:
                self._probabilities[len(self._text)] = _share("probability", turn.probability)
            if turn.override:
                self._overrides[len(self._text)] = sys.intern(turn.override)
            words, speech = (turn.system_text, turn.user_text), (turn.transcript, turn.recognised)
            self._text.append(_pack(words) if words[0] or words[1] else None)
            self._speech.append(_pack(speech) if speech[0] or speech[1] else None)

    def finish(self) -> Turns:
        n_best, confidences = offsets_of(np.asarray(self._n_best)), np.asarray(self._confidences)
        rises = np.flatnonzero(confidences[1:] > confidences[:-1]) + 1
        if np.any(n_best[np.searchsorted(n_best, rises)] != rises):  # Not only as turns begin.
            best_first = np.lexsort((-confidences, group_of_rows(n_best)))
            confidences = confidences[best_first]
            np.asarray(self._heard)[:] = np.asarray(self._heard)[best_first]
        rows = self._utterances.rows
        return Turns(
            self._utterances.vocabulary,
            offsets_of(np.asarray(self._lengths)),
            rows(self._system),
            n_best,
            rows(self._heard),
            confidences,
            rows(self._said),
            np.asarray(self._transcribed).view(np.bool_),
            rows(self._goals),
            _objects(self._text) if any(self._text) else None,
            _objects(self._speech) if any(self._speech) else None,
            self._column(self._ratings, np.nan, float),
            self._column(self._probabilities, np.nan, float),
            self._column(self._overrides, "", object),
        )

    def _column(self, by_turn: dict[int, Any], missing: object, dtype: type) -> Array | None:
        if not by_turn:
            return None
        column: Array = np.full(len(self._text), missing, dtype)
        column[list(by_turn)] = list(by_turn.values())
        return column


class _StepsBuilder:
    def __init__(self, first: StepsLine) -> None:
        self._stored: LayoutLine = first.layout
        self._layout = first.layout.layout()
        self._states: array[Any] = array(first.layout.dtype.char)
        self._masks = bytearray()
        self._lengths, self._actions, self._terminated = array("q"), array("q"), array("b")
        self._rewards = None if first.rewards is None else array("d")

    def add(self, steps: StepsLine) -> None:
        length, actions = len(steps.actions), len(self._layout.actions)
        if steps.layout != self._stored:
            raise DialgymError("the layout of its steps differs from the first dialogue's")
        if not length or len(steps.states) != length + 1 or len(steps.masks) != length + 1:
            raise DialgymError("steps need at least one action, and one more state and mask")
        if min(steps.actions) < UNMAPPED or max(steps.actions) >= actions:
            raise DialgymError(f"an action is not among the layout's {actions}")
        digits = "".join(steps.masks)
        if set(map(len, steps.masks)) != {actions} or digits.strip("01"):
            raise DialgymError(f"a mask needs a 0 or 1 for each of the {actions} actions")
        if (steps.rewards is None) != (self._rewards is None):
            raise DialgymError("some dialogues have rewards and others have none")
        if self._rewards is not None and steps.rewards is not None:
            if len(steps.rewards) != length:
                raise DialgymError("steps need one reward for each action")
            self._rewards.fromlist(steps.rewards)
        self._add_states(steps.states)
        self._masks += digits.encode()
        self._lengths.append(length)
        self._actions.fromlist(steps.actions)
        self._terminated.append(steps.terminated)

    def _add_states(self, states: list[int | list[float]]) -> None:
        _, features, discrete = self._layout.shape
        for state in states:
            if discrete and isinstance(state, int) and 0 <= state < features:
                self._states.append(state)
            elif not discrete and isinstance(state, list) and len(state) == features:
                self._states.fromlist(state)
            else:
                raise DialgymError(f"a state does not fit the layout's {self._layout}")

    def finish(self) -> Steps:
        rows = len(self._actions) + len(self._lengths)
        states = np.asarray(self._states)
        return Steps(
            self._layout,
            offsets_of(np.asarray(self._lengths)),
            states if self._layout.discrete else states.reshape(rows, -1),
            read_masks(self._masks, rows),
            np.asarray(self._actions),
            np.asarray(self._terminated).view(np.bool_),
            None if self._rewards is None else np.asarray(self._rewards),
        )


def _finite(rating: float) -> float:
    if not math.isfinite(rating):
        raise DialgymError(f"a rating must be a finite number, not {rating}")
    return rating


def _share(what: str, number: float) -> float:
    if not 0 <= number <= 1:
        raise DialgymError(f"a {what} lies from 0 to 1, unlike {number}")
    return number


def _objects(items: Iterable[object]) -> Array:
    return np.fromiter(items, dtype=object)
