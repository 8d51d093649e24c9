"""`dialgym domain`: turn a table of venues into a domain file."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_out, add_table, names
from dialgym.domain import Domain, Slot, domain_from_table, save_domain
from dialgym.errors import DialgymError, a_few
from dialgym.files import check_free_file

_SHOWN = 6


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, xlsx, JSON or SQLite")
    for option, what in (("--informable", "search by"), ("--requestable", "ask for")):
        help = f"the columns that callers {what} (default: inferred)"
        parser.add_argument(option, type=names, metavar="A,B", help=help)
    parser.add_argument("--name-column", metavar="NAME", help="the column that names each venue")
    parser.add_argument("--noun", metavar="WORD", help="what one venue is called, such as hotel")
    add_table(parser)
    add_out(parser, "FILE", "the .toml file to write")


def run(args: argparse.Namespace) -> Outcome:
    if args.out.suffix.lower() != ".toml":
        raise DialgymError(f"{args.out}: the name of a domain file must end in .toml")
    check_free_file(args.out, args.overwrite)
    domain = domain_from_table(
        args.table,
        args.informable,
        args.requestable,
        name_column=args.name_column,
        noun=args.noun,
        sheet=args.sheet,
        encoding=args.encoding,
    )
    save_domain(domain, args.out, args.overwrite)
    fields = {
        "venues": len(domain.venues),
        "slots": len(domain.informable),
        "informable": {slot.name: slot.values for slot in domain.informable},
        "requestable": [slot.name for slot in domain.requestable],
    }
    lines = [
        f"Wrote {len(domain.venues):,} venues to {args.out}",
        "Callers search by:",
        *(_describe(slot, domain) for slot in domain.informable),
        "Callers ask for:" if domain.requestable else "Callers ask for nothing.",
        *(_describe(slot, domain) for slot in domain.requestable),
    ]
    return Outcome(fields, "\n".join(lines))


def _describe(slot: Slot, domain: Domain) -> str:
    traits = ", ".join(filter(None, (slot.scale, "essential" * slot.essential)))
    line = f"  {slot.name}" + (f" ({traits})" if traits else "")
    line += f": {a_few(slot.values, _SHOWN)}" if slot.values else ""
    unknown = sum(slot.name not in venue for venue in domain.venues)
    return f"{line} (unknown for {unknown:,})" if unknown else line
