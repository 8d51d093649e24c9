"""What `dialgym serve` and `dialgym rate` share: where they listen, and the operator's token."""

import argparse
import os
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from dialgym.chat.scales import SCALES
from dialgym.cli.options import count, names


def add_scale(parser: argparse.ArgumentParser, keeper: str) -> None:
    meaning = f"what raters give (default: what the {keeper} has, or yes-no)"
    parser.add_argument("--scale", choices=SCALES, help=meaning)


def add_network(parser: argparse.ArgumentParser, port: int) -> None:
    network = parser.add_argument_group("network")
    network.add_argument("--port", type=count, default=port, metavar="N", help=f"default: {port}")
    network.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: loopback")
    network.add_argument(
        "--allow-host",
        type=names,
        action="extend",
        default=[],
        metavar="NAMES",
        help="other host names or addresses under which people reach the server",
    )
    network.add_argument(
        "--token", help="the operator's token (default: $DIALGYM_TOKEN, or a new random one)"
    )


def token_of(args: argparse.Namespace) -> str:
    return args.token or os.environ.get("DIALGYM_TOKEN") or secrets.token_urlsafe(24)


def url_of(args: argparse.Namespace, listener: socket.socket) -> str:
    host = f"[{args.host}]" if ":" in args.host else args.host
    return f"http://{host}:{listener.getsockname()[1]}"


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Within the block, SIGTERM does what Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
