"""Ratings as people write them, turned into numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from dialgym.corpus.strays import check_on_scale
from dialgym.errors import DialgymError
from dialgym.tables.cells import fold, is_unknown, read_number
from dialgym.tables.reading import InputTable

_LONGEST = 100
_YES_NO = "yes or no"
_NUMBERS = "numbers"
_PERCENT = "percent"
_OUT = "out of "
_VERDICTS = {
    **dict.fromkeys(["yes", "y", "true", "t", "success", "successful", "pass", "passed"], 1),
    **dict.fromkeys(["no", "n", "false", "f", "failure", "unsuccessful", "fail", "failed"], 0),
    **{"thumbs up": 1, "👍": 1, "✓": 1, "✔": 1, "thumbs down": 0, "👎": 0, "✗": 0, "✘": 0},
    **{"up": 1, "like": 1, "upvote": 1, "down": 0, "dislike": 0, "downvote": 0},
}
_QUALITIES = {
    **dict.fromkeys(["terrible", "awful", "very poor", "very bad"], 1),
    **dict.fromkeys(["poor", "bad", "below average"], 2),
    **dict.fromkeys(["fair", "average", "ok", "okay", "acceptable"], 3),
    **dict.fromkeys(["good", "above average"], 4),
    **dict.fromkeys(["very good", "great"], 5),
    **dict.fromkeys(["excellent", "outstanding"], 6),
}
# Likert words lie from -5 to 5: a degree, times the sign of a pole.
_POLES = {
    **dict.fromkeys(["agree", "satisfied", "happy", "likely", "helpful", "positive"], 1),
    **dict.fromkeys(["disagree", "dissatisfied", "unsatisfied", "unhappy", "unlikely"], -1),
    **dict.fromkeys(["unhelpful", "negative"], -1),
}
_DEGREES = {
    **dict.fromkeys(["slightly", "mildly"], 1),
    **dict.fromkeys(["somewhat", "fairly", "tend to"], 2),
    **dict.fromkeys(["", "moderately"], 3),
    **dict.fromkeys(["strongly", "very"], 4),
    **dict.fromkeys(["extremely", "completely", "totally"], 5),
}
_NEUTRAL = re.compile(r"neutral|undecided|neither( \w+ n?or \w+)?")
_OUT_OF = re.compile(r"(\S+?) ?(?:/|out of|of) ?(\d+)")
_LABELLED = re.compile(r"(\S+?)(?: ?stars?| ?[-–=:(.] ?[^\W\d]\D*)|[^\W\d]\D*\((\d+)\)")
_STARS = re.compile(r"([★⭐]+)☆*")


class _Reading(NamedTuple):
    scale: str
    value: float


def is_rating(table: InputTable, row: int, cell: str) -> bool:
    """Whether a cell has a value. One such as `#REF!`, which may have lost it, is reported."""
    if cell and is_unknown(cell):
        table.asides[f"took {cell[:20]!r} for no rating"].append(row)
        return False
    return bool(cell)


def read_ratings(
    cells: Sequence[str], place: Callable[[int], str], decimal_comma: bool
) -> dict[str, float]:
    """The number that each different rating stands for. `place` says where the nth cell is.

    All are read together, since they must share a scale, along which words are numbered from 1.
    """

    def refusal(cell: str, cause: str) -> DialgymError:
        return DialgymError(f"{place(cells.index(cell))}: {cause}")

    readings = {}
    for cell in dict.fromkeys(cells):
        reading = _read(fold(cell).replace("\ufe0f", "").rstrip(".!"), decimal_comma)
        if reading is None:
            raise refusal(
                cell,
                f"cannot read {cell[:60]!r} as a rating: write a number such as 4 or "
                "3.5, yes or no, or a word such as 'agree' or 'good'; or leave the cell empty",
            )
        readings[cell] = reading
    # "Neutral" is the middle of a scale from poor to good as well.
    if any(scale == "quality" for scale, _ in readings.values()):
        middle = _Reading("quality", _QUALITIES["fair"])
        readings = {c: middle if r == ("Likert", 0) else r for c, r in readings.items()}
    example = next((cell for cell, (scale, _) in readings.items() if scale != _NUMBERS), None)
    if example is None:
        numbers = {cell: value for cell, (_, value) in readings.items()}
        advice = "correct it or empty its cell; if it is meant, give its scale, as in 44/100"
        check_on_scale([numbers[cell] for cell in cells], place, advice)
        return numbers
    scale = readings[example].scale
    for cell, reading in readings.items():
        if not _fits(reading, scale):
            of = "its own scale" if reading.scale == scale else f"the scale of {example[:60]!r}"
            raise refusal(cell, f"the rating {cell[:60]!r} is not on {of}")
    steps = _steps(scale, {value for _, value in readings.values()})
    return {cell: steps.index(v) + 1 if steps else v for cell, (_, v) in readings.items()}


def words_among(numbers: Mapping[str, float]) -> dict[str, float]:
    """Those of `read_ratings`' results that were words, from the worst to the best."""
    in_order = sorted(numbers, key=numbers.__getitem__)
    return {fold(cell): numbers[cell] for cell in in_order if cell[0].isalpha()}


