"""Simulated callers who type to a running server, to try it out before people do."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from dialgym.chat.client import Client, connect
from dialgym.chat.conversation import GREETING
from dialgym.domain import Domain, DomainLike, as_domain, parse_acts
from dialgym.language.typist import TYPOS, Typist
from dialgym.rewards.raters import SimulatedRater
from dialgym.simulation.caller import Caller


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
    typos: float = TYPOS,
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
    typist = Typist(known, typos=typos)

    async def line(first: int) -> list[Call]:
        seeds = range(seed * dialogues + first, (seed + 1) * dialogues, at_once)
        async with connect(port, pause, first) as client:
            return [await _Rehearsal(client, known, typist, one).call(rater) for one in seeds]

    async def all_lines() -> list[list[Call]]:
        return await asyncio.gather(*map(line, range(at_once)))

    with ThreadPoolExecutor(1) as thread:  # In a notebook, this thread has an event loop already.
        lines = thread.submit(asyncio.run, all_lines()).result()
    return [lines[number % at_once][number // at_once] for number in range(dialogues)]


class _Rehearsal:
    def __init__(self, client: Client, domain: Domain, typist: Typist, seed: int) -> None:
        self._client, self._typist, self._seed = client, typist, seed
        self._caller, self._random = Caller(domain, seed), random.Random(seed)
        self._seconds: list[float] = []

    async def call(self, rater: str) -> Call:
        conversation = (await self._post("", {}))["id"]
        system, texts, replies = GREETING, [], []
        answer = {"done": False}
        while not answer["done"]:
            words = self._typist(self._caller.reply(system), system, self._random)
            # A caller who has lost patience says so, where the simulator's would just hang up.
            texts.append("Forget it. Bye" if self._caller.gone else words)
            answer = await self._post(f"/{conversation}/messages?acts=true", {"text": texts[-1]})
            replies.append(str(answer["reply"]))
            system = parse_acts(str(answer["acts"]))
        success = self._caller.success
        if answer["ask_rating"]:
            verdict = SimulatedRater(rater, self._seed)({"is_success": success})
            await self._post(f"/{conversation}/rating", {"success": bool(verdict)})
        return Call(conversation, success, answer["ask_rating"], texts, replies, self._seconds)

    async def _post(self, path: str, body: object) -> Any:
        answer, seconds = await self._client.post(f"/api/conversations{path}", body)
        self._seconds.append(seconds)
        return answer
