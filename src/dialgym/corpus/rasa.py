"""Rasa's trackers: the events of each user's conversations with a bot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dialgym.corpus.chats.building import build_from_chats
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.documents import Record, checked, read_records, with_progress
from dialgym.errors import DialgymError, a_few, note
from dialgym.files import PathLike

_NEW_SESSION = ("session_started", "restart")
_BOOKKEEPING = ("action_listen", "action_session_start", "action_extract_slots")
_FLOWS = ("flow_started", "flow_completed", "flow_cancelled", "flow_interrupted", "flow_resumed")
# A rewind makes the bot forget a message, but the user still sent it and saw the reply.
_UNSEEN = ("rewind", "undo", "user_featurization", "stack", "followup", "session_ended")


class _Metadata(msgspec.Struct, gc=False):
    model_id: str | None = None
    assistant_id: str | None = None
    utter_action: str | None = None
    is_external: bool = False


class _Intent(msgspec.Struct, gc=False):
    name: str | None = None
    confidence: float | None = None


class _Entity(msgspec.Struct, gc=False):
    entity: str
    value: Any = None


class _Command(msgspec.Struct, gc=False):
    command: str
    flow: str | None = None
    name: str | None = None


class _Parse(msgspec.Struct, gc=False):
    intent: _Intent | None = None
    entities: list[_Entity] | None = None
    commands: list[_Command] | None = None
    response_selector: dict[str, Any] | None = None


class _Event(msgspec.Struct, gc=False):
    event: str
    sender_id: str | int = ""
    timestamp: Annotated[float, msgspec.Meta(ge=0, le=1e11)] | None = None
    name: str | None = None
    text: str | None = None
    flow_id: str | None = None
    input_channel: str | None = None
    parse_data: _Parse | None = None
    metadata: _Metadata | None = None


class _Tracker(msgspec.Struct):
    events: list[_Event]
    sender_id: str | int = ""
    rating: Any = None
    success: Any = None


def read_rasa(path: PathLike, encoding: str | None = None) -> Corpus:
    """Read trackers from JSON, JSON Lines or a folder, or the events that a broker has written.

    Each session is a dialogue, whose id is the sender's, with `#2` added for the second. Intents
    and actions keep their names. The tags are `model_id`, `assistant_id`, `input_channel` and
    `date`.
    """
    unread: set[str] = set()
    records = with_progress(read_records(Path(path), encoding))
    chats = (
        (place, chat) for place, tracker in _trackers(records) for chat in _chats(tracker, unread)
    )
    columns = build_from_chats(chats, str(path), Path(path).stem)
    if not len(columns):
        raise DialgymError(f"{path}: there is no tracker here in which anybody speaks")
    if unread:
        note(f"{path}: left out the events {a_few(map(repr, sorted(unread)), 20)}")
    return Corpus(**vars(columns))


def _trackers(records: Iterable[Record]) -> Iterator[tuple[str, _Tracker]]:
    """Whole trackers as they come; then one for each sender of loose events, which interleave."""
    loose: dict[str | int, list[_Event]] = defaultdict(list)
    places: dict[str | int, str] = {}
    for place, record in records:
        if isinstance(record, dict) and "event" in record:
            event = checked(place, record, _Event, "an event of Rasa's")
            sender = event.sender_id or place.rpartition(", line")[0]
            places.setdefault(sender, place)
            loose[sender].append(event)
        else:
            # An action server gets the tracker within its request.
            tracker = record.get("tracker", record) if isinstance(record, dict) else record
            yield place, checked(place, tracker, _Tracker, "a tracker of Rasa's")
    for sender, place in places.items():
        events = loose.pop(sender)
        yield place, _Tracker(events, events[0].sender_id)


def _chats(tracker: _Tracker, unread: set[str]) -> list[dict[str, Any]]:
    """A chat in the format of messages for each session in which somebody speaks."""
    sessions: list[list[_Event]] = [[]]
    for event in tracker.events:
        if event.event in _NEW_SESSION:
            sessions.append([])
        else:
            sessions[-1].append(event)
    chats: list[dict[str, Any]] = []
    for events in sessions:
        messages = list(_messages(events, unread))
        if any("content" in message for message in messages):
            sender = str(tracker.sender_id)
            name = f"{sender}#{len(chats) + 1}" if chats and sender else sender
            chats.append({"id": name, "caller": sender, "messages": messages, **_tags(events)})
    if chats:
        chats[-1] |= {"rating": tracker.rating, "success": tracker.success}
    return chats


def _messages(events: list[_Event], unread: set[str]) -> Iterator[dict[str, Any]]:
    action = None
    for event in events:
        if event.event == "user":
            yield from _user_messages(event)
        elif event.event == "action":
            if (action := event.name) and action not in _BOOKKEEPING:
                yield {"role": "bot", "action": action}
        elif event.event in ("bot", "agent"):
            # A custom action's responses have no `action` event of their own.
            if event.metadata and event.metadata.utter_action not in (None, action):
                yield {"role": "bot", "action": event.metadata.utter_action}
            yield {"role": "bot", "content": event.text or ""}
        elif event.event in _FLOWS:
            yield {"role": "bot", "action": event.event, "entities": event.flow_id}
        elif event.event not in _UNSEEN:
            unread.add(event.event[:40])


def _user_messages(event: _Event) -> Iterator[dict[str, Any]]:
    parse = event.parse_data or _Parse()
    intent = parse.intent or _Intent()
    if intent.name == "session_start":
        return
    if event.metadata and event.metadata.is_external:  # Such as a reminder, which no user typed.
        yield {"role": "bot", "action": intent.name}
        return
    entities = [{"entity": named.entity, "value": named.value} for named in parse.entities or ()]
    yield {
        "role": "user",
        "content": event.text or "",
        "intent": _full_name(intent.name, parse) or ("inform" if entities else None),
        # A similarity that stands for a confidence may lie outside these bounds.
        "confidence": intent.confidence and min(max(intent.confidence, 0.0), 1.0),
        "entities": entities,
    }
    for command in parse.commands or ():
        yield {"role": "user", "intent": command.command, "entities": command.flow or command.name}


def _full_name(intent: str | None, parse: _Parse) -> str | None:
    """A retrieval intent such as `faq` with its second half: `faq/opening_hours`."""
    selectors = parse.response_selector or {}
    match selectors.get(intent or "") or selectors.get("default"):
        case {"response": {"intent_response_key": str(key)}} if key.startswith(f"{intent}/"):
            return key
    return intent


def _tags(events: list[_Event]) -> dict[str, str | None]:
    known = [event.metadata for event in events if event.metadata]
    start = next((event.timestamp for event in events if event.timestamp), None)
    return {
        "model_id": next((data.model_id for data in known if data.model_id), None),
        "assistant_id": next((data.assistant_id for data in known if data.assistant_id), None),
        "input_channel": next((e.input_channel for e in events if e.input_channel), None),
        "date": datetime.fromtimestamp(start, UTC).date().isoformat() if start else None,
    }
