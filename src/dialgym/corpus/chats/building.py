"""From chats, each a list of messages with whatever else was logged of it, to columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.chats.contents import MessageReader, is_message
from dialgym.corpus.chats.pairing import pair_up, turn_numbers
from dialgym.corpus.chats.speakers import speakers_by_name
from dialgym.corpus.columns import Columns
from dialgym.corpus.documents import Record
from dialgym.corpus.ids import CALLER_COLUMNS, ID_COLUMNS
from dialgym.corpus.scales import read_ratings, read_verdict, words_among
from dialgym.corpus.schema import LONGEST_TAG, Line, VoteLine
from dialgym.errors import DialgymError, a_few, check_choice, note
from dialgym.tables.cells import is_unknown, name_key
from dialgym.tables.formats import whole_text

Chat: TypeAlias = Sequence[Mapping[str, Any]] | Mapping[str, Any]

#: The names by which each of a chat's keys is found, the likeliest first.
KEYS: dict[str, Sequence[str]] = {
    "messages": (
        *("messages", "conversations", "conversation", "contents", "turns", "dialogue", "dialog"),
        *("chat", "history", "chat history", "transcript", "utterances"),
    ),
    "id": ("id", *ID_COLUMNS, "thread id"),
    "caller": (*CALLER_COLUMNS, "user"),
    "rating": ("rating", "ratings", "votes", "user rating", "stars", "satisfaction", "csat"),
    "success": ("success",),
}


def build_from_chats(
    chats: Iterable[Record],
    source: str,
    stem: str,
    keys: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> Columns:
    """`source` names the chats in notes. Those without an id get `stem` and their number."""
    builder = _ChatBuilder(stem, keys or {}, roles)
    for place, chat in chats:
        try:
            builder.add(place, chat)
        except DialgymError as error:
            raise DialgymError(f"{place}: {error}") from None
        except RecursionError:
            raise DialgymError(f"{place}: its values are nested too deeply") from None
    return builder.finish(source)


class _WrittenRatings:
    """Ratings as they were written. A word's number is known only once all have been seen."""

    def __init__(self) -> None:
        self._cells: list[str] = []
        self._places: list[str] = []

    def add(self, place: str, rating: object) -> bool:
        """Whether it is a rating, and no gap."""
        if rating is None or is_unknown(cell := whole_text(rating).strip()):
            return False
        self._cells.append(cell)
        self._places.append(place)
        return True

    def numbers(self, source: str) -> Floats:
        numbers = read_ratings(self._cells, self._places.__getitem__, False)
        if words := words_among(numbers):
            note(f"{source}: read {', '.join(f'{word} as {n:g}' for word, n in words.items())}")
        return np.array([numbers[cell] for cell in self._cells], dtype=np.float64)


