"""Simulated callers who type to a running server, to try it out before people do."""

import asyncio
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from dialgym.chat.client import Client, connect
from dialgym.chat.conversation import GREETING
from dialgym.domain import Act, Domain, DomainLike, as_domain, parse_acts
from dialgym.domain.acts import DONT_CARE
from dialgym.rewards.raters import SimulatedRater
from dialgym.simulation.caller import Caller

_WORDINGS = {
    "inform": ("{value}", "I'd like {value}", "{value} please", "{label}: {value}"),
    DONT_CARE: ("any {label}", "I don't care about the {label}", "the {label} doesn't matter"),
    "request": ("what's the {label}?", "can I have the {label}?", "tell me its {label}"),
    "confirm": ("is it {value}?",),
    "deny": ("not {value}", "I don't want {value}"),
    "affirm": ("yes", "Yeah", "that's right"),
    "negate": ("no", "Nope"),
    "reqalts": ("anything else?", "is there another one?"),
    "thankyou": ("thanks", "Thank you"),
    "bye": ("bye", "Goodbye"),
    "hello": ("hi",),
    "repeat": ("say that again",),
}
_SHORTEST_MISSPELT = 5


class Call(NamedTuple):
    """How one rehearsed conversation went. `seconds` is the wait for each request."""

    id: str
    success: bool
    asked: bool
    texts: list[str]
    replies: list[str]
    seconds: list[float]


def rehearse(
    port: int,
    dialogues: int,
    domain: DomainLike = None,
    *,
    at_once: int = 1,
    rater: str = "honest",
    typos: float = 0.1,
    seed: int = 0,
    pause: float = 0.0,
) -> list[Call]:
    """Hold dialogues with the server on this machine's `port`, and rate them when asked.

    Args:
        domain: The one that the server has.
        at_once: How many callers talk at the same time.
        rater: How truthfully they rate: "honest", "noisy", "careless" or "lenient".
        typos: The share of longer words that have a slip in them.
        pause: The mean time for which a caller thinks before each request, in seconds.
    """
    known = as_domain(domain)

    async def line(first: int) -> list[Call]:
        seeds = range(seed * dialogues + first, (seed + 1) * dialogues, at_once)
        async with connect(port, pause, first) as client:
            return [await _Typist(client, known, typos, one).call(rater) for one in seeds]

    async def all_lines() -> list[list[Call]]:
        return await asyncio.gather(*map(line, range(at_once)))

    with ThreadPoolExecutor(1) as thread:  # In a notebook, this thread has an event loop already.
        lines = thread.submit(asyncio.run, all_lines()).result()
    return [lines[number % at_once][number // at_once] for number in range(dialogues)]


class _Typist:
    def __init__(self, client: Client, domain: Domain, typos: float, seed: int) -> None:
        self._client, self._typos, self._seed = client, typos, seed
        self._caller, self._random = Caller(domain, seed), random.Random(seed)
        slots = (*domain.informable, *domain.requestable)
        self._labels = {slot.name: slot.label or slot.name for slot in slots}
        self._seconds: list[float] = []

    async def call(self, rater: str) -> Call:
        conversation = (await self._post("", {}))["id"]
        system, texts, replies = GREETING, [], []
        answer = {"done": False}
        while not answer["done"]:
            said = self._caller.reply(system)
            # A caller who has lost patience says so, where the simulator's would just hang up.
            texts.append("Forget it. Bye" if self._caller.gone else self._words(said))
            answer = await self._post(f"/{conversation}/messages?acts=true", {"text": texts[-1]})
            replies.append(str(answer["reply"]))
            system = parse_acts(str(answer["acts"]))
        success = self._caller.success
        if answer["ask_rating"]:
            verdict = SimulatedRater(rater, self._seed)({"is_success": success})
            await self._post(f"/{conversation}/rating", {"success": bool(verdict)})
        return Call(conversation, success, answer["ask_rating"], texts, replies, self._seconds)

    def _words(self, acts: Sequence[Act]) -> str:
        parts = []
        for kind, slot, value in acts:
            wordings = _WORDINGS[DONT_CARE if value == DONT_CARE else kind]
            # Nobody says a bare "4", or "yes", for the number of stars or for parking.
            wording = wordings[-1] if 0 < len(value) < 4 else self._random.choice(wordings)
            parts.append(wording.format(label=self._labels.get(slot), value=value))
        return " ".join(map(self._slip, ", ".join(parts).split()))

    def _slip(self, word: str) -> str:
        """Perhaps drop a letter, double it, or swap it with the next."""
        if len(word) < _SHORTEST_MISSPELT or self._random.random() >= self._typos:
            return word
        at = self._random.randrange(1, len(word) - 1)
        one, two = word[at], word[at + 1]
        return word[:at] + self._random.choice([two, one + one + two, two + one]) + word[at + 2 :]

    async def _post(self, path: str, body: object) -> Any:
        answer, seconds = await self._client.post(f"/api/conversations{path}", body)
        self._seconds.append(seconds)
        return answer
