"""A model behind an OpenAI-compatible server, as a function of messages and tools."""

import ipaddress
import math
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException, HTTPResponse
from typing import Annotated, Any
from urllib.error import URLError
from urllib.parse import SplitResult, urlsplit

import msgspec

from dialgym.errors import DialgymError, note
from dialgym.experiments.text.asking import SHORTEST_SECRET, NoReplyError

TIMEOUT = 120.0

_PATH = "/chat/completions"
_OPENAI_HOST, _OPENAI_KEY = "api.openai.com", "OPENAI_API_KEY"
_LARGEST_RESPONSE = 4_000_000
_VISIBLE_ASCII = re.compile("[!-~]+")
_PASSING = (408, 409, 425, 429)


class _Choice(msgspec.Struct):
    message: dict[str, Any]
    finish_reason: Any = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class Endpoint:
    """A model behind an OpenAI-compatible server, as a function of messages and tools.

    The key is read from the environment for each request, and is sent to this URL alone: no
    redirect is followed, and plain HTTP carries a key only within this machine.

    Args:
        url: The server's base URL, such as "http://localhost:8000/v1".
        model: The name by which the server knows the model.
        key_env: The environment variable that holds the key. By default api.openai.com gets
            OPENAI_API_KEY, and any other server gets no key.
        timeout: The seconds that one request may take.
        parameters: Further fields of each request, such as `{"temperature": 0}`.
    """

    def __init__(
        self,
        url: str,
        model: str,
        key_env: str | None = None,
        timeout: float = TIMEOUT,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        parts = _parts(url)
        self.model, self.timeout, self.parameters = model, timeout, dict(parameters or {})
        if taken := self.parameters.keys() & {"model", "messages", "tools", "stream"}:
            raise DialgymError(f"the request's field {min(taken)!r} cannot be set")
        self.key_env = key_env or (_OPENAI_KEY if parts.hostname == _OPENAI_HOST else None)
        local = _is_loopback(parts.hostname or "")
        if self._key() and parts.scheme == "http" and not local:
            raise DialgymError(f"plain HTTP would show the key on its way to {parts.hostname}")
        parts = parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH, fragment="")
        #: Without its query, in which some servers take a key.
        self.url = parts._replace(query="").geturl()
        self._full_url, self._query = parts.geturl(), parts.query
        # An opener with only these handlers follows no redirect. A proxy cannot read HTTPS.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        if parts.scheme == "https":
            context = ssl.create_default_context()
            self._opener.add_handler(urllib.request.HTTPSHandler(context=context))
            if not local:
                self._opener.add_handler(urllib.request.ProxyHandler())

    def __repr__(self) -> str:
        return f"{self.model} at {self.url.removesuffix(_PATH)}"

    def __call__(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]]
    ) -> dict[str, Any]:
        """The assistant's message, from one request."""
        fields = {"model": self.model, "messages": messages, "tools": tools, **self.parameters}
        key = self._key()
        response, body = self._post(msgspec.json.encode(fields), key)
        body = _without(self._query, _without(key, body))
        if response.status != 200:
            raise self._refusal(response, body)
        try:
            choice = msgspec.json.decode(body, type=_Completion).choices[0]
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise NoReplyError(f"{self.url} sent no chat completion{_quoted(body)}") from None
        if choice.finish_reason == "error":
            raise NoReplyError(f"{self.url} broke off its reply with an error")
        if choice.finish_reason == "length":
            note("some replies were cut off at the limit of tokens, and were played as they stood")
        if isinstance(calls := choice.message.get("tool_calls"), list) and len(calls) > 1:
            note("some replies held several tool calls, of which only the first was played")
        return {"role": "assistant"} | choice.message

    def _key(self) -> str:
        if self.key_env is None:
            return ""
        if not (key := os.environ.get(self.key_env, "").strip()):
            # What was given for a name may be the key itself, and then must not be repeated.
            named = re.fullmatch("[A-Z]+(_[A-Z0-9]{1,12})+", self.key_env)
            raise DialgymError(
                f"the environment variable {self.key_env if named else 'for the key'} is not set"
            )
        if not _VISIBLE_ASCII.fullmatch(key):
            raise DialgymError(f"the key in {self.key_env} has a space or an unusual character")
        return key

    def _post(self, payload: bytes, key: str) -> tuple[HTTPResponse, bytes]:
        headers = {"Content-Type": "application/json", "User-Agent": "dialgym"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        request = urllib.request.Request(self._full_url, payload, headers)
        deadline, body = time.monotonic() + self.timeout, bytearray()
        try:
            with self._opener.open(request, timeout=self.timeout) as response:
                while chunk := response.read1(65_536):
                    body += chunk
                    if len(body) > _LARGEST_RESPONSE:
                        raise NoReplyError(f"{self.url} sent over {_LARGEST_RESPONSE:,} bytes")
                    if time.monotonic() > deadline:
                        raise TimeoutError
        except (OSError, HTTPException) as error:
            raise self._breakdown(error) from None
        return response, bytes(body)

    def _breakdown(self, error: Exception) -> NoReplyError:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            return NoReplyError(f"no reply came within {self.timeout:g} s")
        if isinstance(cause, OSError):
            untrusted = isinstance(cause, ssl.SSLCertVerificationError)
            words = f"cannot reach {self.url}: {cause.strerror or cause}"
            return NoReplyError(words, fatal=untrusted)
        return NoReplyError(f"{self.url} sent broken HTTP ({type(cause).__name__})")

    def _refusal(self, response: HTTPResponse, body: bytes) -> NoReplyError:
        status = response.status
        words = f"{self.url} answered {status}"
        if 300 <= status < 400:
            return NoReplyError(f"{words}, a redirect, which is never followed", fatal=True)
        if status == 401:  # Its body often quotes a part of the key.
            advice = "name the variable that holds its key with --key-env"
            advice = f"it refused the key in {self.key_env}" if self.key_env else advice
            return NoReplyError(f"{words}: {advice}", fatal=True)
        if status in (404, 405):
            words += " (check the model's name, and the URL, which mostly ends in /v1)"
        return NoReplyError(
            words + _quoted(body),
            retry=status >= 500 or status in _PASSING,
            fatal=status in (402, 403, 404, 405, 407),
            pause=_seconds(response.getheader("Retry-After", "")),
        )


def _parts(url: str) -> SplitResult:
    """No message here repeats the URL, which may hold a password."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = _VISIBLE_ASCII.fullmatch(url.strip()) and "@" not in parts.netloc
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    raise DialgymError(
        "an endpoint's URL is like http://localhost:8000/v1, with no name or password in it"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _without(key: str, body: bytes) -> bytes:
    """A server may repeat a key, and JSON has several ways to spell it."""
    if len(key) < SHORTEST_SECRET:
        return body
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        body = msgspec.json.encode(msgspec.json.decode(body))
    return body.replace(key.encode(), b"[key]").replace(msgspec.json.encode(key)[1:-1], b"[key]")


def _quoted(body: bytes) -> str:
    """What the server had to say, to follow a sentence of ours."""
    text = body.decode(errors="replace").strip()
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        match msgspec.json.decode(body):
            case {"error": {"message": str(text)} | str(text)} | {"detail": str(text)}:
                pass
    return f": {text[:1000]}" if text else ""


def _seconds(retry_after: str) -> float | None:
    """The header gives either a number of seconds or a date."""
    with suppress(ValueError):
        return None if math.isnan(seconds := float(retry_after)) else seconds
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
