"""A rating queue over HTTP."""

from collections.abc import Iterable

import msgspec
from fastapi import FastAPI, Request, Response

from dialgym.chat.guards import json_response
from dialgym.chat.rating_queue import RatingQueue
from dialgym.chat.site import Route, Site, read_body


class Rating(msgspec.Struct, omit_defaults=True):
    """A request's rating, in the field that its scale names."""

    success: bool | None = None
    stars: int | None = None


class _Answer(Rating, kw_only=True):
    among: int
    checksum: int
    skip: bool = False


def queue_routes(queue: RatingQueue) -> list[Route]:
    """Each answers with what the page should show next."""

    async def page(_: Request) -> Response:
        await queue.admit()
        return json_response(queue.page())

    async def answer(request: Request) -> Response:
        body = await read_body(request, _Answer)
        rating = None if body.skip else queue.scale.read(body.success, body.stars)
        queue.answer(_position(request), body.among, body.checksum, rating)
        return await page(request)

    async def undo(request: Request) -> Response:
        return json_response(queue.undo(_position(request)))

    return [
        ("GET", "/queue", page),
        ("POST", "/queue/{position}", answer),
        ("DELETE", "/queue/{position}", undo),
    ]


def create_queue_app(queue: RatingQueue, token: str, hosts: Iterable[str] = ()) -> FastAPI:
    """The ASGI app of a queue alone."""
    site = Site(token)
    page: Route = "GET", "/", site.page("queue.html", private=True)
    return site.app([page, *site.private(queue_routes(queue))], hosts)


def _position(request: Request) -> int:
    return msgspec.convert(request.path_params["position"], int, strict=False)
