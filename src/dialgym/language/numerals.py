"""Finding the times and numbers in a text: "9.15 pm", "half past nine", "£1,200", "two hours"."""

import re
from collections.abc import Iterable, Mapping

from dialgym.domain.notation import CURRENCIES, UNITS, kind_of, read_time
from dialgym.domain.quantities import TIME
from dialgym.language.english import data
from dialgym.language.gauges import Gauge
from dialgym.language.mentions import Mention, Numeral

_WORDS = {
    **{word: number for number, word in enumerate(data("words")["numbers"].split())},
    **data("words")["larger_numbers"],
}
_PARTS_OF_AN_HOUR = {"half": 30, "quarter": 15}


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"


def _words_for(least: int, most: int) -> str:
    return _any_of(word for word, number in _WORDS.items() if least <= number <= most)


_TWO_DIGITS = rf"(?:{_words_for(20, 90)}(?:[- ]{_words_for(1, 9)})?|{_words_for(10, 19)})"
_SMALL = rf"(?:{_TWO_DIGITS}|{_words_for(0, 9)})"
_LARGE = rf"(?:(?:a|\d+|{_SMALL}) {_words_for(100, 1000)}(?: (?:and )?(?=\w))?){{1,2}}{_SMALL}?"
_DIGITS = r"\d{1,3}(?:,\d{3}){1,3}(?:\.\d\d?)?|\d{1,12}(?:[.:h]\d{1,6}|,\d\d?(?= ?(?:€|kg|eur)))?"
_BEFORE_THE_HOUR = (
    rf"(?:(?:a )?(?P<past>half|quarter|{_SMALL}|\d\d?) past |(?P<half>half) (?!an? )"
    r"|(?:a )?(?P<to>quarter|twenty) to )?"
)
_AFTER_THE_HOUR = rf"(?:[- ](?P<minute>{_TWO_DIGITS}|oh? {_words_for(1, 9)}|(?<= )[0-5][05]))?"


class Numerals:
    """Finds what could be an amount of one of these gauges."""

    def __init__(self, gauges: Mapping[str, Gauge]) -> None:
        has_time = any(gauge.scale == TIME for gauge in gauges.values())
        units = {*UNITS, *(gauge.unit.removesuffix("s") for gauge in gauges.values())} - {"", "in"}
        self._pattern = re.compile(
            r"(?<![\w:])(?:(?P<named>(?:12 )?(?:noon|midday|midnight))|"
            + _BEFORE_THE_HOUR * has_time
            + rf"(?:(?P<sign>[{CURRENCIES}]) ?)?"
            + rf"(?P<number>{_LARGE}|{_SMALL}|{_DIGITS}|(?:half )?an(?= hour))(?P<thousands>k)?"
            + _AFTER_THE_HOUR * has_time
            + r"(?:[- ]?(?:(?P<clock>[ap]\.?m|o['’ ]?clock)|"
            + rf"(?P<unit>{_any_of(units)}s?|(?<=\d)in)(?P<more> and a half)?))?)"
            + r"(?:(?!\w)|(?=ish))",
            re.IGNORECASE,
        )

    def mark(self, text: str, mentions: list[Mention]) -> None:
        """Make one mention of each amount, unless its words are part of something else."""
        starts = {mention.start: place for place, mention in enumerate(mentions)}
        ends = {mention.end: place + 1 for place, mention in enumerate(mentions)}
        for found in reversed([*self._pattern.finditer(text)]):
            start, end = found.start(), found.start() + len(found[0].rstrip())
            if start not in starts or end not in ends:
                continue
            covered = mentions[starts[start] : ends[end]]
            if not any(mention.kind in ("value", "venue") for mention in covered):
                key = covered[0].key if len(covered) == 1 else found[0]
                covered = [Mention("number", (), key, start, end)]
                mentions[starts[start] : ends[end]] = covered
            if len(covered) == 1:
                covered[0].is_hyphenated = text[:start].rstrip().endswith(("-", "–"))
                covered[0].numeral = _numeral(
                    {k: v.lower() for k, v in found.groupdict("").items()}
                )


def _numeral(parts: dict[str, str]) -> Numeral:
    if parts["named"]:
        return Numeral(None, "", read_time(parts["named"]), is_settled=True)
    digits, unit = parts["number"], parts["sign"] or parts["unit"]
    shift = _count(parts.get("past") or parts.get("half", "")) - _count(parts.get("to", ""))
    shift += _count(parts.get("minute", ""))
    number = None if re.search(r"\d[:h]", digits) else _count(digits)
    if number is not None:
        number = number * (1000 if parts["thousands"] else 1) + 0.5 * bool(parts["more"])
        digits = digits if digits[-1].isdigit() and not parts["thousands"] else f"{number:g}"
    if unit and not (number is None and kind_of(unit)[0] == "duration"):
        return Numeral(number, unit, None)
    clock = read_time(digits + parts["clock"].replace("’", "").replace(" ", ""), expected=True)
    clock = read_time(digits) if clock is None else clock  # "17:00 pm"
    is_padded = bool(re.match(r"0\d", digits))
    is_settled = is_padded or parts["clock"].endswith("m") or (clock or 0) >= 13 * 60
    is_time = shift or parts["clock"] or is_padded
    minutes = None if clock is None else clock + int(shift)
    return Numeral(None if is_time else number, "", minutes, is_settled)


def _count(words: str) -> float:
    """The number in "1,200", "1,5" or "two hundred and fifty"; 0 for no words."""
    if re.fullmatch(r"[\d.,]+", words):
        return float(re.sub(r",(?=\d{3})", "", words).replace(",", "."))
    if words.endswith("an"):
        return 0.5 if words.startswith("half") else 1
    total = group = 0
    for word in re.split("[- ]", words):
        number = int(word) if word.isdecimal() else (_WORDS | _PARTS_OF_AN_HOUR).get(word, 0)
        if word in _WORDS and number >= 100:
            total, group = total + (group or 1) * number, 0
        else:
            group += number
    return total + group
