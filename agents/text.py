"""The reference agent of the text environments: our own parser and tracker, and any policy."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from dialgym.domain import as_domain
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.trips import as_trip_domain
from dialgym.envs.text.calls import FOUND, Call, Message, read_call, text_of
from dialgym.envs.text.following import Follower
from dialgym.envs.text.tools import SEARCH, SKIP, parameters_of
from dialgym.envs.text.trip_tools import TOPIC
from dialgym.errors import DialgymError
from dialgym.language.topics import BOOKING

from .handcrafted import Handcrafted


class TextAgent:
    """Lets a policy that was trained on acts serve in a text environment.

    It is a function of messages and tools, which any number of threads may call. All that it says
    of a venue, it has from a search.

    Args:
        policy: Any of our agents, or anything else with `predict`. By default the handcrafted one.
        domain: That of the environment, for the words that its callers use.
        max_turns: The limit that the policy was trained with, if it was not the usual one.
    """

    def __init__(
        self, policy: Any = None, domain: Any = None, max_turns: int | None = None
    ) -> None:
        self._policy, self._domain, self._max_turns = policy, domain, max_turns
        self._players: dict[tuple[int, bool], tuple[Follower, Any]] = {}

    def __call__(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> str:
        """The next tool call."""
        parameters = parameters_of(tools)
        follower, policy = self._player("book" in parameters)
        if parameters["request"] != parameters_of(follower.tools.schemas)["request"]:
            raise DialgymError("these tools are for other slots: give TextAgent the env's domain")
        _, observation, mask = follower.follow(messages)
        action, _ = policy.predict(observation, deterministic=True, action_masks=mask != 0)
        slot, role = follower.layout.action_roles[action]
        if role in ("ask for more", "bye"):
            return str(Call("bye" if role == "bye" else "ask_more", {}))

        manager, topic = follower.manager, follower.manager.topic
        if topic and topic not in parameters["request"]["properties"][TOPIC]["enum"]:
            topic = topic.removesuffix(BOOKING)
        about = {TOPIC: topic} if topic else {}
        wishes = about | {name: v for name, v in manager.wishes.items() if v != DONT_CARE}
        if role in ("offer", "alternative"):
            call = _look(wishes, about, role == "alternative", messages)
        elif role == "answer":
            venue = _on_offer(about, messages)
            call = Call(
                role, about | {name: venue[name] for name in manager.asked if name in venue}
            )
        elif role == "book":
            call = Call(role, wishes)
        elif role == "confirm":
            call = Call(role, about | {"slot": slot, "value": wishes.get(str(slot), "any")})
        else:  # There is no tool for `select`, so it asks anew.
            call = Call("request", about | {"slot": slot})
        return str(call)

    def _player(self, trip: bool) -> tuple[Follower, Any]:
        """This thread's own record of its dialogue, and the policy for its layout."""
        key = threading.get_ident(), trip
        if key not in self._players:
            domain = as_trip_domain(self._domain) if trip else as_domain(self._domain)
            follower = Follower(domain, self._max_turns)
            policy = Handcrafted(follower.layout) if self._policy is None else self._policy
            if hasattr(policy, "for_layout"):
                policy = policy.for_layout(follower.layout)
            self._players[key] = follower, policy
        return self._players[key]


def _searches(
    about: dict[str, str], messages: Sequence[Message]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The arguments and the result of each search on this topic, the latest first."""
    for at in reversed(range(len(messages))):
        if messages[at]["role"] == "tool" and messages[at]["content"].startswith(FOUND):
            arguments = read_call(text_of(messages[at - 1])).arguments
            if about.items() <= arguments.items():
                yield arguments, msgspec.json.decode(messages[at]["content"])


def _on_offer(about: dict[str, str], messages: Sequence[Message]) -> dict[str, Any]:
    """The facts of the venue last found, since this agent offers whatever it finds."""
    venues = (found["venue"] for _, found in _searches(about, messages) if found["matches"])
    found: dict[str, Any] = next(venues, {})
    return {slot: value for slot, value in found.items() if slot != "name"}


def _look(
    wishes: dict[str, str], about: dict[str, str], other: bool, messages: Sequence[Message]
) -> Call:
    """Search, unless the last search will do; and then say what it found."""
    arguments, found = next(_searches(about, messages), ({}, {}))
    skipped = arguments.pop(SKIP, 0)
    if not found or arguments != wishes:
        return Call(SEARCH, wishes)
    if other and found["matches"] > 1 and messages[-1]["role"] != "tool":
        return Call(SEARCH, wishes | {SKIP: skipped + 1})
    if found["matches"]:
        return Call("offer", about | {"name": found["venue"]["name"]})
    return Call("no_match", wishes)
