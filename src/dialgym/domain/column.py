"""One column of a table of venues: what kind of thing it holds, and each venue's values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from dialgym.domain.measures import FEW, Measure, has_direction, measure, usual_bounds
from dialgym.domain.quantities import NUMBER, TIME, amount_of
from dialgym.domain.spelling import is_dont_care
from dialgym.errors import DialgymError
from dialgym.tables.cells import fold, is_unknown, name_key, read_number, tidy

MAX_CELLS = 5_000_000
LONGEST_VALUE = 40

_CONTACT = re.compile(r"addr|phone|^tel$|postcode|postal|^zip|email|website|^url$")
_BOOKKEEPING = re.compile(r"(.*[\s_.-])?(id|key|index|uuid)|unnamed: \d+|#|no\.?|")
_LIST = re.compile(r"\[\s*+([\"'].*[\"']|[-+\d.,\s]*+)\s*+\]")
_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|\'([^\']*)\'|([-+\d.]+)')
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+|\D*\d{1,3}(,\d{3})+(\.\d+)?\D*")
_NUMBER_AS_CODE = re.compile(r"[+0]\d+|\d{15,}|\d+[eE]\d+")
_CODE = re.compile(r"[A-Z]{2,5}|[Aa]ny")


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """Each value once: numbers by size, then words by alphabet."""

    def rank(value: str) -> tuple[bool, float, str]:
        number = read_number(value)
        return number is None, number or 0.0, fold(value)

    return tuple(sorted(dict.fromkeys(values), key=rank))


@dataclass(eq=False)
class Column:
    """A column's cells. `is_nested` marks a JSON object, and each of its parts."""

    name: str
    cells: Sequence[str]
    decimal_comma: bool
    is_nested: bool

    @cached_property
    def known(self) -> Counter[str]:
        """How often each cell occurs that has a value."""
        counts = Counter(self.cells)
        known = Counter({cell: times for cell, times in counts.items() if not is_unknown(cell)})
        if "NA" in counts and known and all(map(_CODE.fullmatch, known)):
            known["NA"] = counts["NA"]  # Among EU and APAC, it is North America.
        return known

    @property
    def is_content(self) -> bool:
        return 2 * self.known.total() >= len(self.cells) and not _BOOKKEEPING.fullmatch(self.name)

    @property
    def is_contact(self) -> bool:
        return bool(_CONTACT.search(name_key(self.name)))

    @property
    def mean_length(self) -> float:
        return sum(len(cell) * times for cell, times in self.known.items()) / self.known.total()

    @property
    def is_searchable(self) -> bool:
        """Whether callers would search by it: it has few values, or is a time or, say, a price."""
        if self.is_contact or self.is_nested or self.mean_length > LONGEST_VALUE:
            return False
        if self._is_category:
            return True
        if len(self.known) < 2:
            return False
        if has_direction(self.name):
            return bool(self.measure)
        # A look at its commonest cells spares the work of reading a column of ids.
        first = measure(
            self.name, Counter(dict(self.known.most_common(100))), _listed, self.decimal_comma
        )
        return bool(first and first.scale == TIME and self.scale == TIME)

    @cached_property
    def _is_category(self) -> bool:
        filled = self.known.total()
        numeric = all(read_number(cell, True) is not None for cell in self.known)
        most = max(min(filled // 3, 100 if numeric else 1000), min(filled - 1, 8), 3)
        # The first test spares the work of reading a column of all-different cells.
        return len(self.known) <= 20 * most and 2 <= len(in_order(chain(*self._spelt))) <= most

    @cached_property
    def measure(self) -> Measure | None:
        """Its cells as times or numbers, if they are such."""
        found = measure(self.name, self.known, _listed, self.decimal_comma)
        if not found or found.scale == TIME:
            return found
        is_switch = self.known.keys() <= {"0", "1"}
        return None if is_switch or any(map(_NUMBER_AS_CODE.fullmatch, self.known)) else found

    @cached_property
    def _bounded(self) -> Measure | None:
        """The measure, if callers put bounds on it rather than name one of a few values."""
        if not self.measure or self.measure.scale == TIME:
            return self.measure
        is_few = len(self.known) <= FEW or not has_direction(self.name)
        return None if is_few and self._is_category and self._reads_as_spelt else self.measure

    @cached_property
    def _reads_as_spelt(self) -> bool:
        """Whether its numbers need no tidying, as "1,200" does, or "1 TB" beside "512 GB"."""
        tidied = self.measure.cells if self.measure else {}
        return all(
            [amount_of(NUMBER, v) for v in tidied[cell]] == [amount_of(NUMBER, v) for v in spelt]
            for cell, spelt in set(zip(self.cells, self._spelt, strict=True))
            if cell in tidied
        )

    @cached_property
    def scale(self) -> str:
        if self._bounded or not self.measure:
            return self._bounded.scale if self._bounded else ""
        # A venue with several numbers, or with a word, leaves them mere names.
        return NUMBER if all(len(self.measure.cells.get(c, ())) == 1 for c in self.known) else ""

    def answers(self) -> list[tuple[str, ...]]:
        """Each venue's values, as they are written."""
        read = {cell: tuple(_items(cell)) for cell in self.known}
        return [read.get(cell, ()) for cell in self.cells]

    @cached_property
    def values(self) -> tuple[str, ...]:
        """What simulated callers wish for."""
        held = dict.fromkeys(chain.from_iterable(self.categories))
        if not self._bounded:
            return in_order(held)
        if self.scale == TIME or len(held) > FEW:
            return usual_bounds(self.name, self.scale, held)
        return tuple(sorted(held, key=lambda value: amount_of(NUMBER, value) or 0))

    @cached_property
    def categories(self) -> list[tuple[str, ...]]:
        """Each venue's values, to search by."""
        if self._bounded:
            return [self._bounded.cells.get(cell, ()) for cell in self.cells]
        return self._spelt

    @cached_property
    def _spelt(self) -> list[tuple[str, ...]]:
        """Each venue's values, in each value's commonest spelling."""
        parts = {cell: self._split(cell) for cell in self.known}
        uses = Counter[str]()
        for cell, times in self.known.items():
            uses.update(dict.fromkeys(parts[cell], times))
        spellings: dict[str, str] = {}
        for value in sorted(uses, key=lambda v: (-uses[v], len(v), not v.islower(), v)):
            if not is_dont_care(value):
                spellings.setdefault(_value_key(value), value)
        # A venue whose value is "any" suits every wish.
        every = in_order(spellings.values())
        if len(every) * sum(uses[value] for value in uses if is_dont_care(value)) > MAX_CELLS:
            raise DialgymError(f"{self.name!r} has over {MAX_CELLS:,} values, with 'any' as all")
        read = {
            cell: every
            if any(map(is_dont_care, values))
            else tuple(dict.fromkeys(spellings[_value_key(value)] for value in values))
            for cell, values in parts.items()
        }
        return [read.get(cell, ()) for cell in self.cells]

    def changes(self) -> list[str]:
        """The cells whose values are not simply what is written, for a message."""
        return [
            f"{cell!r} as {' + '.join(values[:9]) or 'unknown'}"
            for cell, values in dict(zip(self.cells, self.categories, strict=True)).items()
            if cell and not _LIST.fullmatch(cell) and list(map(fold, values)) != [fold(cell)]
        ]

    @cached_property
    def _list_marks(self) -> str:
        """Those of `,` and `/` that separate values in this column, as `;` and `|` always do.

        They do if a part occurs alone too, or first in one cell and later in another: so in
        "thai, vegan" beside "thai", but not in "Ely, UK" beside "York, UK".
        """
        texts = [fold(cell) for cell in self.known if self._may_list(cell)]
        marks = ""
        for mark in ",/":
            lists = [[part.strip() for part in re.split(f"[{mark};|]", text)] for text in texts]
            marked = [parts for parts, text in zip(lists, texts, strict=True) if mark in text]
            alone = {parts[0] for parts in lists if len(parts) == 1}
            first = {parts[0] for parts in marked}
            later = {part for parts in marked for part in parts[1:]}
            if alone & (first | later) or first & later:
                marks += mark
        return marks

    @staticmethod
    def _may_list(cell: str) -> bool:
        return not (_LIST.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell))

    def _split(self, cell: str) -> list[str]:
        parts = _items(cell)
        if self._may_list(cell):
            parts = re.split(f"[;|{self._list_marks}]", parts[0])
        return [self._plain(part) for part in map(tidy, parts) if part]

    def _plain(self, value: str) -> str:
        """4.0 and 4 are one value; 007 and +44 are codes."""
        number = read_number(value, self.decimal_comma)
        if number is None or _NUMBER_AS_CODE.fullmatch(value):
            return value
        return str(number).removesuffix(".0")


def _value_key(value: str) -> str:
    return fold(value).rstrip(".") or value


def _listed(cell: str) -> list[str]:
    """The parts of a cell that lists several amounts."""
    return [part.strip() for item in _items(cell) for part in re.split("[;|]|, ", item)]


def _items(cell: str) -> list[str]:
    """A list, as JSON or Python writes it, gives its items; any other cell gives itself."""
    if not _LIST.fullmatch(cell):
        return [tidy(cell)]
    items = ("".join(groups).replace('\\"', '"') for groups in _ITEM.findall(cell))
    return [tidy(item) for item in items if not is_unknown(item)]
