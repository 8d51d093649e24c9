"""The corpus: dialogues, of which some are rated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Bools, Floats, Ints, offsets_of
from dialgym.corpus.building import build_from_records
from dialgym.corpus.chats.building import Chat, build_from_chats
from dialgym.corpus.chats.contents import is_message
from dialgym.corpus.columns import Columns, Votes
from dialgym.corpus.jsonl import read_columns, read_parts, write_lines
from dialgym.corpus.records import Dialogue
from dialgym.corpus.steps import Steps
from dialgym.corpus.turns import Turns
from dialgym.corpus.writing import lines_of
from dialgym.errors import DialgymError, check_count
from dialgym.files import PathLike

_BATCH = 100  # Dialogues that are turned into Python objects at a time.


@dataclass(frozen=True, eq=False, repr=False)
class Corpus(Columns):
    """Dialogues in columns. `ids`, `callers` and `successes` have one entry for each.

    Attributes:
        callers: Who called; "" where nobody knows.
        successes: 1, 0 or NaN: the simulator's verdict or, in real logs, the caller's own.
        steps: States and actions. Logs have none until they are tracked.
        turns: Acts and text. An env that is no dialogue, such as FrozenLake, has none.
        caller_kinds: The name of each simulated caller's hidden kind. No learner may read them.
        tags: For each tag, such as the bot's version, a column of text; "" where it is missing.
    """

    @staticmethod
    def from_dialogues(dialogues: Iterable[Dialogue]) -> "Corpus":
        """Build a corpus from plain records."""
        return Corpus(**vars(build_from_records(dialogues)))

    @staticmethod
    def from_messages(
        dialogues: Iterable[Chat], roles: Mapping[str, str] | None = None
    ) -> "Corpus":
        """Build a corpus from chats.

        Each is a list of messages such as `{"role": "user", "content": "Hi"}`, or a dictionary
        that has such a list under `messages`, and perhaps an `id`, a `rating` and tags.

        Args:
            roles: Who the chats' own roles are, such as {"Kunde": "user", "Berater": "bot"}.
        """
        if isinstance(dialogues, Mapping) or (
            isinstance(dialogues, list) and dialogues and is_message(dialogues[0])
        ):
            raise DialgymError("this is one chat, but a list of them is needed: write [chat]")
        if isinstance(dialogues, str) or not isinstance(dialogues, Iterable):
            raise DialgymError(
                f"a list of chats is needed, not a {type(dialogues).__name__}: read a corpus file "
                "with Corpus.load"
            )
        chats = ((f"dialogue {number}", chat) for number, chat in enumerate(dialogues, 1))
        return Corpus(**vars(build_from_chats(chats, "messages", "chat", roles=roles)))

    @staticmethod
    def load(path: PathLike, recognised: bool = True, strict: bool = False) -> "Corpus":
        """Read a JSON Lines corpus.

        Args:
            recognised: Whether to keep the speech recogniser's N-best text. No model reads it,
                and it can take most of the memory.
            strict: Refuse a rating that is plainly off the others' scale even in a file that
                dialgym wrote, as the commands that learn from ratings do. In a file with no
                `version`, it is always refused.
        """
        return Corpus(**vars(read_columns(path, recognised, strict)))

    @staticmethod
    def stream(path: PathLike, size: int = 1000) -> Iterator["Corpus"]:
        """Read a corpus file in parts of `size` dialogues, with no more than one in memory.

        Each part has its own vocabulary and tags, and lacks the recogniser's N-best text.
        """
        check_count("size", size)
        return (Corpus(**vars(part)) for part in read_parts(path, size))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the corpus as JSON Lines, one dialogue a line."""
        if (steps := self.steps) is not None:
            for numbers in (steps.states, () if steps.rewards is None else steps.rewards):
                if not np.isfinite(numbers).all():
                    raise DialgymError(f"{path}: a corpus file cannot hold steps with NaN or inf")
        batches = (self.take(slice(at, at + _BATCH)) for at in range(0, len(self), _BATCH))
        write_lines(lines_of(batches), len(self), path, overwrite)

    def dialogue(self, position: int) -> Dialogue:
        """One dialogue, as plain records."""
        return next(lines_of([self.take([position])])).record()

    def transcript(self, position: int) -> list[str]:
        """One dialogue as readable lines: its words where there are any, else its acts."""
        return self.dialogue(position).transcript()

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} dialogues, {self.rated.sum():,} rated>"

    @cached_property
    def ratings(self) -> Floats:
        """Each dialogue's mean vote, or NaN."""
        totals = np.bincount(self.votes.dialogues, self.votes.values, minlength=len(self))
        return totals / np.where(self.rated, np.diff(self.votes.offsets), np.nan)

    @cached_property
    def _positions(self) -> Ints:
        return np.arange(len(self))

    @property
    def rated(self) -> Bools:
        return np.diff(self.votes.offsets) > 0

    def require_steps(self) -> Steps:
        if self.steps is None:
            raise DialgymError(
                "this corpus has acts but no states or actions: pass it through dialgym.track first"
            )
        return self.steps

    def require_turns(self) -> Turns:
        if self.turns is None:
            raise DialgymError("this corpus has states and actions but no dialogue acts")
        return self.turns

    def take(self, dialogues: ArrayLike | slice) -> "Corpus":
        """The dialogues picked by positions, a Boolean mask or a slice."""
        rows = self._picked(dialogues)
        return Corpus(
            self.ids[rows],
            self.callers[rows],
            self.votes.take(rows),
            self.successes[rows],
            None if self.steps is None else self.steps.take(rows),
            None if self.turns is None else self.turns.take(rows),
            None if self.caller_kinds is None else self.caller_kinds[rows],
            {name: column[rows] for name, column in self.tags.items()},
        )

    def keep_ratings(self, dialogues: ArrayLike | slice) -> "Corpus":
        """The same dialogues, of which only those picked, as for `take`, keep any rating."""
        kept = np.zeros(len(self), dtype=np.bool_)
        kept[self._picked(dialogues)] = True
        votes = self.votes.take(np.flatnonzero(kept))
        offsets = offsets_of(np.diff(self.votes.offsets) * kept)
        turns = self.turns
        if turns is not None and turns.ratings is not None:
            shown = np.repeat(kept, np.diff(turns.offsets))
            turns = replace(turns, ratings=np.where(shown, turns.ratings, np.nan))
        return replace(self, votes=replace(votes, offsets=offsets), turns=turns)

    def with_ratings(
        self, ratings: ArrayLike, raters: ArrayLike = "", chances: ArrayLike = np.nan
    ) -> "Corpus":
        """The same dialogues with these ratings in place of their own; NaN means unrated."""
        if np.shape(ratings) != (len(self),):
            raise DialgymError(f"{len(self)} ratings are needed, not shape {np.shape(ratings)}")
        return replace(self, votes=Votes.one_each(ratings, raters, chances))

    def visible(self) -> "Corpus":
        """What a deployed system would have, which includes its text, tags and ratings.

        It has no goals, kinds, true acts, transcripts, rewards or successes.
        """
        return replace(
            self,
            successes=np.full(len(self), np.nan),
            steps=None if self.steps is None else replace(self.steps, rewards=None),
            turns=None if self.turns is None else self.turns.visible(),
            caller_kinds=None,
        )

    def _picked(self, dialogues: ArrayLike | slice) -> Ints:
        picks = dialogues if isinstance(dialogues, slice) else np.asarray(dialogues)
        return self._positions[picks if isinstance(picks, slice) or picks.size else slice(0)]
