"""What the experiments share: running a table's cells on every seed, and showing the table."""

from collections.abc import Iterable, Mapping
from typing import Any

from dialgym.arrays import Array
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.cells import Key
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row, flatten
from dialgym.experiments.run.controls import found_order
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.statistics import paired
from dialgym.experiments.workers.batches import Probe
from dialgym.simulation.tastes import FIRST_TUNING_TASTE


def run_cells(
    runner: Runner, by_seed: Iterable[Mapping[Key, Run]], probe: Probe | None = None
) -> dict[Key, list[Result]]:
    """Every seed's result for each cell. They run seed by seed, so neighbours share a corpus."""
    cells = [cell for runs in by_seed for cell in runs.items()]
    results: dict[Key, list[Result]] = {}
    for (key, _), result in zip(cells, runner.run((run for _, run in cells), probe), strict=True):
        results.setdefault(key, []).append(result)
    return results


def best_order(runner: Runner, env: str, **env_settings: Any) -> list[str]:
    """The order of actions for `priority`. The search is slow, so one tuning seed serves all."""
    run = Run(env, "priority", "true", FIRST_TUNING_TASTE, env_settings=env_settings)
    earlier = [result for result in runner.results if result.run == run]
    order: list[str] = (earlier or runner.run([run], found_order))[0]["order"]
    return order


def winner(outcomes: Mapping[str, Array], unrated: Array, figure: str) -> tuple[str, str]:
    """The reward with the best mean outcome, and sentences on how clearly it wins.

    Args:
        outcomes, unrated: Seed by seed, for each reward and for the control.
        figure: A template for an outcome, such as "a score of {:.2f}".
    """
    top, second = sorted(outcomes, key=lambda name: -outcomes[name].mean())[:2]
    lead = "clearly" if paired(outcomes[top], outcomes[second]).low > 0 else "but not clearly"
    gain = "clearly" if paired(outcomes[top], unrated).low > 0 else "not clearly"
    return top, (
        f"{top} teaches the best policy, {lead} ahead of {second}. It has "
        f"{figure.format(outcomes[top].mean())}, which is {gain} better than training with no "
        f"ratings ({figure.format(unrated.mean())})."
    )


def add_table(
    report: Report,
    name: str,
    rows: list[Row],
    caption: str,
    formats: dict[str, str] | None = None,
    *,
    title: str,
    headings: dict[str, str] | None = None,
) -> None:
    """Add rows to the page, to NAME.csv and to `--json`."""
    report.fields[name] = [flatten(row) for row in rows]
    report.table(name, rows, caption, formats, title=title, headings=headings)
