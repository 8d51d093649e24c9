"""The chat over HTTP: the API, the chat page and the operator's pages."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from http import HTTPStatus
from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response

from dialgym.chat import review
from dialgym.chat.chat_queue import ChatQueue
from dialgym.chat.database import StorageError
from dialgym.chat.guards import address_of, json_response
from dialgym.chat.limits import RefusalError
from dialgym.chat.queue_server import Rating, queue_routes
from dialgym.chat.service import ChatService
from dialgym.chat.site import Route, Site, read_body
from dialgym.chat.store import CALLER, OPERATOR
from dialgym.domain import format_acts
from dialgym.language.understanding import Reading

_SWEEP_SECONDS = 1


class _Heard(msgspec.Struct):
    text: str
    confidence: float


class _Message(msgspec.Struct):
    text: str | None = None
    n_best: list[_Heard] | None = None


class _Page(msgspec.Struct):
    before: Annotated[int, msgspec.Meta(ge=1)] | None = None
    unrated: bool = False


class _Handlers:
    def __init__(self, service: ChatService, queue: ChatQueue) -> None:
        self._service, self._queue = service, queue

    async def open(self, request: Request) -> Response:
        opening = self._service.open(_key(request), address_of(request.scope))
        return json_response(opening._asdict())

    async def say(self, request: Request) -> Response:
        body = await read_body(request, _Message)
        if (body.text is None) == (body.n_best is None):
            raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, "give either `text` or `n_best`")
        n_best = [Reading(heard.text, heard.confidence) for heard in body.n_best or ()]
        message = n_best if body.text is None else body.text
        conversation, address = request.path_params["id"], address_of(request.scope)
        # In a crowd, all requests are then read, all answered and all sent. The processor's caches
        # hold the code of one stage, but not of all three.
        await asyncio.sleep(0)
        reply = self._service.say(conversation, message, _key(request), address)
        await asyncio.sleep(0)
        fields = {"reply": reply.reply, "done": reply.done, "ask_rating": reply.ask_rating}
        if b"acts=true" in request.scope["query_string"].split(b"&"):
            fields["acts"] = format_acts(reply.acts)
        return json_response(fields)

    async def rate(self, rater: str, request: Request) -> Response:
        body = await read_body(request, Rating)
        self._service.rate(request.path_params["id"], body.success, rater, stars=body.stars)
        return json_response(body)

    async def withdraw(self, rater: str, request: Request) -> Response:
        self._service.withdraw(request.path_params["id"], rater)
        return json_response({})

    async def conversation(self, request: Request) -> Response:
        row = self._service.row(request.path_params["id"])
        state = review.transcript(self._service.store, row)
        waiting = bool(row.asked) and not row.declined and state["rating"] is None
        state |= {"done": row.ending is not None, "ending": row.ending, "ask_rating": waiting}
        return json_response(state | {"scale": self._service.scale.name})

    async def overview(self, _: Request) -> Response:
        answer = self._service.learning.consult(partial(review.overview, self._service))
        return json_response(await asyncio.wrap_future(answer) | self._queue.progress())

    async def dialogues(self, request: Request) -> Response:
        page = msgspec.convert(dict(request.query_params), _Page, strict=False)
        answer = self._service.learning.consult(
            lambda model: review.dialogues(self._service.store, model, page.before, page.unrated)
        )
        return json_response({"dialogues": await asyncio.wrap_future(answer)})


def create_app(service: ChatService, token: str, hosts: Iterable[str] = ()) -> FastAPI:
    """The ASGI app, for a server with one worker.

    Args:
        token: The secret that opens the operator's page and its data.
        hosts: Names that the Host header may have, besides this machine's loopback.
    """
    site, queue = Site(token), ChatQueue(service)
    _warm_up()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(_sweep(service))
        yield
        sweeping.cancel()
        # A server that dies of its SIGTERM, as uvicorn does, never gets to close the service.
        with suppress(StorageError):
            service.store.flush()

    handlers = _Handlers(service, queue)
    operators: list[Route] = [
        ("GET", "/overview", handlers.overview),
        ("GET", "/dialogues", handlers.dialogues),
        ("POST", "/dialogues/{id}/rating", partial(handlers.rate, OPERATOR)),
        ("DELETE", "/dialogues/{id}/rating", partial(handlers.withdraw, OPERATOR)),
        *queue_routes(queue),
    ]
    routes: list[Route] = [
        ("POST", "/api/conversations/{id}/messages", handlers.say),
        ("POST", "/api/conversations", handlers.open),
        ("POST", "/api/conversations/{id}/rating", partial(handlers.rate, CALLER)),
        ("DELETE", "/api/conversations/{id}/rating", partial(handlers.withdraw, CALLER)),
        ("GET", "/api/conversations/{id}", handlers.conversation),
        *site.private(operators),
        ("GET", "/", site.page("chat.html")),
        ("GET", "/operator", site.page("operator.html", private=True)),
        ("GET", "/queue", site.page("queue.html", private=True)),
    ]
    return site.app(routes, hosts, service.limits.rate, lifespan)


@cache
def _warm_up() -> None:
    """Load or compile all that a reply and a rating need, so that no caller waits for it."""
    with ChatService(from_scratch=True) as service:
        for number in range(12):
            conversation, _ = service.open()
            for text in ("cheap", "phone", "bye"):
                service.say(conversation, text)
            service.rate(conversation, success=bool(number % 2))


def _key(request: Request) -> str | None:
    return request.headers.get("idempotency-key")


async def _sweep(service: ChatService) -> None:
    """Hang up on idle callers, and bring the database's file up to date."""
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        # A full disk leaves both for the next round.
        with suppress(StorageError):
            for conversation in service.idle():
                service.hang_up(conversation)
                await asyncio.sleep(0)
            await asyncio.to_thread(service.store.flush_aside)
            service.store.flush()  # The log starts afresh only once all of it has been moved.
