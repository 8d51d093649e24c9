"""Which method won each condition of a comparison, whether that is good, and what to run next."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dialgym.arrays import Floats
from dialgym.experiments.axes import Grid
from dialgym.experiments.reports.cells import Cell, best, by_condition, grouped, label
from dialgym.experiments.reports.commands import compare_command, train_command
from dialgym.experiments.reports.controls import MEANINGS, subject
from dialgym.experiments.reports.report import Report, listed
from dialgym.experiments.statistics import ALPHA, Estimate, holm, paired_p_value

_MOST_LINES = 4
_LEAST_SEEDS = 3
# Methods that this many seeds cannot tell apart are so close that either will do.
_ENOUGH_SEEDS = 30


class _Lead(NamedTuple):
    """How far one cell's score lies above another's, and whether chance is ruled out."""

    over: Cell
    gap: Estimate
    clear: bool


def add_verdict(report: Report, cells: list[Cell], controls: list[Cell]) -> None:
    """A method wins if it clearly beats every other, after Holm's correction for all such tests."""
    conditions = by_condition(cells)
    leaders = {name: best(methods) for name, methods in conditions.items()}
    subjects = {name: subject(methods) for name, methods in conditions.items()}
    rivals, checks = _leads(leaders, conditions), _leads(subjects, by_condition(controls))
    if len(leaders) == 1:
        ((name, leader),) = leaders.items()
        who = "it" if subjects[name] is leader else _name(subjects[name])
        lines = [_on_the_winner(leader, rivals[name]), _on_controls(who, checks[name])]
    else:
        who = "the best method" if subjects == leaders else "the best method that reads ratings"
        lines = [_on_winners(leaders, rivals), _on_all_controls(who, checks)]
        if len(leaders) <= _MOST_LINES:
            lines += [f"With {name}, {_on_rivals(leaders[name], rivals[name])}" for name in leaders]
    report.verdict("\n".join(lines))
    report.fields["winners"] = [
        leader.settings | {"clear": _all_clear(rivals[name])} for name, leader in leaders.items()
    ]


def add_suite_verdict(
    report: Report,
    means: list[Cell],
    tasks: int,
    baseline: str,
    pairs: dict[str, list[tuple[Cell, Cell]]],
) -> None:
    """Who wins on the mean of the tasks, and on how many each method beats a baseline.

    Args:
        pairs: By a method's name, its cell and the baseline's for each task.
    """
    lines = [] if means else ["No agent finished every task."]
    if means:
        leader = best(means)
        leads = _leads({"": leader}, {"": means})[""]
        over = f" These are means over {tasks} tasks." if tasks > 1 else ""
        lines.append(_on_the_winner(leader, leads) + over)
        report.fields["winners"] = [leader.settings | {"clear": _all_clear(leads)}]
    for name, own in pairs.items():
        p_values = holm([paired_p_value(*cell.beside(other, "score")) for cell, other in own])
        gaps = np.array([cell.lead(other, "score").mean for cell, other in own])
        wins, losses = _tasks(p_values[gaps > 0]), _tasks(p_values[gaps < 0])
        lines.append(f"Against {baseline}, {name} wins on {wins}, and loses on {losses}.")
    report.verdict("\n".join(lines))


def _tasks(p_values: Floats) -> str:
    """Such as `5 tasks (2 clearly)`."""
    if not (count := len(p_values)):
        return "no task"
    return f"{count} task{'s' * (count > 1)} ({int((p_values < ALPHA).sum()) or 'none'} clearly)"


def add_next_step(report: Report, cells: list[Cell], grid: Grid, options: list[object]) -> None:
    """More seeds while they might settle a doubt, and otherwise training the best method.

    Args:
        options: Those of `dialgym compare` that are no part of the grid.
    """
    contested = len(cells) > len(by_condition(cells))
    undecided = contested and not all(winner["clear"] for winner in report.fields["winners"])
    if report.fields["failed"]:
        words = "Some runs failed, as listed below. Mend the cause, then try those runs again:"
        report.next_step(words, *compare_command(grid), *options)
    elif grid.seeds < (_ENOUGH_SEEDS if undecided else _LEAST_SEEDS):
        more = replace(grid, seeds=min(max(3 * grid.seeds, 10), _ENOUGH_SEEDS))
        words = "Next, run more seeds, to tell real differences from chance:"
        report.next_step(words, *compare_command(more), *options)
    else:
        words = "Next, train a policy with the settings that scored best, and keep it:"
        report.next_step(words, *train_command(best(cells).results[0].run), "--out", "policy")


