"""What dialgym tells a user about their input: errors, and notes on how it was read."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from numbers import Integral

NOTES = logging.getLogger("dialgym.notes")


class DialgymError(ValueError):
    """Bad input. The message names the file, the place and the cause where there are any."""


class MissingExtraError(DialgymError, ImportError):
    """A feature needs optional dependencies that are not installed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into one line that names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}: run pip install '.[{extra}]' in the dialgym checkout"
        ) from None


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    known = list(choices)
    if value not in known:
        raise DialgymError(f"unknown {what} {value!r}: choose from {', '.join(map(str, known))}")


def check_count(what: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number within the bounds."""
    number = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if number is None or number < least or (most is not None and number > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise DialgymError(f"{what} must be a whole number {bounds}, not {value!r}")


@lru_cache(maxsize=1024)  # A table is read again for each environment that is made of it.
def note(text: str) -> None:
    """Say once what a reader dropped or guessed: on stderr, unless logging is set up."""
    NOTES.warning(text)


def a_few(items: Iterable[object], shown: int = 5) -> str:
    """A list for a message: "1, 2, 3, 4, 5 and 7 more"."""
    listed = list(items)
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(map(str, listed[:shown])) + more
