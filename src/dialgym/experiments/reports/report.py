"""A report, written once and given as terminal text, or as a page with its CSVs and plots."""

import math
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from dialgym.experiments.reports.plots import Drawing, png
from dialgym.experiments.statistics import Estimate, decimals_for
from dialgym.files import write_csv

if TYPE_CHECKING:
    from jinja2 import Environment

Row: TypeAlias = Mapping[str, Any]

PAGE = "report.html"


def show(cell: Any, spec: str = "") -> str:
    """A table's cell as a person reads it."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return format(cell, spec or ",")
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


@dataclass
class Table:
    """Rows of text, numbers and estimates. `formats` has format specs by column, such as ".1%"."""

    rows: list[Row]
    formats: Mapping[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, bool]:
        """Whether each column holds numbers alone."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return {n: not any(isinstance(row.get(n), str) for row in self.rows) for n in names}

    @property
    def cells(self) -> list[list[str]]:
        names = list(self.columns)
        return [[show(row.get(n), self.formats.get(n, "")) for n in names] for row in self.rows]

    def __str__(self) -> str:
        columns = self.columns
        lines = [list(columns), *self.cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligns = [str.rjust if numeric else str.ljust for numeric in columns.values()]
        layout = list(zip(aligns, widths, strict=True))
        return "\n".join(
            "  ".join(
                a(cell, width) for cell, (a, width) in zip(line, layout, strict=True)
            ).rstrip()
            for line in lines
        )


@dataclass
class _Part:
    kind: Literal["heading", "text", "table", "figure", "data"]
    content: Any
    name: str = ""
    caption: str = ""
    printed: bool = True


@dataclass
class Report:
    """An experiment's findings, in reading order. Parts with `printed=False` are on the page only.

    Attributes:
        fields: What `--json` prints.
    """

    title: str
    fields: dict[str, Any] = field(default_factory=dict)
    parts: list[_Part] = field(default_factory=list, repr=False)

    def heading(self, words: str, printed: bool = True) -> None:
        self.parts.append(_Part("heading", words, printed=printed))

    def text(self, words: str, printed: bool = True) -> None:
        self.parts.append(_Part("text", words, printed=printed))

    def table(
        self,
        name: str,
        rows: Iterable[Row],
        caption: str = "",
        formats: Mapping[str, str] | None = None,
        printed: bool = True,
    ) -> None:
        """Add a table, which is also written as NAME.csv unless the name is empty."""
        self.parts.append(_Part("table", Table(list(rows), formats or {}), name, caption, printed))

    def data(self, name: str, rows: Iterable[Row]) -> None:
        """Add rows that are too many to read, and are only written as NAME.csv."""
        self.parts.append(_Part("data", Table(list(rows)), name, printed=False))

    def figure(
        self, name: str, draw: Drawing, caption: str, size: tuple[float, float] = (7.5, 3.6)
    ) -> None:
        """Add a figure. It is drawn only if the report is written, and is also NAME.png."""
        self.parts.append(_Part("figure", (draw, size), name, caption, printed=False))

    def __str__(self) -> str:
        blocks = []
        for part in self.parts:
            if part.printed and part.kind == "table":
                blocks.append(f"{textwrap.fill(part.caption, 100)}\n{part.content}".lstrip("\n"))
            elif part.printed:
                lines = part.content.splitlines()
                blocks.append("\n".join(textwrap.fill(line, 100) for line in lines))
        return "\n\n".join(blocks)

    def write(self, folder: Path) -> None:
        """Write the page, tables and figures into a folder, such as one from `new_folder`."""
        images = {part.name: png(*part.content) for part in self.parts if part.kind == "figure"}
        for name, image in images.items():
            (folder / f"{name}.png").write_bytes(image)
        for part in self.parts:
            if part.name and isinstance(part.content, Table):
                write_csv(folder / f"{part.name}.csv", map(flatten, part.content.rows))
        page = render("report.html", title=self.title, parts=self.parts, images=images)
        (folder / PAGE).write_text(page, encoding="utf-8")


def render(template: str, **context: Any) -> str:
    """Fill in one of the templates beside this module. All text is escaped."""
    return _templates().get_template(template).render(context)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("dialgym.experiments.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(show=show, base64=lambda image: b64encode(image).decode())
    return templates
