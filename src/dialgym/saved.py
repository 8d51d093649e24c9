"""Saved runs: a folder with a trained agent, and all that is needed to run it again."""

import os
import shutil
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from dialgym.domain.sources import as_domain, is_several
from dialgym.domain.toml import save_domain
from dialgym.domain.trips import as_trip_domain, save_trip_domain
from dialgym.envs.settings import FILE_SETTINGS
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version
from dialgym.plugins import Agent
from dialgym.registry import REWARDS, agent_class, installed, plugin_name
from dialgym.rewards.model import RewardModel
from dialgym.simulation.channel import CHANNEL_FILE
from dialgym.simulation.network import USER_FILE

#: The name of a fitted reward's file, in a saved run and in the folder that `fit-reward` writes.
REWARD_FILE = "reward.npz"
MANIFEST = "run.json"
#: The setting, of an agent or a reward, that names an earlier one to go on from.
START_FROM = "start_from"

_VERSION = 1
_AGENT_FILE = "agent.npz"
# A plugin or an env declares that a setting names a file by ending the setting's name so.
_FILE_ENDINGS = ("_file", "_path")

AnyAgent = TypeVar("AnyAgent", bound=Agent)


class SavedRun(NamedTuple):
    """A loaded run. Paths among `env_settings` lead to the copies inside its folder."""

    agent: Agent
    agent_name: str
    env_id: str
    env_settings: dict[str, Any]
    seed: int
    test_dialogues: int


class _Header(msgspec.Struct):
    dialgym_run: int


class _Manifest(_Header):
    agent: str
    env: str
    env_settings: dict[str, Any]
    copied: list[str]  # The settings whose value is a path inside the folder.
    seed: int
    test_dialogues: int
    record: Any  # For a person: how it was trained, and how it did.


def named_files(settings: Mapping[str, Any], start: Path = Path()) -> dict[str, Path]:
    """The paths, counting from `start`, of those settings that are declared to name one and do."""

    def is_path(name: str, value: str) -> bool:
        # Unlike Path's, these tests answer for text of any length.
        if name in (*FILE_SETTINGS, START_FROM):
            return value not in FILE_SETTINGS.get(name, ()) and os.path.exists(start / value)  # noqa: PTH110
        return f"_{name}".endswith(_FILE_ENDINGS) and os.path.isfile(start / value)  # noqa: PTH113

    texts = {name: value for name, value in settings.items() if isinstance(value, str)}
    return {name: start / value for name, value in texts.items() if is_path(name, value)}


def named_inputs(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings whose files a run must copy: `named_files`, and a trip's set of domains."""
    several = {"domain": settings["domain"]} if is_several(settings.get("domain")) else {}
    return several | named_files(settings)


def path_text(path: PathLike) -> str:
    """A path as a setting's value, with ./ before it if something built in has that name."""
    text = os.fspath(path)
    return f"./{text}" if text in chain(installed(REWARDS), *FILE_SETTINGS.values()) else text


def copy_input(setting: str, path: Path, folder: Path) -> Path:
    """Copy what a setting names into a folder, with all it refers to, and return the copy."""
    folder.mkdir(parents=True, exist_ok=True)
    if setting == "domain" and is_several(path):
        save_trip_domain(as_trip_domain(path), folder)
        return folder
    if setting == "domain":
        save_domain(as_domain(path), folder / "domain.toml")
        return folder / "domain.toml"
    if path.is_file():
        return Path(shutil.copyfile(path, folder / path.name))
    # Reports are left behind.
    for name in (_AGENT_FILE, REWARD_FILE) if setting == START_FROM else (USER_FILE, CHANNEL_FILE):
        if (path / name).is_file():
            shutil.copyfile(path / name, folder / name)
    return folder


def write_run(folder: Path, run: SavedRun, record: Any) -> None:
    """Write a run into an empty folder, such as one from `new_folder`."""
    copies = {
        name: copy_input(name, path, folder / "inputs" / name).relative_to(folder).as_posix()
        for name, path in named_inputs(run.env_settings).items()
    }
    run.agent.save(folder / _AGENT_FILE)
    settings = run.env_settings | copies
    manifest = _Manifest(
        _VERSION,
        run.agent_name,
        run.env_id,
        settings,
        [*copies],
        run.seed,
        run.test_dialogues,
        record,
    )
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def load_reward(path: PathLike) -> RewardModel:
    """Read the reward in a folder that `dialgym fit-reward` or `dialgym train` wrote."""
    return RewardModel.load(Path(path, REWARD_FILE) if Path(path).is_dir() else path)


def load_agent(path: PathLike, kind: type[AnyAgent]) -> AnyAgent:
    """Read an agent of this class, from its own file or a folder that `dialgym train` wrote."""
    return kind.load(Path(path, _AGENT_FILE) if Path(path).is_dir() else path)


def load_run(path: PathLike, agent: str | type[Agent] | None = None) -> SavedRun:
    """Read the folder that `dialgym train` wrote. Nothing in it is run, or imported by name.

    Args:
        agent: Its agent's class or `module:Name`, if that is neither installed nor imported.
    """
    folder = Path(path).resolve()
    file = Path(path, MANIFEST)
    if not file.is_file():
        raise DialgymError(f"{path} has no {MANIFEST}: name a folder that dialgym train wrote")
    try:
        text = file.read_bytes()
        check_version(file, "run", msgspec.json.decode(text, type=_Header).dialgym_run, _VERSION)
        manifest = msgspec.json.decode(text, type=_Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DialgymError(f"{file}: this is not a dialgym run, or is damaged ({error})") from None
    settings = manifest.env_settings
    for name in manifest.copied:
        copy = (folder / str(settings.get(name))).resolve()
        if not (copy.is_relative_to(folder) and copy.exists()):
            raise DialgymError(f"{file}: the run's own copy of its {name} is missing")
        settings[name] = str(copy)
    name = manifest.agent if agent is None else plugin_name(agent)
    policy = agent_class(name, may_import=agent is not None).load(Path(path, _AGENT_FILE))
    # Gymnasium would import whatever module stands before a colon.
    env_id = manifest.env.rpartition(":")[2]
    return SavedRun(policy, name, env_id, settings, manifest.seed, manifest.test_dialogues)
