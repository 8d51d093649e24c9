"""The chat over HTTP: the API, the chat page and the operator's page."""

import asyncio
import gc
import hmac
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated, TypeAlias, TypeVar

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from dialgym.chat import review
from dialgym.chat.database import StorageError
from dialgym.chat.guards import (
    BoundedHttp,
    Guard,
    address_of,
    json_response,
    page_response,
    refusal_response,
)
from dialgym.chat.limits import MAX_BODY_BYTES, RefusalError
from dialgym.chat.service import ChatService
from dialgym.domain import format_acts
from dialgym.errors import DialgymError, check_count
from dialgym.language.understanding import Reading
from dialgym.threads import one_thread

Body = TypeVar("Body")
_Handler: TypeAlias = Callable[[Request], Awaitable[Response]]

_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_SWEEP_SECONDS = 1
_SHORTEST_TOKEN = 12


class _Heard(msgspec.Struct):
    text: str
    confidence: float


class _Message(msgspec.Struct):
    text: str | None = None
    n_best: list[_Heard] | None = None


class _Rating(msgspec.Struct):
    success: bool


class _Page(msgspec.Struct):
    before: Annotated[int, msgspec.Meta(ge=1)] | None = None
    unrated: bool = False


class _Routes:
    """Plain endpoints, read by msgspec: FastAPI's own validation would double a reply's cost."""

    def __init__(self, service: ChatService, token: str) -> None:
        self._service, self._token = service, token.encode()
        folder = files("dialgym.chat") / "static"
        self._files = {file.name: file.read_bytes() for file in folder.iterdir()}

    async def open(self, request: Request) -> Response:
        opening = self._service.open(_key(request), address_of(request.scope))
        return json_response(opening._asdict())

    async def say(self, request: Request) -> Response:
        body = await _read(request, _Message)
        if (body.text is None) == (body.n_best is None):
            raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, "give either `text` or `n_best`")
        n_best = [Reading(heard.text, heard.confidence) for heard in body.n_best or ()]
        message = n_best if body.text is None else body.text
        conversation, address = request.path_params["id"], address_of(request.scope)
        reply = self._service.say(conversation, message, _key(request), address)
        fields = {"reply": reply.reply, "done": reply.done, "ask_rating": reply.ask_rating}
        if b"acts=true" in request.scope["query_string"].split(b"&"):
            fields["acts"] = format_acts(reply.acts)
        return json_response(fields)

    async def rate(self, request: Request, rater: str = "caller") -> Response:
        success = (await _read(request, _Rating)).success
        self._service.rate(request.path_params["id"], success, rater)
        return json_response({"success": success})

    async def conversation(self, request: Request) -> Response:
        row = self._service.row(request.path_params["id"])
        waiting = bool(row.asked) and row.rating is None
        state = {"done": row.ending is not None, "ask_rating": waiting}
        return json_response(review.transcript(self._service.store, row) | state)

    async def overview(self, request: Request) -> Response:
        self._authorise(request)
        answer = self._service.learning.consult(lambda model: review.overview(self._service, model))
        return json_response(await asyncio.wrap_future(answer))

    async def dialogues(self, request: Request) -> Response:
        self._authorise(request)
        page = msgspec.convert(dict(request.query_params), _Page, strict=False)
        answer = self._service.learning.consult(
            lambda model: review.dialogues(self._service.store, model, page.before, page.unrated)
        )
        return json_response({"dialogues": await asyncio.wrap_future(answer)})

    async def review(self, request: Request) -> Response:
        self._authorise(request)
        return await self.rate(request, "operator")

    async def chat_page(self, _: Request) -> Response:
        return self._file("chat.html")

    async def operator_page(self, request: Request) -> Response:
        if self._is_token(request.query_params.get("token") or _bearer(request)):
            return self._file("operator.html")
        return self._file("sign-in.html", HTTPStatus.UNAUTHORIZED)

    async def asset(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._files or name.endswith(".html"):
            raise RefusalError(HTTPStatus.NOT_FOUND, "there is no such file")
        return self._file(name)

    def _file(self, name: str, status: int = HTTPStatus.OK) -> Response:
        return page_response(self._files[name], _MEDIA_TYPES[name.rpartition(".")[2]], status)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self._token)

    def _authorise(self, request: Request) -> None:
        if not self._is_token(_bearer(request)):
            reason = "this needs the operator's token, as `Authorization: Bearer TOKEN`"
            raise RefusalError(HTTPStatus.UNAUTHORIZED, reason)


