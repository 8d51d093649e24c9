"""Track a dialogue from its messages alone, with our own parser."""

from collections.abc import Sequence
from functools import cached_property

from dialgym.arrays import Array, Ints
from dialgym.domain import Act, Domain, Hypothesis
from dialgym.domain.trips import TripDomain
from dialgym.envs.settings import layout_of
from dialgym.envs.text.calls import ERROR, FOUND, Call, CallError, Message, read_call, text_of
from dialgym.envs.text.trip_tools import tools_of
from dialgym.errors import DialgymError
from dialgym.language.plain_wishes import PlainUnderstanding
from dialgym.language.topics import TripUnderstanding
from dialgym.tables.cells import name_key
from dialgym.tracking import DialogueManager
from dialgym.tracking.summary import RESTAURANTS_V1, TRIPS


class Follower:
    """Reads a text environment's messages as they come. It never sees the simulator.

    Attributes:
        manager: Its belief about the dialogue so far.
        layout: That of the same task on acts.
        tools: Those of the environment.
    """

    def __init__(self, domain: Domain | TripDomain, max_turns: int | None = None) -> None:
        trip = isinstance(domain, TripDomain)
        self.manager = DialogueManager(domain, TRIPS if trip else RESTAURANTS_V1, None, max_turns)
        self.layout = layout_of(self.manager.summary)
        self._domain, self.tools = domain, tools_of(domain)
        self._actions = {name_key(name): n for n, name in enumerate(self.layout.actions)}
        self._read: list[Message] = []
        self._action: int | None = None
        self._begin()

    def follow(self, messages: Sequence[Message]) -> tuple[int | None, Array, Ints]:
        """Catch up with these messages, or start over if they are of another dialogue.

        Returns the action behind the latest step, and the observation and the mask after it.
        A search is no action, and a turn in which the caller heard nothing is a masked one.
        """
        if messages[: len(self._read)] != self._read:
            self._begin()
        start, self._read = len(self._read), list(messages)
        for at in range(start, len(messages)):
            role, content = messages[at]["role"], messages[at]["content"]
            if role == "user":
                if at and messages[at - 1]["role"] == "assistant":  # It made no call.
                    self._say(None)
                    content = content.partition("\n")[2]
                self.manager.hear(self._understood(content) if content else ())
            elif role == "tool" and content.startswith(FOUND):
                self._action = None
            elif role == "tool":
                refused = content.startswith(ERROR)
                self._say(None if refused else read_call(text_of(messages[at - 1])))
                if at + 1 == len(messages) or messages[at + 1]["role"] != "user":
                    self.manager.hear(())
        return self._action, self.manager.observation, self.manager.mask

    def _begin(self) -> None:
        self._read, self._action = [], None
        self.manager.restart()
        self.tools.begin()
        self._system = self.manager.greet()

    def _understood(self, text: str) -> Sequence[Hypothesis]:
        if isinstance(self._parser, TripUnderstanding):
            return self._parser(text, self._system, self.manager.topic)
        return self._parser(text, self._system)

    @cached_property
    def _parser(self) -> PlainUnderstanding | TripUnderstanding:
        domain = self._domain
        return (
            PlainUnderstanding(domain) if isinstance(domain, Domain) else TripUnderstanding(domain)
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_parser"}

    def _say(self, call: Call | None) -> None:
        try:
            acts: tuple[Act, ...] = self.tools.say(call) if call else ()
        except CallError as error:
            raise DialgymError(f"these messages are of another domain: here {error}") from None
        mask = self.manager.mask
        self._system = self.manager.say(acts) or self._system
        if call is None:
            self._action = int(mask.argmin())
            return
        name = {"ask_more": "ask for more", "no_match": "offer"}.get(call.name, call.name)
        if name == "offer" and mask[self.layout.action("alternative")]:
            name = "alternative"
        elif name in ("request", "confirm"):
            name += acts[0].slot.removeprefix(self.manager.topic)
        self._action = self._actions[name_key(name)]
