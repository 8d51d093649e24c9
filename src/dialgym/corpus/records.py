"""One dialogue as plain records: the easy way to build a corpus, and to look into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus.layout import Layout
from dialgym.domain import Act, Hypothesis, format_acts
from dialgym.domain.vocabulary import Kind


class Vote(NamedTuple):
    """One rating of a dialogue, and who gave it.

    Attributes:
        chance: The chance with which the dialogue was drawn for this rating. It is 0 if the rating
            is known to be no random draw, and None if nobody recorded it.
    """

    rating: float
    rater: str = ""
    chance: float | None = None


@dataclass(frozen=True)
class Turn:
    """The system speaks, then the user.

    Attributes:
        heard: What the system understood, best first; empty if the user did not reply.
        said: The user's true acts, or None where unknown.
        user_text: The user's words as the system got them: typed, or recognised.
        transcript: The user's true words, where somebody wrote them down.
        recognised: The speech recogniser's N-best list of (words, score).
        rating: The mean of this turn's own ratings, if it has any.
        probability: The probability with which the system chose its action, if that was logged.
        override: The name of the rule that overrode the policy, if any did.
    """

    system: tuple[Act, ...]
    heard: tuple[Hypothesis, ...] = ()
    said: tuple[Act, ...] | None = None
    system_text: str = ""
    user_text: str = ""
    transcript: str = ""
    recognised: tuple[tuple[str, float], ...] = ()
    rating: float | None = None
    probability: float | None = None
    override: str = ""

    def lines(self) -> tuple[str, str]:
        """What the system and the user said: in words where there are any, else in acts."""
        understood = self.heard[0].acts if self.heard else ()
        user = _shown(understood if self.said is None else self.said)
        if self.heard and self.said is not None and set(understood) != set(self.said):
            user = f"{user or '(silence)'}  [heard: {_shown(understood) or 'nothing'}]"
        words_alone = self.system_text and not self.system
        silence = "(silence)" if self.heard and not words_alone else ""
        return (
            self.system_text or _shown(self.system),
            self.transcript or self.user_text or user or silence,
        )


def _shown(acts: Sequence[Act]) -> str:
    """For people to read: a bot's own intent has no quotes, and stands once for all its slots."""
    shown, slots = list[str](), list[str]()
    for before, (kind, slot, value) in pairwise([Act(""), *acts]):
        alike = kind == before.kind and before.slot and kind.upper() not in Kind.__members__
        if alike and slot and slot not in slots:
            shown[-1] = f"{shown[-1][:-1]}, {format_acts([Act('x', slot, value)])[2:]}"
            slots.append(slot)
        else:
            shown.append(format_acts([Act(str(kind), slot, value)]))
            slots = [slot]
    return " ".join(shown)


@dataclass(frozen=True, eq=False)
class Episode:
    """One dialogue's share of `Steps`: T actions and rewards, T + 1 states and masks."""

    layout: Layout
    states: Array
    masks: Bools
    actions: Ints
    terminated: bool = True
    rewards: Floats | None = None


@dataclass(frozen=True)
class Dialogue:
    """One dialogue, with all that a corpus knows of it.

    Attributes:
        success: The simulator's verdict or, in real logs, the caller's own.
        goal: The caller's final goal, as `inform` and `request` acts.
        caller_kind: A simulated caller's hidden kind.
        tags: Whatever else is known of it, such as the bot's version and the date.
    """

    id: str
    turns: Sequence[Turn] = ()
    caller: str = ""
    votes: Sequence[Vote] = ()
    success: bool | None = None
    goal: tuple[Act, ...] = ()
    steps: Episode | None = None
    caller_kind: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)

    def transcript(self) -> list[str]:
        """Readable lines, each starting with its speaker; without turns, one for each action."""
        if not self.turns and self.steps is not None:
            names = self.steps.layout.actions
            return [f"System: {names[a] if a >= 0 else '?'}" for a in self.steps.actions]
        return [
            f"{speaker}: {line}"
            for turn in self.turns
            for speaker, line in zip(("System", "User"), turn.lines(), strict=True)
            if line
        ]