def check_token(token: str) -> None:
    if len(token) < _SHORTEST_TOKEN or not all("!" <= character <= "~" for character in token):
        raise DialgymError(
            f"the operator's token needs {_SHORTEST_TOKEN} or more ASCII characters, and no spaces"
        )


def create_app(service: ChatService, token: str, hosts: Iterable[str] = ()) -> FastAPI:
    """The ASGI app, for a server with one worker.

    Args:
        token: The secret that opens the operator's page and its data.
        hosts: Names that the Host header may have, besides this machine's loopback.
    """
    check_token(token)
    _warm_up()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(_sweep(service))
        yield
        sweeping.cancel()
        # A server that dies of its SIGTERM, as uvicorn does, never gets to close the service.
        with suppress(StorageError):
            service.store.flush()

    # FastAPI's documentation pages load scripts from elsewhere.
    app = FastAPI(openapi_url=None, lifespan=lifespan)
    routes = _Routes(service, token)
    for method, path, handler in (
        ("POST", "/api/conversations/{id}/messages", routes.say),
        ("POST", "/api/conversations", routes.open),
        ("POST", "/api/conversations/{id}/rating", routes.rate),
        ("GET", "/api/conversations/{id}", routes.conversation),
        ("GET", "/api/operator/overview", routes.overview),
        ("GET", "/api/operator/dialogues", routes.dialogues),
        ("POST", "/api/operator/dialogues/{id}/rating", routes.review),
        ("GET", "/", routes.chat_page),
        ("GET", "/operator", routes.operator_page),
        ("GET", "/static/{name}", routes.asset),
    ):
        app.add_route(path, _refusing(handler), [method])
    app.add_middleware(Guard, hosts=hosts, rate=service.limits.rate)
    return app


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Take it first, so that a busy port is known before any training."""
    check_count("the port", port, 0, 65_535)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise DialgymError(f"cannot listen on {host}, port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until a KeyboardInterrupt."""
    config = uvicorn.Config(
        app,
        http=BoundedHttp,
        loop="asyncio",  # uvloop accepts one connection a round, which starves new callers.
        ws="none",
        log_level="warning",
        access_log=False,  # Paths hold conversation ids, and the token.
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # Collecting the imported modules' objects would stall every caller for a tenth of a second.
    gc.freeze()
    with one_thread(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


@cache
def _warm_up() -> None:
    """Load or compile all that a reply and a rating need, so that no caller waits for it."""
    with ChatService(from_scratch=True) as service:
        for number in range(12):
            conversation, _ = service.open()
            for text in ("cheap", "phone", "bye"):
                service.say(conversation, text)
            service.rate(conversation, success=bool(number % 2))


def _refusing(handler: _Handler) -> _Handler:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except RefusalError as refusal:
            return refusal_response(refusal)
        except msgspec.ValidationError as error:
            return refusal_response(RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)))
        except StorageError as error:
            logging.getLogger("dialgym.chat").error("A request was refused: %s", error)
            reason = "this could not be stored: try again"
            return refusal_response(RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, reason))

    return endpoint


async def _read(request: Request, kind: type[Body]) -> Body:
    content = b""
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                reason = f"a request has at most {MAX_BODY_BYTES:,} bytes"
                raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        return msgspec.json.decode(content, type=kind)
    except ClientDisconnect:
        raise RefusalError(HTTPStatus.BAD_REQUEST, "the body did not arrive") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, f"bad JSON body: {error}") from None


def _key(request: Request) -> str | None:
    return request.headers.get("idempotency-key")


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


async def _sweep(service: ChatService) -> None:
    """Hang up on idle callers, and bring the database's file up to date."""
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        # A full disk leaves both for the next round.
        with suppress(StorageError):
            for conversation in service.idle():
                service.hang_up(conversation)
                await asyncio.sleep(0)
            service.store.flush()