class _ChatBuilder:
    def __init__(self, stem: str, keys: Mapping[str, str], roles: Mapping[str, str] | None) -> None:
        for kind in keys:
            check_choice("kind of key", kind, KEYS)
        self._stem, self._given, self._unseen = stem, keys, set(keys)
        self._builder, self._reader = CorpusBuilder(), MessageReader(speakers_by_name(roles))
        self._ratings, self._turn_ratings = _WrittenRatings(), _WrittenRatings()
        self._turns = 0
        self._rated_turns: list[int] = []

    def add(self, place: str, chat: Any) -> None:
        fields = _with_metadata(chat if isinstance(chat, Mapping) else {"messages": chat})
        known = self._take_known(fields)
        if not isinstance(known.get("messages"), list | tuple):
            raise DialgymError(_no_messages(chat))
        said = self._reader.read(known["messages"])
        if said and said[-1][0].by_user:
            said += self._reader.read(_take_reply(fields))
        messages = [message for message, _ in said]
        line = Line(
            id=whole_text(known.get("id")) or f"{self._stem}-{len(self._builder) + 1}",
            caller=whole_text(known.get("caller")),
            tags=self._tags(fields),
            success=_success(known.get("success")),
            turns=pair_up(messages),
        )
        line.votes = self._votes(place, known.get("rating"), line.caller)
        self._builder.add(line)
        if any(rating is not None for _, rating in said):
            for turn, (_, rating) in zip(turn_numbers(messages), said, strict=True):
                if self._turn_ratings.add(place, rating):
                    self._rated_turns.append(self._turns + turn)
        self._turns += len(line.turns)

    def finish(self, source: str) -> Columns:
        if self._unseen:
            raise DialgymError(f"{source}: no chat has the key {self._given[min(self._unseen)]!r}")
        columns = self._builder.finish()
        votes, turns = replace(columns.votes, values=self._ratings.numbers(source)), columns.turns
        if turns is not None and self._rated_turns:
            totals = np.bincount(self._rated_turns, self._turn_ratings.numbers(source), len(turns))
            counts = np.bincount(self._rated_turns, minlength=len(turns))
            turns = replace(turns, ratings=totals / np.where(counts, counts, np.nan))
        left_out = sorted(self._reader.left_out)
        if unread := sorted(repr(str(key)[:40]) for key in self._reader.unread_keys):
            left_out.append(f"the keys {a_few(unread, 20)}")
        if left_out:
            note(f"{source}: left out {'; '.join(left_out)}")
        return replace(columns, votes=votes, turns=turns)

    def _take_known(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Remove the fields that are no tags, and return them by kind."""
        known = {}
        for kind, path in self._given.items():
            outer, _, inner = path.removeprefix("metadata.").partition(".")
            if path in fields or (outer in fields and not inner):
                known[kind] = fields.pop(path if path in fields else outer)
            elif isinstance(fields.get(outer), Mapping) and inner in fields[outer]:
                known[kind] = fields[outer][inner]
        self._unseen -= known.keys()
        for kind, key in _candidates(tuple(fields)):
            value = fields.get(key)
            if kind not in known and kind not in self._given and _fits(kind, value):
                known[kind] = fields.pop(key)
        return known

    def _tags(self, fields: dict[str, Any]) -> dict[str, str]:
        tags = {}
        for key, value in fields.items():
            if _is_plain(value) and len(text := whole_text(value)) <= LONGEST_TAG:
                tags[whole_text(key)] = text
            else:
                self._reader.unread_keys.add(key)
        return tags

    def _votes(self, place: str, written: Any, caller: str) -> list[VoteLine]:
        """A single rating is the caller's own. `finish` gives each vote its number."""
        several = isinstance(written, list | tuple)
        votes = []
        for vote in written if several else [written]:
            rating, rater = vote, "" if several else caller
            if isinstance(vote, Mapping) and "rating" in vote:
                rating, rater = vote["rating"], whole_text(vote.get("rater", rater))
            if self._ratings.add(place, rating):
                votes.append(VoteLine(0.0, rater))
        return votes


@lru_cache(maxsize=1024)
def _candidates(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each kind with each key that could be it, the likeliest first."""
    by_name = {name_key(str(key)): key for key in reversed(keys)}
    return [
        (kind, by_name[name])
        for kind, names in KEYS.items()
        for name in map(name_key, names)
        if name in by_name
    ]


def _fits(kind: str, value: object) -> bool:
    if kind == "messages":
        return isinstance(value, list | tuple)
    return value is not None and (kind == "rating" or _is_plain(value))


def _is_plain(value: object) -> bool:
    return not isinstance(value, dict | list | tuple)


def _with_metadata(chat: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(chat)
    if isinstance(fields.get("metadata"), Mapping):
        return {**fields.pop("metadata"), **fields}
    return fields


def _take_reply(fields: dict[str, Any]) -> list[Any]:
    """A log of a request to a model has the reply beside the messages."""
    match fields:
        case {"choices": [{"message": reply}, *_]}:
            del fields["choices"]
        case {"response": {"choices": [{"message": reply}, *_]} | ({"role": _} as reply)}:
            del fields["response"]
        case {"response": str()}:
            reply = {"role": "assistant", "content": fields.pop("response")}
        case _:
            return []
    return [reply]


def _success(written: object) -> bool | None:
    if written is None or is_unknown(cell := whole_text(written)):
        return None
    if (success := read_verdict(cell)) is None:
        raise DialgymError(f"success must be true or false, not {cell[:60]!r}")
    return success


def _no_messages(chat: Any) -> str:
    if is_message(chat):
        return "this is one message, not a list of them; for one message a line, use import table"
    if not isinstance(chat, Mapping):
        return f"expected a list of messages, or an object that has one, not {repr(chat)[:60]}"
    keys = a_few((repr(str(key)[:40]) for key in chat), 10) or "no keys"
    return f"no list of messages among {keys}; name the right key with --key messages=NAME"
