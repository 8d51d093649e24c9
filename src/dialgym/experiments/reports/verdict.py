"""Which method won each condition of a comparison, and whether it beat the controls."""

from collections import Counter
from typing import Any, NamedTuple

from dialgym.experiments.reports.cells import Cell, best, by_condition, label
from dialgym.experiments.reports.controls import subject
from dialgym.experiments.reports.report import Report
from dialgym.experiments.statistics import ALPHA, Estimate, holm, paired, paired_p_value

_MOST_LINES = 8


class _Lead(NamedTuple):
    """How far one cell's score lies above another's, and whether chance is ruled out."""

    over: Cell
    gap: Estimate
    clear: bool


def add_verdict(report: Report, cells: list[Cell], controls: list[Cell]) -> None:
    conditions = by_condition(cells)
    leaders = {name: best(methods) for name, methods in conditions.items()}
    rivals = _leads(leaders, conditions)
    subjects = {name: subject(methods) for name, methods in conditions.items()}
    over_controls = _leads(subjects, by_condition(controls))
    winners: list[dict[str, Any]] = []
    lines = []
    for name, leader in leaders.items():
        winners.append(leader.settings | {"clear": _all_clear(rivals[name])})
        who = "It" if subjects[name] is leader else label(subjects[name].method)
        words = _on_rivals(leader, rivals[name]) + _on_controls(who, over_controls[name])
        lines.append(f"With {name}: {words}" if name else words)
    if len(lines) > _MOST_LINES:
        lines = [_tally(leaders, rivals, over_controls)]
    report.fields["winners"] = winners
    report.verdict("\n".join(lines))


def _leads(leaders: dict[str, Cell], others: dict[str, list[Cell]]) -> dict[str, list[_Lead]]:
    """Each condition's leader against its other cells, corrected for all these tests together."""
    pairs = [
        (name, other, leader.beside(other, "score"))
        for name, leader in leaders.items()
        for other in others.get(name, [])
        if other is not leader
    ]
    leads: dict[str, list[_Lead]] = {name: [] for name in leaders}
    p_values = holm([paired_p_value(*scores) for _, _, scores in pairs])
    for (name, other, scores), p in zip(pairs, p_values, strict=True):
        gap = paired(*scores)
        leads[name].append(_Lead(other, gap, bool(p < ALPHA and gap.mean > 0)))
    return leads


def _on_rivals(leader: Cell, leads: list[_Lead]) -> str:
    name, score = label(leader.method), leader.estimate("score")
    if not leads:
        return f"{name} scores {score}."
    unclear = [lead for lead in leads if not lead.clear]
    nearest = min(unclear or leads, key=lambda lead: lead.gap.mean)
    margin = f"{nearest.gap} ahead of {label(nearest.over.method)}"
    if not unclear:
        return f"The winner is {name}, {margin}."
    return f"No clear winner on these seeds. The best mean is that of {name}, {margin}."


def _on_controls(who: str, leads: list[_Lead]) -> str:
    if unbeaten := [lead.over.method["control"] for lead in leads if not lead.clear]:
        return f" {who} is not clearly better than the control {' or '.join(unbeaten)}."
    return f" {who} beats every control." if leads else ""


def _tally(
    leaders: dict[str, Cell], rivals: dict[str, list[_Lead]], controls: dict[str, list[_Lead]]
) -> str:
    """For more conditions than can have a line each."""
    wins = Counter(label(cell.method) for name, cell in leaders.items() if _all_clear(rivals[name]))
    found = [f"{name} wins {count}" for name, count in wins.most_common()]
    if undecided := len(leaders) - wins.total():
        found.append(f"{undecided} have no clear winner")
    words = f"Of {len(leaders)} conditions, {'; '.join(found)}."
    if any(controls.values()):
        words += f" Every control is clearly beaten in {sum(map(_all_clear, controls.values()))}."
    return words


def _all_clear(leads: list[_Lead]) -> bool:
    return bool(leads) and all(lead.clear for lead in leads)
