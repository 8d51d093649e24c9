"""Public corpora that people have rated, each from its authors' files or a tar archive of them."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Literal

import msgspec

from dialgym.corpus.archives import File, files_in
from dialgym.corpus.building import Placed, build_from_lines
from dialgym.corpus.chats.pairing import Message, pair_up
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.schema import Line, VoteLine
from dialgym.domain.spelling import named_acts
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike

USS_NAMES = ("SGD", "MWOZ", "ReDial")

_USS_LINE = re.compile(r"(USER|SYSTEM)\t(.*)\t[^\t]*\t([\d,]*)\s*")


def read_uss(path: PathLike, name: str) -> Corpus:
    """Read "SGD", "MWOZ" or "ReDial" from User Satisfaction Simulation (Sun et al., 2021).

    Three or more people rated each dialogue and each user's turn, from 1 to 5. The acts are left
    out, since they are annotators' true acts, which no deployed system has.
    """
    check_choice("part of USS", name, USS_NAMES)
    return _corpus(_uss_lines(_files(path, rf"{name}\.txt", f"{name}.txt")[0]))


def read_convai2(path: PathLike) -> Corpus:
    """Read the chats between volunteers and bots of the ConvAI2 competition (2018).

    The rating is the volunteer's own, from 1 to 5. A turn's rating is their thumb for the bot's
    message: 1 for up and 0 for down. The tags are `bot` and `date`.
    """
    files = _files(path, r"data_(intermediate|volunteers)\.json", "data_volunteers.json")
    return _corpus(line for file in files for line in _convai2_lines(file))


def read_betold(path: PathLike) -> Corpus:
    """Read BETOLD (Terragni et al., 2022): a booking bot's intents and the names of entities.

    A call is a success, with the rating 1, unless the caller hung up late or asked for a person.
    """
    files = _files(path, r"BETOLD_\w+\.json", "BETOLD_valid.json")
    return _corpus(line for file in files for line in _betold_lines(file))


def _files(path: PathLike, pattern: str, example: str) -> list[File]:
    found = {file.name.name: file for file in files_in(Path(path), re.compile(pattern).fullmatch)}
    if not found:
        raise DialgymError(f"{path}: there is no {example} here")
    return [found[name] for name in sorted(found)]


def _corpus(lines: Iterator[Placed]) -> Corpus:
    return Corpus(**vars(build_from_lines(lines)))


def _uss_lines(file: File) -> Iterator[Placed]:
    messages: list[Message] = []
    count = 0
    for number, row in enumerate(file.content.decode(errors="replace").split("\n"), 1):
        if not row.strip():
            continue
        place = f"{file}, line {number}"
        if not (cells := _USS_LINE.fullmatch(row)):
            raise DialgymError(f"{place}: expected a speaker, text, an act and ratings, with tabs")
        speaker, text, ratings = cells[1], cells[2], [int(r) for r in cells[3].split(",") if r]
        if text == "OVERALL":
            count += 1
            name, votes = f"{file.name.stem}-{count}", list(map(VoteLine, ratings))
            yield place, Line(id=name, votes=votes, turns=pair_up(messages))
            messages = []
        else:
            rating = fmean(ratings) if ratings else None
            messages.append(Message(speaker == "USER", text, rating=rating))


class _ChatMessage(msgspec.Struct):
    sender_class: Literal["Human", "Bot"]
    text: str
    evaluation_score: float | None = None


class _Participant(msgspec.Struct):
    user_id: str


class _Chat(msgspec.Struct):
    dialog: list[_ChatMessage]
    start_time: str
    eval_score: float | None
    participant1_id: _Participant
    participant2_id: _Participant


def _convai2_lines(file: File) -> Iterator[Placed]:
    for number, chat in enumerate(file.decode(list[_Chat]), 1):
        messages = [
            Message(said.sender_class == "Human", said.text, rating=said.evaluation_score)
            for said in chat.dialog
        ]
        line = Line(
            id=f"{file.name.stem.removeprefix('data_')}-{number}",
            caller=chat.participant1_id.user_id,
            tags={"bot": chat.participant2_id.user_id, "date": chat.start_time[:10]},
            rating=chat.eval_score,
            turns=pair_up(messages),
        )
        yield f"{file}, dialogue {number}", line


class _Entity(msgspec.Struct):
    entity: str


class _Annotation(msgspec.Struct):
    caller_name: Literal["nlu", "nlg"]
    intent: str
    entities: list[_Entity]


class _Call(msgspec.Struct):
    utterances_annotations: list[_Annotation]
    outcome: Literal["luhf", "not_luhf"] = msgspec.field(name="LUHF")


def _betold_lines(file: File) -> Iterator[Placed]:
    for number, call in enumerate(file.decode(list[_Call]), 1):
        messages = [
            Message(
                said.caller_name == "nlu",
                acts=named_acts(said.intent, [(named.entity, "") for named in said.entities]),
            )
            for said in call.utterances_annotations
        ]
        name, success = f"{file.name.stem}-{number}", call.outcome == "not_luhf"
        line = Line(id=name, rating=float(success), success=success, turns=pair_up(messages))
        yield f"{file}, dialogue {number}", line
