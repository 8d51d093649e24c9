"""The Dialog State Tracking Challenge 2 corpus (Henderson, Thomson and Williams, 2014)."""

from dataclasses import replace
from pathlib import Path, PurePath

import msgspec
from tqdm import tqdm

from dialgym.corpus.archives import files_in
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.records import Dialogue, Turn, Vote
from dialgym.domain import Act, Hypothesis
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike
from dialgym.tables.formats import as_text

_AGREEMENT = (
    "strongly disagree",
    "disagree",
    "slightly disagree",
    "slightly agree",
    "agree",
    "strongly agree",
)


class _Object(msgspec.Struct, rename="kebab", gc=False):
    """Names only the fields that are read; the decoder skips the rest, nine tenths of a file."""


class _Act(_Object):
    act: str
    slots: list[tuple[str, str | int | None]]


class _Output(_Object):
    dialog_acts: list[_Act]
    transcript: str = ""


class _Recognised(_Object):
    asr_hyp: str
    score: float


class _Understood(_Object):
    slu_hyp: list[_Act]
    score: float


class _Live(_Object):
    asr_hyps: list[_Recognised]
    slu_hyps: list[_Understood]


class _Input(_Object):
    live: _Live


class _LoggedTurn(_Object):
    output: _Output
    input: _Input


class _System(_Object):
    dialog_manager: str | int | None = None
    acoustic_condition: str | int | None = None


class _Log(_Object):
    session_id: str
    caller_id: str
    turns: list[_LoggedTurn]
    session_date: str = ""
    system_specific: _System = msgspec.field(default_factory=_System)


class _Semantics(_Object):
    json: list[_Act]


class _LabelledTurn(_Object):
    transcription: str
    semantics: _Semantics


class _Goal(_Object):
    constraints: list[tuple[str, str]] = []
    request_slots: list[str] = []


class _Feedback(_Object):
    success: bool | None = None
    questionnaire: list[tuple[str, str | None]] = []


class _Task(_Object):
    goal: _Goal
    feedback: _Feedback


class _Label(_Object):
    turns: list[_LabelledTurn]
    task_information: _Task


def read_dstc2(path: PathLike, split: str | None = None) -> Corpus:
    """Read DSTC2 from a tar archive, an unpacked folder, or a folder of archives.

    The rating is the caller's agreement with "The system understood me well", from 1 to 6, and
    success is the caller's own verdict. Dialogues come in order of id. Their tags are `manager`,
    `recogniser`, `system` (the two together), `split` and `date`.

    Args:
        split: "train", "dev" or "test". By default, every call that is there.
    """
    logs: dict[str, _Log] = {}
    labels: dict[str, _Label] = {}
    splits: dict[str, set[str]] = {}
    files = files_in(Path(path), _matters)
    for file in tqdm(files, "Reading DSTC2", unit=" files", disable=None, leave=False):
        call = file.name.parent.name
        if file.name.name == "log.json":
            logs[call] = file.decode(_Log)
            # The test split is an archive of its own, so it needs no list.
            if file.archive and file.archive.name.startswith("dstc2_test."):
                splits.setdefault("test", set()).add(call)
        elif file.name.name == "label.json":
            labels[call] = file.decode(_Label)
        else:
            calls = {PurePath(line).name for line in file.content.decode(errors="replace").split()}
            splits[file.name.stem.removeprefix("dstc2_")] = calls
    if not logs:
        raise DialgymError(f"{path}: no DSTC2 calls here (folders with a log.json)")
    chosen = set(logs) if split is None else _calls_of(split, splits, set(logs), path)
    # A list of calls says more than the name of an archive, so the test split comes first.
    in_order = sorted(splits, key=lambda name: name != "test")
    split_of = {call: name for name in in_order for call in splits[name]}
    dialogues = (
        replace(_dialogue(logs[c], labels.get(c)), tags=_tags(logs[c], split_of.get(c, "")))
        for c in sorted(chosen)
    )
    try:
        return Corpus.from_dialogues(dialogues)
    except DialgymError as error:
        raise DialgymError(f"{path}: {error}") from None


def _calls_of(split: str, splits: dict[str, set[str]], found: set[str], path: PathLike) -> set[str]:
    if not splits:
        raise DialgymError(f"{path}: no .flist file says which calls are in the split {split!r}")
    name = split.lower().removeprefix("dstc2_")
    check_choice("split", name, sorted(splits))
    if missing := splits[name] - found:
        raise DialgymError(
            f"{path}: {len(missing):,} {name} calls are missing, such as {min(missing)}"
        )
    return splits[name]


def _matters(name: str) -> bool:
    return name in ("log.json", "label.json") or (name.endswith(".flist") and name[0] != ".")


def _tags(log: _Log, split: str) -> dict[str, str]:
    manager = as_text(log.system_specific.dialog_manager)
    recogniser = as_text(log.system_specific.acoustic_condition)
    return {
        "manager": manager,
        "recogniser": recogniser,
        "system": f"manager {manager}, recogniser {recogniser}" if manager and recogniser else "",
        "split": split,
        "date": log.session_date,
    }


def _dialogue(log: _Log, label: _Label | None) -> Dialogue:
    if label is None:
        return Dialogue(log.session_id, [_turn(turn, None) for turn in log.turns], log.caller_id)
    if len(label.turns) != len(log.turns):
        raise DialgymError(f"the log and labels of {log.session_id} differ in their turns")
    goal, feedback = label.task_information.goal, label.task_information.feedback
    answers = [answer.lower() for _, answer in feedback.questionnaire[:1] if answer]
    for answer in answers:
        check_choice("rating", answer, _AGREEMENT)
    return Dialogue(
        log.session_id,
        list(map(_turn, log.turns, label.turns)),
        log.caller_id,
        [Vote(_AGREEMENT.index(answer) + 1, log.caller_id) for answer in answers],
        feedback.success,
        (
            *(Act("inform", slot, value) for slot, value in goal.constraints),
            *(Act("request", slot) for slot in goal.request_slots),
        ),
    )


def _turn(logged: _LoggedTurn, labelled: _LabelledTurn | None) -> Turn:
    live = logged.input.live
    return Turn(
        _acts(logged.output.dialog_acts),
        tuple(Hypothesis(_acts(h.slu_hyp), min(max(h.score, 0.0), 1.0)) for h in live.slu_hyps),
        None if labelled is None else _acts(labelled.semantics.json),
        logged.output.transcript,
        live.asr_hyps[0].asr_hyp if live.asr_hyps else "",
        "" if labelled is None else labelled.transcription,
        tuple((words.asr_hyp, words.score) for words in live.asr_hyps),
    )


def _acts(acts: list[_Act]) -> tuple[Act, ...]:
    """One act for each slot, still in DSTC2's spelling, which building a corpus makes standard."""
    return tuple(
        Act(act.act, slot, as_text(value))
        for act in acts
        for slot, value in act.slots or [("", "")]
    )
