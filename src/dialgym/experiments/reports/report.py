"""A report, written once and given as terminal text, or as a page with its CSVs and plots."""

import shlex
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dialgym.experiments.reports.plots import DESK, PHONE, Drawing, images
from dialgym.experiments.reports.tables import Row, Table, flatten
from dialgym.files import write_csv

PAGE = "report.html"


class Exchange(NamedTuple):
    """One turn of a transcript: what each side said, and a note such as the turn's reward."""

    system: str
    user: str
    note: str = ""


class Transcript(NamedTuple):
    """A dialogue, laid out as a conversation.

    Attributes:
        marked: The turn to draw the eye to. Those far from it are folded away.
    """

    turns: list[Exchange]
    marked: int | None = None


@dataclass
class _Part:
    kind: Literal["verdict", "heading", "text", "table", "figure", "transcript", "data"]
    content: Any
    name: str = ""
    title: str = ""
    caption: str = ""
    printed: bool = False
    folded: bool = False


@dataclass
class Report:
    """An experiment's findings, in reading order. Parts with `printed=False` are on the page only.

    Every table and figure has a title that names it, and a caption that says how to read it.

    Attributes:
        fields: What `--json` prints.
    """

    title: str
    fields: dict[str, Any] = field(default_factory=dict)
    parts: list[_Part] = field(default_factory=list, repr=False)

    def verdict(self, words: str) -> None:
        """Open the report with its conclusion, whatever has been added already."""
        self.fields["verdict"] = words
        self.parts.insert(0, _Part("verdict", words, printed=True))

    def next_step(self, words: str, *command: object) -> None:
        """Follow the verdict with what to do next, and the arguments of dialgym that do it."""
        line = shlex.join(["dialgym", *map(str, command)])
        self.fields.setdefault("next", line)
        self.parts[0].content += f"\n{words}\n    {line}"

    def heading(self, words: str, printed: bool = True) -> None:
        self.parts.append(_Part("heading", words, printed=printed))

    def text(self, words: str, printed: bool = True) -> None:
        self.parts.append(_Part("text", words, printed=printed))

    def table(
        self,
        name: str,
        rows: Iterable[Row],
        caption: str,
        formats: Mapping[str, str] | None = None,
        printed: bool = True,
        controls: Iterable[Row] = (),
        *,
        title: str,
        headings: Mapping[str, str | None] | None = None,
        folded: bool = False,
    ) -> None:
        """Add a table. Unless its name is empty it is also NAME.csv, and NAME-controls.csv.

        Args:
            headings: The words that a reader sees, for columns whose keys are not plain words.
                None keeps a column for the CSV file alone.
            folded: Show only its title until it is opened, and do not print it.
        """
        table = Table(list(rows), formats or {}, list(controls), headings or {})
        printed = printed and not folded
        self.parts.append(_Part("table", table, name, title, caption, printed, folded))

    def data(self, name: str, rows: Iterable[Row]) -> None:
        """Add rows that are too many to read, and are only written as NAME.csv."""
        self.parts.append(_Part("data", Table(list(rows)), name))

    def figure(self, name: str, draw: Drawing, caption: str, *, title: str) -> None:
        """Add a figure. It is drawn only if the report is written, and is also NAME.png."""
        self.parts.append(_Part("figure", draw, name, title, caption))

    def transcript(
        self, transcript: Transcript, caption: str, *, title: str, folded: bool = False
    ) -> None:
        self.parts.append(_Part("transcript", transcript, "", title, caption, folded=folded))

    def __str__(self) -> str:
        blocks = []
        for part in self.parts:
            if part.printed and part.kind == "table":
                blocks.append(f"{part.title}\n{_wrapped(part.caption)}\n{part.content}")
            elif part.printed:
                blocks.append("\n".join(map(_wrapped, part.content.splitlines())))
        return "\n\n".join(blocks)

    def write(self, folder: Path, for_papers: bool = False) -> None:
        """Write the page, tables and figures into a folder, such as one from `new_folder`.

        Args:
            for_papers: Also write each figure as SVG and PDF, and each table as LaTeX.
        """
        kinds, pictures = ("png", "svg", "pdf") if for_papers else ("png",), {}
        for part in self.parts:
            if part.kind == "figure":
                wide = images(part.content, DESK, dict.fromkeys(["svg", *kinds]))
                narrow = images(part.content, PHONE, ["svg"])
                pictures[part.name] = [b64encode(drawn["svg"]).decode() for drawn in (wide, narrow)]
                for kind in kinds:
                    (folder / f"{part.name}.{kind}").write_bytes(wide[kind])
            elif part.name:
                table = part.content
                write_csv(folder / f"{part.name}.csv", map(flatten, table.rows))
                if table.controls:
                    write_csv(folder / f"{part.name}-controls.csv", map(flatten, table.controls))
                if for_papers and part.kind == "table":
                    (folder / f"{part.name}.tex").write_text(table.latex(), encoding="utf-8")
        page = _page(title=self.title, parts=self.parts, pictures=pictures)
        (folder / PAGE).write_text(page, encoding="utf-8", errors="replace")


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def _wrapped(line: str) -> str:
    """An indented line is a command or an item, and stays whole."""
    return line if line.startswith(" ") else textwrap.fill(line, 100, break_on_hyphens=False)


def _page(**context: Any) -> str:
    """The template, filled in. All text is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("dialgym.experiments.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(context)
