"""A line of a corpus file. Every corpus that is not simulated is built from these."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from dialgym.arrays import Array, Bools
from dialgym.corpus.layout import Layout, numbered
from dialgym.corpus.records import Dialogue, Episode, Turn, Vote
from dialgym.domain import Hypothesis, format_acts, parse_acts
from dialgym.errors import DialgymError

#: Version 2 adds `caller_kind`. Version 3 adds tags, a vote's chance, kinds of act in quotes, and a
#: turn's rating, probability and override. Each line is written in the lowest that can hold it.
VERSIONS = (1, 2, 3)
MAX_CONFIDENCE = 1.001  # A sum of probabilities may pass 1 by a rounding error.
LONGEST_TAG = 200  # A longer value in a log is a prompt or a comment, and names no group.

Confidence = Annotated[float, msgspec.Meta(ge=0, le=MAX_CONFIDENCE)]
Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]


class _Object(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Holds no cycles, so the garbage collector need not follow the millions that pass by."""


class TurnLine(_Object):
    """`user` is one reading of the user's words, or an N-best list of [acts, confidence]."""

    system: str
    user: str | list[tuple[str, Confidence]]
    confidence: Confidence | None = None
    said: str | None = None
    system_text: str = ""
    user_text: str = ""
    transcript: str = ""
    recognised: tuple[tuple[str, float], ...] = ()
    rating: float | None = None
    probability: float | None = None
    override: str = ""

    @classmethod
    def of(cls, turn: Turn) -> "TurnLine":
        if not all(0 <= confidence <= MAX_CONFIDENCE for _, confidence in turn.heard):
            raise DialgymError("a confidence lies from 0 to 1")
        return cls(
            format_acts(turn.system),
            [(format_acts(acts), float(confidence)) for acts, confidence in turn.heard],
            said=None if turn.said is None else format_acts(turn.said),
            system_text=turn.system_text,
            user_text=turn.user_text,
            transcript=turn.transcript,
            recognised=tuple(turn.recognised),
            rating=turn.rating,
            probability=turn.probability,
            override=turn.override,
        )

    @property
    def annotated(self) -> bool:
        return self.rating is not None or self.probability is not None or bool(self.override)

    def n_best(self) -> list[tuple[str, float]]:
        if isinstance(self.user, str):
            return [(self.user, 1.0 if self.confidence is None else self.confidence)]
        return self.user

    def record(self) -> Turn:
        return Turn(
            parse_acts(self.system),
            tuple(Hypothesis(parse_acts(acts), confidence) for acts, confidence in self.n_best()),
            None if self.said is None else parse_acts(self.said),
            self.system_text,
            self.user_text,
            self.transcript,
            self.recognised,
            self.rating,
            self.probability,
            self.override,
        )


class LayoutLine(_Object):
    """Actions and features that have no names are stored as their count."""

    actions: tuple[str, ...] | Count
    features: tuple[str, ...] | Count
    type: Literal["index", "float32", "float64"]

    @classmethod
    def of(cls, layout: Layout, states: Array) -> "LayoutLine":
        counted = numbered(*layout.shape)
        return cls(
            len(layout.actions) if layout.actions == counted.actions else layout.actions,
            len(layout.features) if layout.features == counted.features else layout.features,
            "index" if layout.discrete else "float32" if states.itemsize <= 4 else "float64",
        )

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype("int64" if self.type == "index" else self.type)

    def layout(self) -> Layout:
        actions, features = (
            names if isinstance(names, int) else len(names)
            for names in (self.actions, self.features)
        )
        counted = numbered(actions, features, self.type == "index")
        return Layout(
            counted.actions if isinstance(self.actions, int) else self.actions,
            counted.features if isinstance(self.features, int) else self.features,
            counted.discrete,
        )


class StepsLine(_Object):
    """A mask is a string with a 1 for each allowed action."""

    layout: LayoutLine
    states: list[int | list[float]]
    masks: list[str]
    actions: list[int]
    terminated: bool
    rewards: list[float] | None = None

    @classmethod
    def of(cls, steps: Episode) -> "StepsLine":
        states = np.asarray(steps.states)
        return cls(
            LayoutLine.of(steps.layout, states),
            states.tolist(),
            write_masks(np.asarray(steps.masks)),
            np.asarray(steps.actions).tolist(),
            bool(steps.terminated),
            None if steps.rewards is None else np.asarray(steps.rewards).tolist(),
        )

    def record(self) -> Episode:
        return Episode(
            self.layout.layout(),
            np.array(self.states, self.layout.dtype),
            read_masks("".join(self.masks).encode(), len(self.masks)),
            np.array(self.actions),
            self.terminated,
            None if self.rewards is None else np.array(self.rewards),
        )


class VoteLine(_Object):
    rating: float
    rater: str = ""
    chance: float | None = None


class Line(_Object, kw_only=True):
    """One dialogue. `rating` is short for one vote, by the caller. No version means version 1."""

    version: int | None = None
    id: str
    caller: str = ""
    caller_kind: str = ""
    tags: dict[str, str] = {}
    rating: float | None = None
    votes: list[VoteLine] = []
    success: bool | None = None
    goal: str = ""
    turns: list[TurnLine] = []
    steps: StepsLine | None = None

    @classmethod
    def of(cls, dialogue: Dialogue) -> "Line":
        return cls(
            id=str(dialogue.id),
            caller=dialogue.caller,
            caller_kind=dialogue.caller_kind,
            votes=[VoteLine(*Vote(*vote)) for vote in dialogue.votes],
            tags={name: str(value) for name, value in dialogue.tags.items()},
            success=dialogue.success,
            goal=format_acts(dialogue.goal),
            turns=[TurnLine.of(turn) for turn in dialogue.turns],
            steps=None if dialogue.steps is None else StepsLine.of(dialogue.steps),
        )

    def all_votes(self) -> list[VoteLine]:
        own = [] if self.rating is None else [VoteLine(self.rating, self.caller)]
        return own + self.votes

    def record(self) -> Dialogue:
        return Dialogue(
            self.id,
            tuple(turn.record() for turn in self.turns),
            self.caller,
            tuple(Vote(vote.rating, vote.rater, vote.chance) for vote in self.all_votes()),
            self.success,
            parse_acts(self.goal),
            None if self.steps is None else self.steps.record(),
            self.caller_kind,
            self.tags,
        )


def write_masks(masks: Bools) -> list[str]:
    digits = np.ascontiguousarray(masks, dtype=np.uint32) + np.uint32(ord("0"))
    strings: list[str] = digits.view(f"U{masks.shape[1]}").ravel().tolist()
    return strings


def read_masks(digits: bytes | bytearray, rows: int) -> Bools:
    masks: Bools = np.frombuffer(digits, np.uint8).reshape(rows, -1) == ord("1")
    return masks
