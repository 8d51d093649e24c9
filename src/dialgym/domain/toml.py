"""Domain files: TOML that a person can edit."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import tomli_w

from dialgym.domain.column import in_order
from dialgym.domain.domain import Domain, Slot
from dialgym.domain.measures import FEW, usual_bounds
from dialgym.domain.quantities import SCALES, TIME
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version, new_file
from dialgym.tables.cells import fold, name_key
from dialgym.tables.formats import as_text

#: Version 2 adds `scale` and `essential`. A domain without them is written as version 1.
VERSION = 2
MAX_BYTES, MAX_VENUES_BYTES = 20_000_000, 200_000_000
MAX_DOTS = 1000

_MOST_VENUES_INLINE, _MOST_VALUES_LISTED = 300, 100
_GUIDE = """\
# A dialgym domain. Each slot's table may have:
#   label = "price range"                   what the system calls the slot
#   prompt = "How much will you spend?"     its question
#   aliases = ["cost", "budget"]            callers' other names for the slot
#   values = ["cheap", "expensive"]         what callers may wish for (default: what venues have)
#   synonyms.cheap = ["inexpensive"]        other ways to say a value
#   scale = "number"                        or "time": a wish may be "at most 20" or "after 09:15"
#   essential = true                        every simulated caller has a wish for it
"""

_Value: TypeAlias = str | bool | int | float
_Values: TypeAlias = _Value | list[_Value]
_Venues: TypeAlias = dict[str, dict[str, _Values]]


class _SlotTable(msgspec.Struct, forbid_unknown_fields=True):
    label: str = ""
    prompt: str = ""
    aliases: _Values = []
    values: _Values = []
    synonyms: dict[str, _Values] = {}
    scale: str = ""
    essential: bool = False


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """`venues` maps each name to its slots, or names a JSON file that does."""

    informable: dict[str, Any]
    venues: dict[str, Any] | str
    requestable: dict[str, Any] = {}
    noun: str = "venue"
    templates: dict[str, str] = {}


def save_domain(domain: Domain, path: PathLike, overwrite: bool = False) -> None:
    """Write a domain file. Past 300 venues, they go into NAME.venues.json beside it."""
    with new_file(path, overwrite) as draft:
        if len(domain.venues) <= _MOST_VENUES_INLINE:
            draft.write_text(format_domain(domain), encoding="utf-8")
            return
        beside = Path(path).with_suffix(".venues.json")
        draft.write_text(_format_settings(domain, {"venues": beside.name}), encoding="utf-8")
        with new_file(beside, overwrite) as venues:
            venues.write_bytes(msgspec.json.encode(_venues_by_name(domain)))


def load_domain(path: PathLike) -> Domain:
    """Read a domain file."""
    return _parse(_read_text(Path(path), MAX_BYTES), str(path), Path(path).parent)


def format_domain(domain: Domain) -> str:
    """The domain as one TOML text, with all its venues."""
    venues = "".join(
        f"{_key(name)} = {{ {', '.join(_pair(*cell) for cell in cells.items())} }}\n"
        for name, cells in _venues_by_name(domain).items()
    )
    return f"{_format_settings(domain, {})}\n[venues]\n{venues}"


def parse_domain(text: str) -> Domain:
    """Read back what `format_domain` wrote."""
    return _parse(text, "the domain", Path())


def _format_settings(domain: Domain, extra: Mapping[str, str]) -> str:
    def table(slot: Slot) -> dict[str, object]:
        listed = len(slot.values) <= _MOST_VALUES_LISTED or slot.values != in_order(
            value for venue in domain.venues for value in venue.get(slot.name, ())
        )
        fields = {"label": slot.label, "prompt": slot.prompt, "aliases": slot.aliases}
        fields |= {"scale": slot.scale, "values": slot.values if listed or slot.scale else ()}
        every = {**fields, "essential": slot.essential, "synonyms": slot.synonyms}
        return {key: value for key, value in every.items() if value}

    sections = {
        "informable": {slot.name: table(slot) for slot in domain.informable},
        "requestable": {slot.name: table(slot) for slot in domain.requestable},
        "templates": domain.templates,
    }
    is_plain = not any(s.scale or s.essential for s in (*domain.informable, *domain.requestable))
    settings = {"version": 1 if is_plain else VERSION, "noun": domain.noun, **extra}
    return f"{_GUIDE}\n{tomli_w.dumps(settings | {k: v for k, v in sections.items() if v})}"


def _venues_by_name(domain: Domain) -> dict[str, dict[str, object]]:
    return {
        venue["name"][0]: {
            slot: values[0] if len(values) == 1 else values
            for slot, values in venue.items()
            if slot != "name"
        }
        for venue in domain.venues
    }


def _pair(key: str, value: object) -> str:
    """tomli-w cannot be asked for inline tables, which keep a venue to one line."""
    return tomli_w.dumps({key: value}, indent=0).replace("\n", " ").strip()


def _key(name: str) -> str:
    return _pair(name, 0).removesuffix(" = 0")


def _read_text(path: Path, limit: int) -> str:
    try:
        if path.stat().st_size > limit:
            raise DialgymError(f"{path}: over the limit of {limit:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DialgymError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise DialgymError(f"{path}: this is not UTF-8 text") from None


def _parse(text: str, source: str, folder: Path) -> Domain:
    # tomllib's memory grows with the square of a dotted key's length.
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > MAX_DOTS:
            raise DialgymError(f"{source}, line {number}: over the limit of {MAX_DOTS:,} dots")
    try:
        content = _lower_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise DialgymError(f"{source}: not valid TOML: {error}") from None
    except RecursionError:
        raise DialgymError(f"{source}: its values are nested too deeply") from None
    if (version := content.pop("version", VERSION)) not in (1, "1", str(VERSION)):
        check_version(source, "domain", version, VERSION)
    try:
        return _build(msgspec.convert(content, _Document), folder)
    except (DialgymError, msgspec.DecodeError, RecursionError) as error:
        raise DialgymError(f"{source}: {error}") from None


def _build(document: _Document, folder: Path) -> Domain:
    if isinstance(document.venues, str):
        beside = folder / document.venues
        if not beside.is_file():
            raise DialgymError(f"its venues are in {beside}, which is missing: move both together")
        rows = msgspec.json.decode(_read_text(beside, MAX_VENUES_BYTES), type=_Venues)
    else:
        rows = msgspec.convert(document.venues, _Venues)
    slots = {name_key(name): name for name in (*document.requestable, *document.informable)}
    columns = {column for cells in rows.values() for column in cells}
    named = {column: slots.get(name_key(column), column) for column in columns}
    venues = [
        {"name": (name,)} | {named[column]: _texts(cell) for column, cell in cells.items()}
        for name, cells in rows.items()
    ]
    informable = [_slot(name, table, venues) for name, table in document.informable.items()]
    requestable = [_slot(name, table, []) for name, table in document.requestable.items()]
    return Domain(
        document.noun, tuple(informable), tuple(requestable), tuple(venues), document.templates
    )


def _slot(name: str, content: Any, venues: list[dict[str, tuple[str, ...]]]) -> Slot:
    """The slot; its values in `venues` are changed to the slot's own spelling of them."""
    try:
        table = msgspec.convert(_lower_keys(content), _SlotTable)
    except msgspec.ValidationError as error:
        raise DialgymError(f"slot {name!r}: {error}") from None
    used = in_order(value for venue in venues for value in venue.get(name, ()))
    values = _texts(table.values) or tuple({fold(value): value for value in used}.values())
    if not table.values and table.scale in SCALES and (table.scale == TIME or len(values) > FEW):
        values = usual_bounds(name, table.scale, used)
    spellings = {fold(value): value for value in values}

    def respelt(value: str) -> str:
        return spellings.get(fold(value), value)

    if any(respelt(value) != value for value in used):
        for venue in venues:
            venue.update({name: tuple(map(respelt, venue[name]))} if name in venue else {})
    synonyms = {respelt(value): _texts(others) for value, others in table.synonyms.items()}
    wording = table.label, table.prompt, _texts(table.aliases), synonyms
    return Slot(name, values, *wording, table.scale, table.essential)


def _lower_keys(table: Any) -> Any:
    return {key.lower(): v for key, v in table.items()} if isinstance(table, dict) else table


def _texts(cell: _Values) -> tuple[str, ...]:
    if isinstance(cell, list):
        return tuple(text for value in cell for text in _texts(value))
    if isinstance(cell, str):
        return (cell,) if cell else ()
    return (as_text(cell),)
