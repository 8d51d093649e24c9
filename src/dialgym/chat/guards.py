"""What stands between the network and the routes: hosts, origins, rates and sizes."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterable
from http import HTTPStatus

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from dialgym.chat.limits import LOCAL_RATE, REMOTE_RATE, REQUEST_SECONDS, RefusalError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_MOST_ADDRESSES = 100_000
_MAX_HEADER_BYTES = 65_536
_DATA_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}
_PAGE_HEADERS = {
    **_DATA_HEADERS,
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
}


def page_response(content: bytes, media_type: str, status: int = HTTPStatus.OK) -> Response:
    """A response that no browser caches, frames, or lets load anything from elsewhere."""
    return Response(content, int(status), _PAGE_HEADERS, media_type)


def json_response(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), int(status), _DATA_HEADERS, "application/json")


def refusal_response(refusal: RefusalError) -> Response:
    response = json_response({"detail": str(refusal)}, refusal.status)
    if refusal.status == HTTPStatus.TOO_MANY_REQUESTS:
        response.headers["retry-after"] = "5"
    elif refusal.status == HTTPStatus.UNAUTHORIZED:
        response.headers["www-authenticate"] = "Bearer"
    return response


def address_of(scope: Scope) -> str:
    return str(scope["client"][0]) if scope.get("client") else ""


class RateLimit:
    """A token bucket for each address, which holds one minute's requests."""

    def __init__(self, rate: int | None) -> None:
        self._local, self._remote = rate or LOCAL_RATE, rate or REMOTE_RATE
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, address: str, now: float) -> None:
        rate = self._local if address in LOOPBACK_NAMES else self._remote
        left, then = self._buckets.pop(address, (rate, now))
        left = min(rate, left + (now - then) * rate / 60)
        self._buckets[address] = (left - 1 if left >= 1 else left), now
        if len(self._buckets) > _MOST_ADDRESSES:
            self._buckets.popitem(last=False)
        if left < 1:
            reason = f"over the limit of {rate:,} requests a minute: slow down"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason)


class Guard:
    """ASGI middleware that refuses other hosts, other sites' pages, and floods.

    Checking Host stops DNS rebinding; checking Origin stops a page elsewhere from posting here.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str], rate: int | None) -> None:
        self._app, self._rate = app, RateLimit(rate)
        self._hosts = {_name_of(host) for host in (*LOOPBACK_NAMES, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                self._check(scope)
        except RefusalError as refusal:
            await refusal_response(refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _check(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        if _name_of(host.decode("latin-1")) not in self._hosts:
            reason = "this server does not answer to that host name: see --allow-host"
            raise RefusalError(HTTPStatus.BAD_REQUEST, reason)
        origin = headers.get(b"origin")
        if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
            raise RefusalError(HTTPStatus.FORBIDDEN, "requests from other sites' pages are refused")
        self._rate.spend(address_of(scope), time.monotonic())


class _OneWrite:
    """A transport that sends a reply's headers with its body, which saves a tenth of its cost."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._headers = transport, b""

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 200"):
            self._headers = data
        else:
            self._transport.write(self._headers + data)


class BoundedHttp(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would wait for ever, for headers of any size."""

    _since_progress = 0  # Bytes since the parser last passed on a piece of body, or a request.
    _drop_at: float  # The loop's time by which the connection must have got further.
    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._allow(REQUEST_SECONDS)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._since_progress += len(data)
        super().data_received(data)
        if self._since_progress > _MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long.")

    def on_message_begin(self) -> None:
        self._allow(REQUEST_SECONDS)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] == "POST":  # Its answer always has a body.
            self.cycle.transport = _OneWrite(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._since_progress = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._since_progress = 0
        # uvicorn's own timer stops at any byte, even one that begins no request.
        self._allow(self.timeout_keep_alive + REQUEST_SECONDS)
        super().on_message_complete()

    def shutdown(self) -> None:
        if self.cycle is not None and self.cycle.more_body:
            self.transport.abort()  # Half a request is not worth waiting for.
        else:
            super().shutdown()

    def _allow(self, seconds: float) -> None:
        """Drop the connection after this long, in place of any earlier deadline."""
        self._drop_at = self.loop.time() + seconds

    def _watch(self) -> None:
        """One timer looks in on the deadline, which is cheaper than a timer for each request."""
        if (left := self._drop_at - self.loop.time()) > 0:
            self._timer = self.loop.call_later(min(left, REQUEST_SECONDS), self._watch)
        else:
            self.transport.abort()


def _name_of(host: str) -> str:
    """Without port, brackets or letter case."""
    if host.startswith("["):
        return host[1:].partition("]")[0].lower()
    return (host.partition(":")[0] if host.count(":") == 1 else host).lower()
