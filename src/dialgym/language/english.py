"""The language's data files, and its text as words."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

#: Stands for any punctuation that ends a clause.
PAUSE = "|"

_LETTERS = r"(?:[^\W\d_][\u0300-\u036f]*)+"
_PAUSES = ",.;!?\n()/—–…"
_TOKEN = re.compile(
    rf"\d+(?:[.:]\d+)?|{_LETTERS}(?:['’`]{_LETTERS})*|[$£€¥]+|\*+|[+#<>%&★]|[{_PAUSES}]+|(?<= )-+ "
)
_UNSPOKEN = re.compile(r"[\u0300-\u036f'’`]")
_ENDINGS = ("s", "es", "ed", "ing", "ly")


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads((files("dialgym.language") / "data" / f"{name}.toml").read_text("utf-8"))


def cells(row: str) -> list[str]:
    return [" ".join(cell.split()) for cell in row.split(",")]


def tokens(text: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(text))


@lru_cache(maxsize=16384)
def plain(token: str) -> str:
    """A word without case, accents or apostrophes."""
    if token[0] in _PAUSES or token[0] == "-":
        return PAUSE
    bare = _UNSPOKEN.sub("", unicodedata.normalize("NFKD", token.casefold()))
    return "and" if bare == "&" else bare or PAUSE


def words(text: str) -> list[str]:
    return [plain(token) for token in _TOKEN.findall(text)]


@cache
def idle_words() -> frozenset[str]:
    """Words that carry no wish, in all their forms."""
    stems = data("words")["idle"].split()
    roots = {root for s in stems if len(s) > 2 for root in (s, s.removesuffix("e"), s + s[-1])}
    forms = {root + ending for root in roots if len(root) > 2 for ending in _ENDINGS}
    return frozenset(stems) | forms - set(data("words")["ordinary"].split())


@cache
def everyday_words() -> frozenset[str]:
    ordinary = data("words")["ordinary"].split()
    return frozenset((*data("words")["idle"].split(), *ordinary, *(f"{w}s" for w in ordinary)))
