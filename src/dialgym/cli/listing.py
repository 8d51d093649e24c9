"""`dialgym list`: show the installed environments, agents and rewards."""

import argparse

from dialgym.cli.options import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.catalogue import catalogue

    report = catalogue()
    return Outcome(report.fields, str(report))
