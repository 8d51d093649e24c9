"""A simulated caller's connection to the chat's own server.

`http.client` and httpx spend about as much CPU on a request as the server does, and a rehearsal
with them would time the callers.
"""

import asyncio
import random
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any

import msgspec

from dialgym.errors import DialgymError

_REQUEST = b"POST %b HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%b"
_LENGTH = re.compile(rb"\ncontent-length: (\d+)", re.IGNORECASE)
_PATIENCE_SECONDS = 60


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    pause: float
    rng: random.Random

    async def post(self, path: str, body: object) -> tuple[Any, float]:
        """Think, and then send JSON. Gives the answer, and the seconds that it took to come."""
        if self.pause:
            await asyncio.sleep(self.rng.uniform(0, 2 * self.pause))
        content, started = msgspec.json.encode(body), time.perf_counter()
        self.writer.write(_REQUEST % (path.encode(), len(content), content))
        async with asyncio.timeout(_PATIENCE_SECONDS):
            head = await self.reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(head)
            content = await self.reader.readexactly(int(length[1]) if length else 0)
        seconds = time.perf_counter() - started
        if (status := int(head[9:12])) != 200:
            raise DialgymError(f"the server answered {status}: {content.decode()}")
        return msgspec.json.decode(content), seconds


@asynccontextmanager
async def connect(port: int, pause: float, seed: int) -> AsyncIterator[Client]:
    """A connection to this machine's `port`, which rests `pause` seconds on average."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        yield Client(reader, writer, pause, random.Random(seed))
