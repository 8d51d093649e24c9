"""The open conversations, and how they share the server's lines."""

import time
from collections import Counter, OrderedDict
from http import HTTPStatus

from dialgym.chat.conversation import Conversation
from dialgym.chat.limits import Limits, RefusalError


class Lines:
    """A conversation takes a line with its first message, so empty ones keep nobody out.

    Attributes:
        busy: The conversations that have a line, by id.
        greeted: When each of the others was opened, by id, oldest first.
    """

    def __init__(self, limits: Limits) -> None:
        self.busy: dict[str, Conversation] = {}
        self.greeted: OrderedDict[str, float] = OrderedDict()
        self._limits = limits

    def idle(self) -> list[str]:
        cutoff = time.time() - self._limits.idle_seconds
        active = [(id, conversation.last_active) for id, conversation in self.busy.items()]
        return [id for id, last in (*active, *self.greeted.items()) if last < cutoff]

    def to_free_for(self, address: str) -> str | None:
        """If all are busy, the longest silent line of an address that has more than its share."""
        if len(self.busy) < self._limits.max_open:
            return None
        held = Counter(conversation.address for conversation in self.busy.values())
        ((greediest, most),) = held.most_common(1)
        if most <= held[address] + 1:
            reason = f"all {self._limits.max_open:,} lines are busy: try again in a few minutes"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason)
        its_own = (one for one in self.busy.values() if one.address == greediest)
        return min(its_own, key=lambda conversation: conversation.last_active).row.id
