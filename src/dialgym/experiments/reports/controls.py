"""Which controls a comparison needs, and running them beside its methods."""

import gymnasium
from msgspec.structs import replace

from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.cells import (
    Cell,
    all_but_the_seed,
    best,
    by_condition,
    over_seeds,
    settings_of,
)
from dialgym.experiments.run.controls import controls_of, found_order
from dialgym.experiments.run.spec import Result, Run

#: What each control is, as a report says it.
MEANINGS = {
    "unrated": "training with no ratings",
    "priority": "the best fixed order of actions",
    "shuffled": "training on ratings dealt to the wrong dialogues",
}
# More would slow a large grid, and tell little more about a control.
_MOST_SEEDS = 30
# On our tasks, priority's default of 500,000 finds no better order, and is six times as slow.
_SEARCH_DIALOGUES = 60_000


def run_controls(cells: list[Cell], runner: Runner) -> tuple[list[Cell], dict[str, str]]:
    """A cell for each condition and each of its controls; and why any control could not run."""
    seeds = sorted({result.run.seed for cell in cells for result in cell.results})[:_MOST_SEEDS]
    wanted = [
        (name, methods[0].condition, run)
        for methods in by_condition(cells).values()
        for name, run in _controls_for(methods).items()
    ]
    distinct = {all_but_the_seed(run): run for _, _, run in wanted}
    searches = {key: run for key, run in distinct.items() if run.agent == "priority"}
    others = [run for key, run in distinct.items() if key not in searches]
    runs = [replace(run, seed=seed) for seed in seeds for run in others]
    found = runner.run([*searches.values(), *runs], found_order, keep_failures=True)
    results = over_seeds(found)
    for key in searches:
        results[key] = _on_every_seed(results[key][0], seeds, runner)
    controls, errors = [], {}
    for name, condition, run in wanted:
        group = results[all_but_the_seed(run)]
        if finished := [result for result in group if result.error is None]:
            controls.append(Cell({"control": name}, condition, finished))
        else:
            errors[name] = str(group[0].error)
    return controls, errors


def once_each(controls: list[Cell]) -> list[Cell]:
    """Each distinct control with its own settings, since one may serve several conditions."""
    found = {}
    for cell in sorted(controls, key=lambda cell: list(MEANINGS).index(cell.method["control"])):
        own = settings_of(run := cell.results[0].run)
        found[all_but_the_seed(run)] = Cell(
            cell.method, {name: own.get(name) for name in cell.condition}, cell.results
        )
    return list(found.values())


def _on_every_seed(search: Result, seeds: list[int], runner: Runner) -> list[Result]:
    """Finding the best order is slow, so it is done once. Scoring it is too quick for workers."""
    if search.error is not None:
        return [search]
    fixed = replace(search.run, agent_settings={"order": search["order"]})
    here = Runner(runner.folder, workers=1, progress=False)
    return here.run([replace(fixed, seed=seed) for seed in seeds], keep_failures=True)


def subject(methods: list[Cell]) -> Cell:
    """The method that a condition's controls are for: the best that read ratings, if any did.

    Controls for every method would triple a comparison's cost.
    """
    return best([cell for cell in methods if cell.mean("ratings")] or methods)


def _controls_for(methods: list[Cell]) -> dict[str, Run]:
    """Those that make sense in one condition, and that the grid does not have already."""
    cell = subject(methods)
    runs = [other.results[0].run for other in methods]
    run = cell.results[0].run
    rated = bool(cell.mean("ratings"))
    needed = {
        "unrated": rated and not any(r.reward == "unrated" and r.agent == run.agent for r in runs),
        "shuffled": rated and run.rater != "shuffled",
        # Without masks, which another env may lack, an order repeats one action for ever.
        "priority": _is_ours(run.env) and all(other.agent != "priority" for other in runs),
    }
    controls = controls_of(run)
    controls["priority"] = replace(controls["priority"], dialogues=_SEARCH_DIALOGUES)
    return {name: controls[name] for name in needed if needed[name] and name in controls}


def _is_ours(env: str) -> bool:
    spec = gymnasium.registry.get(env.removeprefix("dialgym:"))
    return spec is not None and str(spec.entry_point).startswith("dialgym.")
