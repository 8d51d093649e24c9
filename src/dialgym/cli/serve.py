"""`dialgym serve`: serve the chat page, and learn from its callers."""

import argparse
import sys
from pathlib import Path
from urllib.parse import urlencode

from dialgym.chat.limits import LOCAL_RATE, REMOTE_RATE, Limits
from dialgym.cli.chat import add_origin, open_service
from dialgym.cli.options import Outcome, count, flag
from dialgym.cli.serving import add_network, add_scale, token_of, url_of
from dialgym.errors import needs_extra

_LIMITS = {
    "max_turns": f"the system's turns in a conversation (default: {Limits.max_turns})",
    "max_open": f"conversations open at once (default: {Limits.max_open:,})",
    "idle_seconds": f"the silence that ends a conversation (default: {Limits.idle_seconds})",
    "rate": f"requests a minute from one address (default: {REMOTE_RATE:,}; "
    f"{LOCAL_RATE:,} from this machine)",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db",
        type=Path,
        metavar="FILE",
        default=Path("dialgym.db"),
        help="the database to create, or to go on with (default: dialgym.db)",
    )
    add_origin(parser)
    add_scale(parser, "database")
    add_network(parser, port=8000)
    limits = parser.add_argument_group("limits")
    for name, meaning in _LIMITS.items():
        default = getattr(Limits, name)
        limits.add_argument(flag(name), type=count, default=default, metavar="N", help=meaning)


def run(args: argparse.Namespace) -> Outcome:
    with needs_extra("web", "dialgym serve"):
        from dialgym.chat import server, site

    limits, token = Limits(**{name: getattr(args, name) for name in _LIMITS}), token_of(args)
    site.check_token(token)
    with (
        site.listen(args.host, args.port) as listener,
        open_service(args, limits, args.scale) as service,
    ):
        app = server.create_app(service, token, [args.host, *args.allow_host])
        url = url_of(args, listener)
        links = f"Chat:     {url}/\nOperator: {url}/operator?{urlencode({'token': token})}"
        print(links, file=sys.stderr, flush=True)
        site.run(app, listener)
        dialogues = service.store.dialogue_count()
    return Outcome({"dialogues": dialogues}, f"Stopped, with {dialogues:,} dialogues in {args.db}")
