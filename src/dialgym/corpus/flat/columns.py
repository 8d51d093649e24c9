"""The columns of a flat log: which is which, and whether they hold acts, intents or text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias

from dialgym.corpus.chats.contents import intent_acts
from dialgym.corpus.ids import CALLER_COLUMNS, ID_COLUMNS
from dialgym.corpus.ratings import RATING_COLUMNS
from dialgym.domain import Act, Vocabulary
from dialgym.domain.spelling import standard_act
from dialgym.errors import DialgymError, a_few
from dialgym.tables.cells import is_unknown, name_key
from dialgym.tables.reading import InputTable, Names

Content: TypeAlias = Literal["acts", "intents", "text", "nothing"]


def _either(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(f"{first} {second}" for first in firsts.split() for second in seconds.split())


_TEXT = "text utterance message"

#: The names by which each column is found.
COLUMNS: dict[str, Names] = {
    "id": sorted(ID_COLUMNS, key="id".__eq__),  # Beside `session`, `id` numbers the rows.
    "system": (
        *_either("system sys bot agent", "acts act action da"),
        "system",
        "bot",
        "assistant",
    ),
    "user": (*_either("understood heard user usr", "acts act da"), "understood", "heard", "user"),
    "turn": ("turn", *_either("turn", "index number no id idx"), "step"),
    "confidence": ("confidence", "conf", *_either("user nlu slu intent", "confidence conf")),
    "said": ("said", *_either("true", "acts act"), "true user acts"),
    "system_text": _either("system bot assistant", f"{_TEXT} response reply"),
    "user_text": _either("user customer", f"{_TEXT} input query"),
    "transcript": ("transcript", "transcription"),
    "caller": CALLER_COLUMNS,
    "rating": tuple(name for name in RATING_COLUMNS if name != "score"),  # Perhaps a confidence.
    "turn_rating": _either("turn message", "rating score feedback"),
    "success": ("success",),
    "goal": ("goal",),
    "speaker": ("speaker", "role", "sender", "from", "author", "who"),
    "text": (*_TEXT.split(), "content", "body"),
    "intent": ("intent", "user intent", "intent name", "acts", "act", "dialogue act"),
    "action": ("action", "bot intent", "action name"),
    "time": ("timestamp", "created at", "sent at", "datetime", "time", "date"),
}
# Names that count only where nothing better is there: beside `system`, a `prompt` is no user's.
_LAST_RESORTS = {
    "system": ("response", "answer", "reply", "completion", "output", "agent"),
    "user": ("prompt", "question", "query", "input", "human", "customer"),
    "rating": ("csat", "user rating"),
}
_BY_TURN = ("system", "user", "said", "system_text", "user_text", "transcript")
_TEXTS = ("system_text", "user_text")
_BY_SPEAKER = ("speaker", "text")
_SIDES = {"system": ("system", "system_text", "action"), "user": ("user", "user_text", "intent")}

_BRACKETS = re.compile(r'(\S+ )?\S*[\w"]\(|[\w-]+ \((.*=.*|[a-z_ ]*)\)$')
_NAME = re.compile(r"/?[A-Za-z][\w.:/+-]*(?<![.:]) ?(\{.*\})?", re.DOTALL)
_JOINTS = re.compile(r"\w[_./]\w|\{|^/")
_NAMES_ACTS = re.compile(r"(acts?|actions?|intents?|^da|understood|heard|nlu)$")
_STANDARD = set(Vocabulary().kinds)


def find_columns(
    table: InputTable, names: Mapping[str, Names], given: Mapping[str, str]
) -> dict[str, int]:
    """Where each kind of column is. If `speaker` is among them, each row is a message."""
    found = {kind: table.require([name], f"--column {kind}=NAME") for kind, name in given.items()}
    taken = set(found.values())
    for kind in COLUMNS:
        if kind not in found and (at := table.find(names[kind])) is not None and at not in taken:
            found[kind] = at
    for kind, others in _LAST_RESORTS.items():
        at = None if found.keys() & {kind, f"{kind}_text"} else table.find(others)
        if at is not None and at not in taken:
            found[f"{kind}_text" if kind in _SIDES else kind] = at
    by_turn = found.keys() >= _SIDES.keys() and "text" not in found
    unused: Names
    if "speaker" in found and found.keys() & {"text", "intent", "action"} and not by_turn:
        if "user" in found:
            found.setdefault("caller", found["user"])
        unused, missing = _BY_TURN, []
    else:
        unused = _BY_SPEAKER
        missing = [side for side, kinds in _SIDES.items() if not found.keys() & kinds]
        if missing and ("speaker" in found or (len(missing) == 2 and "text" in found)):
            missing = [kind for kind in _BY_SPEAKER if kind not in found]
        elif len(missing) == 1 and (given.keys() & _TEXTS or len(found) == len(table.columns)):
            missing = []  # Only one side was logged.
    for kind in ([] if "id" in found else ["id"]) + missing:
        table.require([kind], f"--column {kind}=NAME")
    found = {kind: found[kind] for kind in COLUMNS if kind in found and kind not in unused}
    _check_one_rating(table, names["rating"])
    guesses = [
        f"{table.columns[at]!r} for {kind}"
        for kind, at in found.items()
        if kind not in (*given, "time") and name_key(table.columns[at]) != name_key(kind)
    ]
    if guesses:
        table.asides[f"took {', '.join(guesses)}"] = []
    return found


def _check_one_rating(table: InputTable, names: Names) -> None:
    ratings = [name for name in names if table.find([name]) is not None]
    if len(ratings) > 1 and "rating" not in ratings:
        raise DialgymError(
            f"{table.path}: {a_few(map(repr, ratings))} could each be the rating; name the right "
            "one with --column rating=NAME"
        )


def user_comes_first(found: Mapping[str, int]) -> bool:
    """Whether both sides have columns, and the user's stand to the left."""
    system, user = ([found[kind] for kind in kinds if kind in found] for kinds in _SIDES.values())
    return bool(system and user) and min(user) < min(system)


