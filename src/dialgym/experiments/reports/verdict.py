"""Which method won each condition of a comparison, and whether it beat the controls."""

from collections import Counter
from typing import NamedTuple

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
    """A method wins if it clearly beats every other, after Holm's correction for all such tests."""
    conditions = by_condition(cells)
    leaders = {name: best(methods) for name, methods in conditions.items()}
    subjects = {name: subject(methods) for name, methods in conditions.items()}
    rivals, checks = _leads(leaders, conditions), _leads(subjects, by_condition(controls))
    lines = []
    for name, leader in leaders.items():
        who = "It" if subjects[name] is leader else _name(subjects[name])
        words = _on_rivals(leader, rivals[name]) + _on_controls(who, checks[name])
        lines.append(f"{name}: {words}" if name else words)
    if len(lines) > _MOST_LINES:
        lines = []
    if len(leaders) > 1:
        lines.insert(0, _tally(leaders, rivals, checks))
    report.verdict("\n".join(lines))
    report.fields["winners"] = [
        leader.settings | {"clear": _all_clear(rivals[name])} for name, leader in leaders.items()
    ]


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
    for (name, other, scores), p in zip(pairs, p_values, strict=True):
        gap = paired(*scores)
        leads[name].append(_Lead(other, gap, bool(p < ALPHA and gap.mean > 0)))
    return leads


def _all_clear(leads: list[_Lead]) -> bool:
    return bool(leads) and all(lead.clear for lead in leads)


def _name(cell: Cell) -> str:
    """Such as `lspi on bayesian (gamma=0.9)`."""
    own = dict(cell.method)
    name = f"{own.pop('agent')} on {own.pop('reward')}"
    return f"{name} ({label(own)})" if label(own) else name


def _on_rivals(leader: Cell, leads: list[_Lead]) -> str:
    if not leads:
        return f"{_name(leader)} scores {leader.estimate('score')}."
    unclear = [lead for lead in leads if not lead.clear]
    over, gap, _ = min(unclear or leads, key=lambda lead: lead.gap.mean)
    if not unclear:
        return f"The winner is {_name(leader)}, ahead of {_name(over)} by {gap}."
    chance = "which may be chance, among so many tests" if gap.low > 0 else "which may be chance"
    return f"No clear winner. {_name(leader)} leads {_name(over)} by {gap}, {chance}."


def _on_controls(who: str, leads: list[_Lead]) -> str:
    unbeaten = [lead.over.method["control"] for lead in leads if not lead.clear]
    if not unbeaten:
        return f" {who} beats every control." if leads else ""
    if len(unbeaten) == len(leads) > 1:
        return f" {who} clearly beats no control."
    return f" {who} does not clearly beat the control {' or '.join(unbeaten)}."


def _tally(
    leaders: dict[str, Cell], rivals: dict[str, list[_Lead]], checks: dict[str, list[_Lead]]
) -> str:
    wins = Counter(_name(cell) for name, cell in leaders.items() if _all_clear(rivals[name]))
    found = [f"{name} wins in {count}" for name, count in wins.most_common()]
    if not any(rivals.values()):
        top = best(leaders.values())
        found.append(f"{_name(top)} scores most with {label(top.condition)}")
    elif undecided := len(leaders) - wins.total():
        found.append(f"there is no clear winner in {undecided}")
    if any(checks.values()):
        found.append(f"every control is beaten in {sum(map(_all_clear, checks.values()))}")
    return f"Of the {len(leaders)} conditions, {'; '.join(found)}."