def _leads(leaders: dict[str, Cell], others: dict[str, list[Cell]]) -> dict[str, list[_Lead]]:
    """Each condition's leader against its other cells."""
    pairs = [
        (name, other, leader.beside(other, "score"))
        for name, leader in leaders.items()
        for other in others.get(name, [])
        if other is not leader
    ]
    leads: dict[str, list[_Lead]] = {name: [] for name in leaders}
    p_values = holm([paired_p_value(*scores) for _, _, scores in pairs])
    for (name, other, _), p in zip(pairs, p_values, strict=True):
        gap = leaders[name].lead(other, "score")
        leads[name].append(_Lead(other, gap, bool(p < ALPHA and gap.mean > 0)))
    return leads


def _all_clear(leads: list[_Lead]) -> bool:
    return bool(leads) and all(lead.clear for lead in leads)


def _name(cell: Cell) -> str:
    """Such as `lspi on bayesian (gamma=0.9)`."""
    own = dict(cell.method)
    name = " on ".join(own.pop(kind) for kind in ("agent", "reward") if kind in own)
    return f"{name} ({label(own)})" if label(own) else name


def _on_the_winner(leader: Cell, leads: list[_Lead]) -> str:
    words = _on_rivals(leader, leads)
    if leads and not _all_clear(leads):
        words = f"no clear winner: {words}"
    return words[0].upper() + words[1:]


def _on_rivals(leader: Cell, leads: list[_Lead]) -> str:
    scores = f"scores {leader.estimate('score').alone()}"
    if not math.isnan(success := leader.mean("success")):
        scores += f" and succeeds in {success:.0%} of dialogues"
    if not leads:
        return f"the method {_name(leader)} {scores}."
    unclear = [lead for lead in leads if not lead.clear]
    over, gap, _ = min(unclear or leads, key=lambda lead: lead.gap.mean)
    rival = f"{_name(over)} by {gap.alone()} in score"
    if not unclear:
        return f"the winner is {_name(leader)}, ahead of {rival}. It {scores}."
    chance = "which may be chance, among so many tests" if gap.low > 0 else "which may be chance"
    return f"{_name(leader)} leads {rival}, {chance}. It {scores}."


def _controls(leads: Iterable[_Lead], conjunction: str) -> str:
    names = dict.fromkeys(MEANINGS[lead.over.method["control"]] for lead in leads)
    return listed(list(names), conjunction)


def _on_controls(who: str, leads: list[_Lead]) -> str:
    beaten = _controls((lead for lead in leads if lead.clear), "and")
    unbeaten = _controls((lead for lead in leads if not lead.clear), "or")
    if not leads:
        return "No control was run, so nothing here tells whether that is good."
    if not unbeaten:
        return f"The result is good: {who} clearly beats {beaten}."
    if not beaten:
        return f"The result is not yet good: {who} does not clearly beat {unbeaten}."
    return f"The result is mixed: {who} clearly beats {beaten}, but not {unbeaten}."


def _among(count: int, total: int) -> str:
    return "every condition" if count == total else f"{count} of the {total} conditions"


def _on_winners(leaders: dict[str, Cell], rivals: dict[str, list[_Lead]]) -> str:
    wins = Counter(_name(cell) for name, cell in leaders.items() if _all_clear(rivals[name]))
    if wins:
        winners = [f"{name} in {_among(n, len(leaders))}" for name, n in wins.most_common()]
        return f"The winner is {listed(winners)}."
    top = best(leaders.values())
    words = f"The best score is that of {_name(top)}, with {label(top.condition)}."
    return f"No clear winner in any condition. {words}" if any(rivals.values()) else words


def _on_all_controls(who: str, checks: dict[str, list[_Lead]]) -> str:
    """One sentence for all conditions, which counts those in which each control is beaten."""
    leads = [lead for condition in checks.values() for lead in condition]
    by_control = grouped(leads, lambda lead: lead.over.method["control"]).values()
    if all(len({lead.clear for lead in group}) == 1 for group in by_control):
        return _on_controls(f"in each condition, {who}", leads)
    counts = [
        f"{_controls(group, 'and')} in {sum(lead.clear for lead in group)} of {len(group)}"
        for group in by_control
    ]
    return f"The result depends on the condition: {who} clearly beats {listed(counts)}."
