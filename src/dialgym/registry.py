"""Finding agents and rewards by name.

Ours are registered as anyone's are, in the entry-point groups `dialgym.agents` and
`dialgym.rewards`. A plugin is imported only when it is asked for by name. One that is not installed
is named as `module:Name`, or given as the object itself.
"""

import sys
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import chain, count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from dialgym.errors import DialgymError, check_choice
from dialgym.plugins import Agent, CorpusReward, OnlineReward
from dialgym.rewards.model import RewardModel

AGENTS, REWARDS = "dialgym.agents", "dialgym.rewards"
#: The plugins that were given as objects, by the names that `plugin_name` gave them.
GIVEN: dict[str, Any] = {}


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    """The plugins of `AGENTS` or `REWARDS` by name, none of them imported yet."""
    found: dict[str, EntryPoint] = {}
    for point in sorted(entry_points(group=group)):
        if found.setdefault(point.name, point).value != point.value:
            raise DialgymError(
                f"{found[point.name].value} and {point.value} are both installed as "
                f"{point.name!r} in {group}: rename or uninstall one"
            )
    return found


def plugin_name(plugin: Any) -> str:
    """The name by which runs know an agent class, a reward plugin or a `RewardModel` class.

    One that is not installed is kept in `GIVEN`, under a name that no other plugin has.
    """
    if isinstance(plugin, str):
        return plugin
    if not (_is_subclass(plugin, Agent) or _as_reward(plugin)):
        raise DialgymError(
            "a plugin is a name, an Agent class, a RewardModel class, a CorpusReward or an "
            f"OnlineReward, not {plugin!r}"
        )
    points = [*installed(AGENTS).items(), *installed(REWARDS).items()]
    known = [(name, _imported(point.value)) for name, point in points] + [*GIVEN.items()]
    for name, found in known:
        if found is plugin:
            return name
    named = plugin if isinstance(plugin, type) else getattr(plugin, "model", None) or plugin.wrapper
    stem, taken = getattr(named, "__name__", "reward").strip("<>"), dict(known)
    candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
    name = next(candidate for candidate in candidates if candidate not in taken)
    GIVEN[name] = plugin
    return name


def agent_class(name: str, may_import: bool = True) -> type[Agent]:
    """The agent that is installed or given under this name, or that `module:Name` names.

    Args:
        may_import: False for a name that a file holds: its module must be imported already.
    """
    found: type[Agent] = _find(AGENTS, "agent", name, may_import)
    if not _is_subclass(found, Agent):
        raise DialgymError(f"the agent {name!r} must be a subclass of dialgym.plugins.Agent")
    return found


def reward_plugin(name: str) -> CorpusReward | OnlineReward:
    """The reward that is installed or given under this name, or that `module:Name` names."""
    found = _as_reward(_find(REWARDS, "reward", name, may_import=True))
    if found is None:
        raise DialgymError(
            f"the reward {name!r} must be a RewardModel class, a CorpusReward or an OnlineReward"
        )
    return found


def names_a_module(name: str) -> bool:
    """Whether a plugin's name has the form `module:Name`."""
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), attribute))


def import_named(noun: str, name: str) -> Any:
    """What `module:Name` names. The module may be in the current folder."""
    # As for `python -m`, but last: a stray file cannot stand in for a library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    return _load(noun, name, name)


def _find(group: str, noun: str, name: str, may_import: bool) -> Any:
    if name in GIVEN:
        return GIVEN[name]
    if not names_a_module(name):
        check_choice(noun, name, [*installed(group), "or module:Name"])
        return _load(noun, name, installed(group)[name].value)
    if may_import:
        return import_named(noun, name)
    if (found := _imported(name)) is None:
        raise DialgymError(
            f"its {noun} {name} is not installed, and a file may not name a module to import: "
            f"if you trust it, import it first or pass --{noun} {name}"
        )
    return found


def _load(noun: str, name: str, place: str) -> Any:
    try:
        return resolve_name(place)
    except DialgymError:
        raise
    except (ImportError, AttributeError) as error:
        raise DialgymError(f"the {noun} {name!r} ({place}) cannot load: {error}") from error


def _imported(place: str) -> Any:
    """What `module:Name` names, or None if finding out would import anything."""
    module, _, attribute = place.partition(":")
    return getattr(sys.modules.get(module), "__dict__", {}).get(attribute)


def _as_reward(found: Any) -> CorpusReward | OnlineReward | None:
    if _is_subclass(found, RewardModel):
        summary = (found.__doc__ or found.__name__).strip().splitlines()[0]
        # The wrappers that pay one of our models pay any.
        return replace(reward_plugin("distance"), summary=summary, model=found)
    return found if isinstance(found, CorpusReward | OnlineReward) else None


def _is_subclass(found: Any, parent: type) -> bool:
    return isinstance(found, type) and issubclass(found, parent)
