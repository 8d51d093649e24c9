"""A report's table, as terminal text, as flat rows for CSV and JSON, and as LaTeX."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from numbers import Integral
from typing import Any, TypeAlias

from dialgym.experiments.statistics import Estimate, decimals_for

Row: TypeAlias = Mapping[str, Any]

#: The format of a column of p-values.
P_VALUE = "p"

_PHONE_CHARACTERS, _LONG_CELLS, _QUOTE_WIDTH = 42, 20, 26
_UNBROKEN = re.compile(r"\[[^\]]*\]|\S+")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # At the start of a row, these would be read as an option of the line break before it.
    | {"[": "{[}", "*": "{*}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", '"': r"\texttt{\symbol{34}}", "\n": " ", "\r": " "}
    | {"–": "--", "−": "$-$", "±": r"$\pm$", "γ": r"$\gamma$"}
)


@dataclass
class Table:
    """Rows of text, numbers and estimates.

    Attributes:
        formats: Format specs by column, such as ".1%". With "±" before it, an estimate is shown
            with half its interval.
        controls: Rows that are shown beneath the others, and stored apart from them.
        headings: What is shown above a column, where that is not its key. One whose heading is
            None is stored, but not shown.
    """

    rows: list[Row]
    formats: Mapping[str, str] = field(default_factory=dict)
    controls: list[Row] = field(default_factory=list)
    headings: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, bool]:
        """Whether each column that is shown holds numbers alone."""
        rows = self.rows + self.controls
        names = dict.fromkeys(n for row in self.rows for n in row if self.headings.get(n, n))
        return {name: not any(isinstance(row.get(name), str) for row in rows) for name in names}

    @property
    def header(self) -> list[str]:
        return [self.headings.get(name) or name for name in self.columns]

    @property
    def cells(self) -> list[list[str]]:
        formats = {name: self.formats.get(name, "") for name in self.columns}
        return [
            [_shown(row.get(name), spec) for name, spec in formats.items()]
            for row in self.rows + self.controls
        ]

    @property
    def fits_a_phone(self) -> bool:
        """Whether its columns fit side by side, with every word and every interval unbroken."""
        width = 0
        for column in zip(self.header, *self.cells, strict=True):
            pieces = [piece for cell in column for piece in _UNBROKEN.findall(cell)]
            if sum(map(len, column)) > _LONG_CELLS * len(column):
                pieces.append(" " * _LONG_CELLS)  # Sentences need more room than their words.
            width += 1 + max(map(len, pieces), default=0)
        return width <= _PHONE_CHARACTERS

    def __str__(self) -> str:
        columns = self.columns
        lines = [line for row in (self.header, *self.cells) for line in _terminal_lines(row)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        template = "  ".join(
            f"{{:{'>' if numeric else '<'}{width}}}"
            for numeric, width in zip(columns.values(), widths, strict=True)
        )
        return "\n".join(template.format(*line).rstrip() for line in lines)

    def latex(self) -> str:
        r"""A `tabular` to `\input` into a paper that uses the package booktabs."""
        columns = self.columns

        def line(cells: list[str]) -> str:
            return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

        def with_minus_signs(cells: list[str]) -> list[str]:
            kinds = zip(cells, columns.values(), strict=True)
            return [cell.replace("-", "−") if numeric else cell for cell, numeric in kinds]

        body = [line(with_minus_signs(cells)) for cells in self.cells]
        if self.controls:
            body.insert(len(self.rows), r"\midrule")
        aligns = "".join("r" if numeric else "l" for numeric in columns.values())
        head = [rf"\begin{{tabular}}{{{aligns}}}", r"\toprule", line(self.header), r"\midrule"]
        foot = [r"\bottomrule", r"\end{tabular}", ""]
        return "\n".join([r"% Needs \usepackage{booktabs}.", *head, *body, *foot])


def _terminal_lines(cells: list[str]) -> Iterator[tuple[str, ...]]:
    """A row with its quotations wrapped, and with nothing that a terminal takes for a command."""
    plain = ("".join(c if c.isprintable() else " " for c in cell) for cell in cells)
    parts = (
        textwrap.wrap(cell, _QUOTE_WIDTH) if cell.startswith("“") else [cell] for cell in plain
    )
    return zip_longest(*parts, fillvalue="")


def _shown(cell: Any, spec: str = "") -> str:
    """A table's cell as a person reads it."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return format(cell, spec or ",")
    if spec == P_VALUE:
        return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    if spec.startswith("±"):
        # An interval may have been cut off on one side.
        reach = max(cell.high - cell.mean, cell.mean - cell.low)
        mean, half = (format(number, spec[1:]) for number in (cell.mean, reach))
        return mean if math.isnan(reach) else f"{mean.removesuffix('%')} ± {half}"
    if isinstance(cell, float):
        return format(cell, spec or decimals_for(cell))
    return format(cell, spec) if isinstance(cell, Estimate) else str(cell)


def flatten(row: Row) -> dict[str, Any]:
    """A row for CSV or JSON: the estimate `x` becomes `x`, `x_low` and `x_high`; NaN, None."""
    flat: dict[str, Any] = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {name: cell.mean, f"{name}_low": cell.low, f"{name}_high": cell.high}
        else:
            flat[name] = cell
    return {name: None if cell != cell else cell for name, cell in flat.items()}
