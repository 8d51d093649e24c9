"""What the chat's server and `dialgym rate` share: pages, the operator's token, and listening."""

import gc
import hmac
import logging
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from importlib.resources import files
from typing import TypeAlias, TypeVar

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan

from dialgym.chat.database import StorageError
from dialgym.chat.guards import BoundedHttp, Guard, page_response, refusal_response
from dialgym.chat.limits import MAX_BODY_BYTES, RefusalError
from dialgym.errors import DialgymError, check_count
from dialgym.threads import one_thread

Body = TypeVar("Body")
Handler: TypeAlias = Callable[[Request], Awaitable[Response]]
#: A method, a path and its handler.
Route: TypeAlias = tuple[str, str, Handler]

_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_SHORTEST_TOKEN = 12
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # More than a hundred requests under way hold.


class Site:
    """Makes the handlers of pages, guards the operator's, and puts routes together as an app."""

    def __init__(self, token: str) -> None:
        check_token(token)
        self._token = token.encode()
        folder = files("dialgym.chat") / "static"
        self._files = {file.name: file.read_bytes() for file in folder.iterdir()}

    def page(self, name: str, private: bool = False) -> Handler:
        """No page holds data. A private one asks for the token, unless its tab remembers it."""

        async def handler(request: Request) -> Response:
            token = request.query_params.get("token") or _bearer(request)
            allowed = not private or self._is_token(token)
            return self._file(name, HTTPStatus.OK if allowed else HTTPStatus.UNAUTHORIZED)

        return handler

    def private(self, routes: Iterable[Route]) -> list[Route]:
        """The routes under /api/operator, where they need the token."""

        def guarded(handler: Handler) -> Handler:
            async def checked(request: Request) -> Response:
                if not self._is_token(_bearer(request)):
                    reason = "this needs the operator's token, as `Authorization: Bearer TOKEN`"
                    raise RefusalError(HTTPStatus.UNAUTHORIZED, reason)
                return await handler(request)

            return checked

        return [(method, f"/api/operator{path}", guarded(own)) for method, path, own in routes]

    def app(
        self,
        routes: Iterable[Route],
        hosts: Iterable[str],
        rate: int | None = None,
        lifespan: Lifespan[FastAPI] | None = None,
    ) -> FastAPI:
        """Its endpoints are plain: FastAPI's own validation would double a reply's cost."""
        # FastAPI's documentation pages load scripts from elsewhere.
        app = FastAPI(openapi_url=None, lifespan=lifespan)
        for method, path, handler in (*routes, ("GET", "/static/{name}", self._asset)):
            app.add_route(path, _refusing(handler), [method])
        app.add_middleware(Guard, hosts=hosts, rate=rate)
        return app

    async def _asset(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._files or name.endswith(".html"):
            raise RefusalError(HTTPStatus.NOT_FOUND, "there is no such file")
        return self._file(name)

    def _file(self, name: str, status: int = HTTPStatus.OK) -> Response:
        return page_response(self._files[name], _MEDIA_TYPES[name.rpartition(".")[2]], status)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self._token)


def check_token(token: str) -> None:
    if len(token) < _SHORTEST_TOKEN or not all("!" <= character <= "~" for character in token):
        raise DialgymError(
            f"the operator's token needs {_SHORTEST_TOKEN} or more ASCII characters, and no spaces"
        )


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
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with one_thread(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


async def read_body(request: Request, kind: type[Body]) -> Body:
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


def _refusing(handler: Handler) -> Handler:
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


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
