"""The queue of dialogues to rate, as its page sees it."""

import zlib
from abc import ABC, abstractmethod
from http import HTTPStatus
from typing import Any

from dialgym.chat.limits import RefusalError
from dialgym.chat.priority_sample import Answer, PrioritySample
from dialgym.chat.scales import RatingScale

_FEWEST_FOR_AN_ESTIMATE = 5


class RatingQueue(ABC):
    """A subclass has the dialogues, numbered from 0, and keeps the answers.

    Attributes:
        source: The name of the corpus whose dialogues they are; None for a chat's own.
    """

    scale: RatingScale
    source: str | None = None

    @abstractmethod
    def __len__(self) -> int:
        """How many dialogues there are, with those that have yet to join."""

    @abstractmethod
    async def admit(self) -> None:
        """Let new dialogues join."""

    @abstractmethod
    def sample(self) -> PrioritySample: ...

    @abstractmethod
    def withdraw(self, dialogue: int) -> None:
        """Forget its answer and its rating, so that it waits again."""

    @abstractmethod
    def _keep(self, answer: Answer, rating: int | None) -> None:
        """Store it durably, or raise a `StorageError` and change nothing."""

    @abstractmethod
    def _describe(self, dialogue: int) -> tuple[str, list[tuple[str, str]]]:
        """Its name, and its lines, each with its speaker: "system" or "caller"."""

    def answer(self, dialogue: int, among: int, checksum: int, rating: int | None) -> None:
        """Rate the dialogue that `page` gave, or skip it. A repeat replaces the first answer."""
        sample = self.sample()
        if not 0 <= dialogue < among <= len(sample.pool.keys):
            raise RefusalError(HTTPStatus.NOT_FOUND, "the queue has no such dialogue")
        if checksum != self._question(dialogue, among)["checksum"]:
            raise RefusalError(HTTPStatus.CONFLICT, "the server has other dialogues now: reload")
        self._keep(sample.answer(dialogue, among), rating)

    def undo(self, dialogue: int) -> dict[str, Any]:
        """Take an answer back, and give the page with that dialogue on it again."""
        for answer in self.sample().answers:
            if answer.dialogue == dialogue:
                self.withdraw(dialogue)
                return self.progress() | {"dialogue": self._question(dialogue, answer.among)}
        return self.page()

    def page(self) -> dict[str, Any]:
        """The progress, and the next dialogue. Others' ratings of it would sway the rater."""
        sample = self.sample()
        head = sample.head()
        question = None if head is None else self._question(head, len(sample.pool.keys))
        return self.progress() | {"dialogue": question}

    def progress(self) -> dict[str, Any]:
        sample = self.sample()
        estimate, sampled, among = sample.estimate(self.scale.ends)
        enough = sampled >= min(_FEWEST_FOR_AN_ESTIMATE, among)
        latest = sample.answers[-1].dialogue if sample.answers else None
        return {
            "source": self.source,
            "scale": self.scale.name,
            "waiting": len(self) - len(sample.done),
            "rated": len(sample.ratings),
            "skipped": len(sample.done) - len(sample.ratings),
            "latest": None
            if latest is None
            else {"position": latest, "rating": self.scale.shown(sample.ratings.get(latest))},
            "estimate": estimate._asdict() | {"ratings": sampled, "dialogues": among}
            if estimate and enough
            else None,
        }

    def _question(self, dialogue: int, among: int) -> dict[str, Any]:
        name, lines = self._describe(dialogue)
        shown = {"position": dialogue, "among": among, "name": name, "lines": lines}
        # A page may outlive its server, and the next one may have another corpus.
        return shown | {"checksum": zlib.crc32(ascii(lines).encode())}