def read_verdict(cell: str) -> bool | None:
    """Yes or no, also as 1 or 0; None for anything else."""
    reading = _read(fold(cell).rstrip(".!"), False)
    return bool(reading.value) if reading and _fits(reading, _YES_NO) else None


def _read(text: str, decimal_comma: bool) -> _Reading | None:
    if len(text) > _LONGEST:
        return None
    number, scale = text, _NUMBERS
    if found := _OUT_OF.fullmatch(text):
        number, scale = found[1], _OUT + found[2]
    elif found := _LABELLED.fullmatch(text):
        number = found[1] or found[2]
    elif found := _STARS.fullmatch(text):
        number = str(len(found[1]))
    elif text.endswith("%"):
        number, scale = text[:-1], _PERCENT
    value = read_number(number, decimal_comma)
    return _read_words(re.sub(r"[\s_-]+", " ", text)) if value is None else _Reading(scale, value)


def _read_words(words: str) -> _Reading | None:
    if words in _VERDICTS:
        return _Reading(_YES_NO, _VERDICTS[words])
    if words in _QUALITIES:
        return _Reading("quality", _QUALITIES[words])
    if _NEUTRAL.fullmatch(words):
        return _Reading("Likert", 0)
    before, _, last = words.rpartition(" ")
    first, _, after = words.partition(" ")
    for degree, pole in ((before, last), (after, first)):
        if degree in _DEGREES and pole in _POLES:
            return _Reading("Likert", _DEGREES[degree] * _POLES[pole])
    return None


def _fits(reading: _Reading, scale: str) -> bool:
    if scale.startswith(_OUT) and reading.scale in (scale, _NUMBERS):
        return 0 <= reading.value <= float(scale.removeprefix(_OUT))
    if scale == _YES_NO and reading.scale == _NUMBERS:
        return reading.value in (0, 1)
    if scale == _PERCENT == reading.scale:
        return 0 <= reading.value <= 100
    return reading.scale == scale


def _steps(scale: str, used: set[float]) -> list[float]:
    """The steps of the usual scale that has all those used; none for numbers."""
    if scale == "Likert":
        degrees = {abs(value) for value in used} - {0}
        # Each side has a moderate and a strong step, even if nobody chose them.
        for usual, other in (("", "somewhat"), ("very", "extremely")):
            if _DEGREES[other] not in degrees:
                degrees.add(_DEGREES[usual])
        middle = [0] if 0 in used or len(degrees) == 2 else []
        return sorted([*degrees, *middle, *(-degree for degree in degrees)])
    if scale == "quality" and used >= {5, 6}:
        return [1, 2, 3, 4, 5, 6] if 1 in used else [2, 3, 4, 5, 6]
    if scale == "quality":
        return [1, 2, 3, 4, 6 if 6 in used else 5]
    return []
