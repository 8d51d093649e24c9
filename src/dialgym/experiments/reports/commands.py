"""The arguments of `dialgym` that repeat a run or a grid, for a report's next step."""

from collections.abc import Mapping
from typing import Any

import msgspec

from dialgym.experiments.axes import Grid
from dialgym.experiments.run.spec import Run, plain


def train_command(run: Run) -> list[str]:
    owners = {kind: getattr(run, f"{kind}_settings") for kind in ("env", "agent", "reward")}
    return ["train", run.env, *_options(run), *_assignments(owners, axes=False)]


def compare_command(grid: Grid) -> list[str]:
    owners = {"env": grid.env_settings} | grid.agent_settings | grid.reward_settings
    return ["compare", _listed(grid.env), *_options(grid), *_assignments(owners, axes=True)]


def _options(spec: Run | Grid) -> list[str]:
    """Each field that is not at its default, as the option of the same name."""
    words = []
    for field in msgspec.structs.fields(spec):
        name, value = field.name, getattr(spec, field.name)
        usual = value == field.default and name != "seeds"
        if usual or name == "env" or name.endswith("_settings"):
            continue
        if name == "choose":
            words.append("--choose" if value else "--no-choose")
        else:
            words += "--" + name.replace("_", "-"), _listed(value)
    return words


def _assignments(owners: Mapping[str, Mapping[str, Any]], axes: bool) -> list[str]:
    words: list[str] = []
    for owner, settings in owners.items():
        for name, value in settings.items():
            text = msgspec.json.encode(value, enc_hook=plain).decode()
            values = text[1:-1] if axes and isinstance(value, list) else text
            words += "--set", f"{owner}.{name}={values}"
    return words


def _listed(values: Any) -> str:
    return ",".join(map(str, values)) if isinstance(values, list) else str(values)
