"""Corpora in ConvLab-3's unified format (Zhu et al., 2023)."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Literal

import msgspec

from dialgym.corpus.building import build_from_lines
from dialgym.corpus.chats.pairing import Message, pair_up
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.documents import Record, checked, read_records, records_in, with_progress
from dialgym.corpus.schema import Line
from dialgym.domain import Act, format_acts
from dialgym.domain.spelling import own_name
from dialgym.errors import DialgymError
from dialgym.files import PathLike
from dialgym.tables.formats import reading, whole_text

_DIALOGUES = "dialogues.json"
_NO_DOMAIN = {"general", "booking", ""}


class _Act(msgspec.Struct, gc=False):
    intent: str
    domain: str = ""
    slot: str = ""
    value: str | float = ""


class _Utterance(msgspec.Struct, gc=False):
    speaker: Literal["user", "system"]
    utterance: str = ""
    dialogue_acts: dict[str, list[_Act]] = {}


class _Goal(msgspec.Struct, gc=False):
    inform: dict[str, dict[str, str | float]] = {}
    request: dict[str, dict[str, str]] = {}


class _Dialogue(msgspec.Struct, gc=False):
    dialogue_id: str
    turns: list[_Utterance]
    dataset: str = ""
    data_split: str = ""
    domains: list[str] = []
    goal: _Goal | None = None
    finished: bool | None = None

    @property
    def topics(self) -> set[str]:
        return set(self.domains) - _NO_DOMAIN


def read_convlab(path: PathLike, split: str | None = None, domain: str | None = None) -> Corpus:
    """Read a dataset's zip archive, or its `dialogues.json`.

    Where there are several domains, a slot's name begins with its domain: `hotel area`. Where a
    dialogue says whether it `finished`, that is its success and its rating. The tags are
    `dataset`, `split` and `domains`.

    Args:
        split: Such as "train". By default, every dialogue.
        domain: Read only the dialogues that keep to this domain, such as "restaurant".
    """

    def chosen(records: Iterator[Record]) -> Iterator[tuple[str, _Dialogue]]:
        for place, record in records:
            dialogue = checked(place, record, _Dialogue, "a dialogue in ConvLab's unified format")
            if split in (None, dialogue.data_split) and (not domain or dialogue.topics == {domain}):
                yield place, dialogue

    topics: set[str] = set()
    for _, dialogue in () if domain else chosen(_records(Path(path))):
        topics |= dialogue.topics
        if len(topics) > 1:
            break
    dialogues = chosen(with_progress(_records(Path(path))))
    columns = build_from_lines((at, _line(found, len(topics) > 1)) for at, found in dialogues)
    if not len(columns):
        wanted = "".join(f" of {name!r}" for name in (split, domain) if name)
        raise DialgymError(f"{path}: there are no dialogues{wanted} here")
    return Corpus(**vars(columns))


def _records(path: Path) -> Iterator[Record]:
    if path.is_dir():
        path = next(iter([*path.rglob(_DIALOGUES), *path.glob("data.zip")]), path / _DIALOGUES)
    if path.suffix.lower() != ".zip":
        yield from read_records(path)
        return
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if PurePath(name).name == _DIALOGUES]
            if not names:
                raise DialgymError(f"{path}: the archive has no {_DIALOGUES}")
            with io.TextIOWrapper(archive.open(names[0]), "utf-8") as stream:
                yield from records_in(stream, f"{path}, {names[0]}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise DialgymError(f"{path}: this is not a zip archive, or it is damaged") from None


def _line(dialogue: _Dialogue, qualified: bool) -> Line:
    def act(intent: str, domain: str, slot: str, value: object) -> Act:
        name = f"{domain} {slot}" if qualified and slot and domain else slot
        return Act(intent, whole_text(name), whole_text(value))

    messages = []
    for said in dialogue.turns:
        by_user = said.speaker == "user"
        acts = [
            act(_kind(one, by_user), one.domain, one.slot, one.value)
            for group in said.dialogue_acts.values()
            for one in group
        ]
        messages.append(Message(by_user, whole_text(said.utterance), format_acts(acts)))
    goal = dialogue.goal or _Goal()
    # A goal that changed lists its values in order, as in "3|2".
    wishes = [
        act(intent, domain, slot, whole_text(value).rpartition("|")[2])
        for intent, domains in (("inform", goal.inform), ("request", goal.request))
        for domain, slots in domains.items()
        for slot, value in slots.items()
    ]
    tags = {"dataset": dialogue.dataset, "split": dialogue.data_split}
    tags["domains"] = ", ".join(sorted(dialogue.topics))
    return Line(
        id=whole_text(dialogue.dialogue_id),
        tags={name: whole_text(value) for name, value in tags.items()},
        rating=None if dialogue.finished is None else float(dialogue.finished),
        success=dialogue.finished,
        goal=format_acts(wishes),
        turns=pair_up(messages),
    )


def _kind(act: _Act, by_user: bool) -> str:
    if (act.intent, act.slot, by_user) == ("inform", "name", False):
        return "offer"
    # Here `welcome` is "you're welcome", and no greeting.
    return own_name(act.intent) if act.intent == "welcome" else whole_text(act.intent)
