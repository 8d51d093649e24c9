"""Export to Minari, the Farama Foundation's format for off-line reinforcement learning."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from tqdm import tqdm

from dialgym.arrays import Array
from dialgym.corpus.building import MAX_TURNS
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.layout import Layout
from dialgym.corpus.steps import UNMAPPED
from dialgym.errors import DialgymError, needs_extra, note
from dialgym.files import PathLike, new_folder

Env: TypeAlias = gymnasium.Env[Any, Any]


class UnknownEnv(gymnasium.Env[Any, Any]):
    """Only the spaces of a dataset whose environment nobody named: loaders ask for them."""

    def __init__(self, actions: int, features: int, dtype: str | None) -> None:
        self.action_space = spaces.Discrete(actions)
        self.observation_space = (
            spaces.Discrete(features)
            if dtype is None
            else spaces.Box(-np.inf, np.inf, (features,), np.dtype(dtype).type)
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> NoReturn:
        raise DialgymError("this dataset names no environment to run: export it again with --env")


def write_minari(
    corpus: Corpus, folder: PathLike, overwrite: bool = False, env: Env | None = None
) -> None:
    """Write a corpus that has steps as a dataset: `minari.MinariDataset(f"{folder}/data")`.

    An episode's last step pays its rating, and an unrated one pays nothing. A simulator's own
    rewards and verdicts are written only if they give nothing away: if every dialogue is rated
    with its true return. Each episode's metadata has `dialogue`, `caller`, `rating`, `votes` and
    `success`, with NaN for what is unknown. Unmapped system turns become one more action.

    Args:
        env: What the dataset's `recover_environment` is to make. By default, the environment of
            dialgym that has the corpus's actions and features, at its default settings.
    """
    with needs_extra("minari", "The Minari export"):
        import h5py
        import minari
        from minari.dataset.minari_storage import MinariStorage

    steps = corpus.require_steps()
    actions = [*steps.layout.actions, *(["unmapped"] if UNMAPPED in steps.actions else [])]
    name = re.sub(r"[^-\w]", "_", Path(folder).resolve().name)
    if env is not None:
        steps.layout.check_fits(Layout.of(env), "the corpus")
    with new_folder(folder, overwrite) as draft:
        env = env or _likely_env(corpus, len(actions), folder)
        storage = MinariStorage.new(
            draft / "data", env.observation_space, spaces.Discrete(len(actions)), _spec(env)
        )
        # HDF5 crashes the process when a write fails, so it is given memory to write to.
        with h5py.File(image := io.BytesIO(), "w", track_order=True) as file:
            episodes = _episodes(_without_truths(corpus), len(actions))
            for arrays, metadata in tqdm(episodes, "Writing", len(corpus), False, disable=None):
                episode = file.create_group(f"episode_{metadata['id']}")
                episode.update(arrays)
                episode.attrs.update(metadata)
        (draft / "data" / "main_data.hdf5").write_bytes(image.getbuffer())
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "total_episodes": len(corpus),
                "total_steps": len(steps),
                "dataset_size": storage.get_size(),
                "action_names": actions,
                "feature_names": list(steps.layout.features),
            }
        )


def _likely_env(corpus: Corpus, actions: int, folder: PathLike) -> Env:
    steps = corpus.require_steps()
    ours = [
        spec
        for spec in gymnasium.registry.values()
        if str(spec.vector_entry_point).startswith("dialgym.")
        and spec.kwargs.keys() <= {"callers", "domain"}  # Other settings change no layout.
        and (spec.name == "Trips") == steps.layout.has_topics  # It is slow to compile.
    ]
    # Of two versions with one layout, only the later has kinds of caller.
    ours.sort(key=lambda spec: spec.version or 0, reverse=corpus.caller_kinds is not None)
    for env in map(gymnasium.make, ours):
        if Layout.of(env) == steps.layout:
            note(f"{folder}: it names {_spec(env).id} at its default settings; see --env")
            return env
    note(f"{folder}: it can be learnt from, but names no environment to run; see --env")
    dtype = None if steps.layout.discrete else steps.states.dtype.name
    settings = {"actions": actions, "features": len(steps.layout.features), "dtype": dtype}
    spec = EnvSpec(
        "Unknown-v0", f"{__name__}:UnknownEnv", disable_env_checker=True, kwargs=settings
    )
    return gymnasium.make(spec)


def _spec(env: Env) -> EnvSpec:
    if env.spec is None:
        raise DialgymError("a dataset can name only an environment that gym.make has made")
    # d3rlpy needs a limit, even where episodes end by themselves.
    spec = replace(env.spec, max_episode_steps=env.spec.max_episode_steps or MAX_TURNS)
    try:
        spec.to_json()
    except (TypeError, ValueError) as error:
        raise DialgymError(f"a dataset needs settings that JSON can hold: {error}") from None
    return spec


def _without_truths(corpus: Corpus) -> Corpus:
    """The corpus with nothing in it that tells more than its ratings do."""
    if corpus.require_steps().rewards is None:
        return replace(corpus, successes=np.where(corpus.rated, corpus.successes, np.nan))
    return corpus if corpus.rated.all() and corpus.rated_by_returns() else corpus.visible()


def _episodes(corpus: Corpus, actions: int) -> Iterator[tuple[dict[str, Array], dict[str, Any]]]:
    """Each episode's arrays and metadata, under the names that Minari's HDF5 files give them."""
    steps, votes = corpus.require_steps(), corpus.votes
    taken = np.where(steps.actions == UNMAPPED, actions - 1, steps.actions).astype(np.int64)
    masks = np.pad(steps.masks, ((0, 0), (0, actions - steps.masks.shape[1]))).astype(np.int8)
    last, ended = steps.last, steps.ended
    paid = np.where(last, np.repeat(np.nan_to_num(corpus.ratings), steps.lengths), 0.0)
    rewards = paid if steps.rewards is None else steps.rewards
    for position in range(len(corpus)):
        start, end = steps.offsets[position : position + 2]
        states = slice(start + position, end + position + 1)
        arrays = {
            "observations": steps.states[states],
            "actions": taken[start:end],
            "rewards": rewards[start:end],
            "terminations": ended[start:end],
            "truncations": last[start:end] & ~ended[start:end],
            "infos/action_mask": masks[states],
        }
        metadata = {
            "id": position,
            "total_steps": end - start,
            "dialogue": str(corpus.ids[position]).replace("\0", " "),
            "caller": str(corpus.callers[position]).replace("\0", " "),
            "rating": corpus.ratings[position],
            "votes": votes.values[votes.offsets[position] : votes.offsets[position + 1]],
            "success": corpus.successes[position],
        }
        yield arrays, metadata
