"""The operator's queue of a chat's finished dialogues."""

import asyncio

import numpy as np

from dialgym.chat.priority_sample import Answer, Pool, PrioritySample
from dialgym.chat.rating_queue import RatingQueue
from dialgym.chat.service import ChatService
from dialgym.chat.store import OPERATOR, VoteRow
from dialgym.experiments.estimation import sampling
from dialgym.rewards.online.active import ActiveLearner

_SUREST = 0.98  # The model's chances reach 0 and 1, but no rater is that predictable.


class ChatQueue(RatingQueue):
    """A dialogue weighs more the nearer its chance of success is to ½."""

    def __init__(self, service: ChatService) -> None:
        self._service, self._store, self.scale = service, service.store, service.scale
        self._pool, self._rng = service.store.pool(), np.random.default_rng()

    def __len__(self) -> int:
        return self._store.dialogue_count()

    async def admit(self) -> None:
        if len(self._pool.keys) < len(self):
            await asyncio.wrap_future(self._service.learning.consult(self._admit))

    def sample(self) -> PrioritySample:
        return self._store.sample(self._pool)

    def withdraw(self, dialogue: int) -> None:
        self._service.withdraw(self._store.finished(dialogue).id, OPERATOR)

    def _keep(self, answer: Answer, rating: int | None) -> None:
        with self._store.transaction(durable=True):
            self._store.add_answer(answer)
            if rating is None:
                return
            lesson = self._store.vote(VoteRow(answer.dialogue, OPERATOR, rating, None))
        self._service.learning.teach(lesson)

    def _describe(self, dialogue: int) -> tuple[str, list[tuple[str, str]]]:
        row = self._store.finished(dialogue)
        lines = [("system", row.greeting)]
        for exchange in self._store.exchanges(row.number):
            lines += ("caller", exchange.text), ("system", exchange.reply)
        return f"#{dialogue + 1}", lines

    def _admit(self, model: ActiveLearner) -> None:
        first, (lowest, highest) = len(self._pool.keys), self.scale.ends
        p = model.probabilities().clip(1 - _SUREST, _SUREST)
        w = sampling.weights(np.sqrt(p * (1 - p)))[first:]
        new = Pool(lowest + (highest - lowest) * p[first:], w, self._rng.random(len(w)) / w)
        self._store.extend_pool(first, new)
        self._pool = Pool(*np.hstack([self._pool, new]))