def contents_of(
    table: InputTable, found: Mapping[str, int], cells: Mapping[str, Counter[str]]
) -> dict[str, Content]:
    """What each of these columns holds, from how often it has each cell.

    Single words could be anything. They are text unless their column's name, the form of some of
    them, or the other side's column says otherwise.
    """
    looks = {kind: _look(counts) for kind, counts in cells.items()}
    contents: dict[str, Content] = {}
    for kind, look in looks.items():
        name = table.columns[found[kind]]
        others = {looks[side] for side in _SIDES if side != kind and side in looks}
        if look in ("acts", "empty") or ("acts" in others and _are_bare_acts(cells[kind])):
            contents[kind] = "acts"
        elif kind not in _SIDES or _NAMES_ACTS.search(name_key(name)):
            contents[kind] = "intents"
        elif look == "intents" or (look == "words" and others & {"intents", "words"}):
            contents[kind] = "intents"
            table.asides[f"read {name!r} as intents"] = []
        elif look == "words" and "acts" in others:
            raise DialgymError(
                f"{table.path}: the column {name!r} has no acts such as inform(food=thai); name "
                f"the right one with --column {kind}=NAME or, if this is text, {kind}_text=NAME"
            )
        else:
            contents[kind] = "text"
    # A side's words and its acts each come from one column.
    for side, (_, text, named) in _SIDES.items():
        if looks.get(side, "empty") != "empty":
            spare, rival = (side, text) if contents[side] == "text" else (named, named)
            if rival in found:
                table.asides[f"left out {table.columns[found[spare]]!r}; see --column"] = []
                contents[spare] = "nothing"
    return contents


def _look(counts: Counter[str]) -> str:
    filled = Counter({cell: count for cell, count in counts.items() if not is_unknown(cell)})
    if not filled:
        return "empty"
    names = Counter({cell: count for cell, count in filled.items() if _NAME.fullmatch(cell)})
    acts = sum(n for cell, n in filled.items() if cell not in names and _BRACKETS.match(cell))
    others = filled.total() - names.total() - acts
    if acts > others:
        return "acts"
    if names.total() < 0.9 * filled.total():
        return "text"
    return "intents" if any(map(_JOINTS.search, names)) else "words"


def _are_bare_acts(cells: Counter[str]) -> bool:
    """Beside a column of acts, `thanks` is short for `thanks()`."""
    words = [cell for cell in cells if not is_unknown(cell)]
    acts = [standard_act(Act(word)) for word in words]
    plain = all(re.fullmatch(r"[\w.|;,& -]+", word) for word in words)
    mostly = sum(" " not in word for word in words) >= 0.9 * len(words)
    return plain and mostly and any(act is None or act.kind in _STANDARD for act in acts)


def acts_reader(content: Content) -> Callable[[str], str]:
    """What turns a cell into the notation of acts."""
    return {"acts": _as_acts, "intents": _as_intent}.get(content, lambda _: "")


def _as_acts(cell: str) -> str:
    return "" if is_unknown(cell) else cell


def _as_intent(cell: str) -> str:
    """An intent, perhaps with its entities as Rasa writes them: /inform{"cuisine": "thai"}."""
    name, brace, rest = cell.removeprefix("/").partition("{")
    if is_unknown(cell) and name_key(cell) != "unknown":
        return ""
    try:
        return intent_acts(name, json.loads(brace + rest) if brace else None)
    except (ValueError, RecursionError):
        raise DialgymError(f"cannot read the entities of {cell[:60]!r} as JSON") from None
