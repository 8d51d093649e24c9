"""Export to Minari, the Farama Foundation's format for off-line reinforcement learning."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from tqdm import tqdm

from dialgym.corpus.corpus import Corpus
from dialgym.corpus.steps import UNMAPPED
from dialgym.errors import needs_extra
from dialgym.files import PathLike, new_folder


def write_minari(corpus: Corpus, folder: PathLike, overwrite: bool = False) -> None:
    """Write a corpus that has steps as a dataset: `minari.MinariDataset(f"{folder}/data")`.

    Each episode's metadata has `dialogue`, `caller`, `rating`, `votes` and `success`, with NaN
    for a rating or success that nobody gave. Where the corpus has no rewards, the last step pays
    the rating, if there is one. Unmapped system turns become one more action, after the others.
    """
    with needs_extra("minari", "The Minari export"):
        import h5py  # noqa: F401  Minari would ask for it only after it has begun to write.
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_storage import MinariStorage

    steps = corpus.require_steps()
    layout = steps.layout
    actions = [*layout.actions, *(["unmapped"] if UNMAPPED in steps.actions else [])]
    observations = (
        spaces.Discrete(len(layout.features))
        if layout.discrete
        else spaces.Box(-np.inf, np.inf, (len(layout.features),), steps.states.dtype.type)
    )
    name = re.sub(r"[^-\w]", "_", Path(folder).resolve().name)
    with new_folder(folder, overwrite) as draft:
        storage = MinariStorage.new(draft / "data", observations, spaces.Discrete(len(actions)))
        episodes = (EpisodeBuffer(**fields) for fields in _episodes(corpus, len(actions)))
        storage.update_episodes(tqdm(episodes, "Writing", len(corpus), False, disable=None))
        storage.update_episode_metadata(_metadata(corpus))
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "action_names": actions,
                "feature_names": list(layout.features),
            }
        )


def _episodes(corpus: Corpus, actions: int) -> Iterator[dict[str, Any]]:
    steps = corpus.require_steps()
    taken = np.where(steps.actions == UNMAPPED, actions - 1, steps.actions).astype(np.int64)
    masks = np.pad(steps.masks, ((0, 0), (0, actions - steps.masks.shape[1]))).astype(np.int8)
    last = np.zeros(len(steps), dtype=np.bool_)
    last[steps.offsets[1:] - 1] = True
    ended = last & np.repeat(steps.terminated, steps.lengths)
    paid = last * np.repeat(np.nan_to_num(corpus.ratings), steps.lengths)
    rewards = paid if steps.rewards is None else steps.rewards
    for position in range(len(corpus)):
        start, end = steps.offsets[position : position + 2]
        states = slice(start + position, end + position + 1)
        yield {
            "observations": steps.states[states],
            "actions": taken[start:end],
            "rewards": rewards[start:end],
            "terminations": ended[start:end],
            "truncations": last[start:end] & ~ended[start:end],
            "infos": {"action_mask": masks[states]},
        }


def _metadata(corpus: Corpus) -> Iterator[dict[str, Any]]:
    votes = np.split(corpus.votes.values, corpus.votes.offsets[1:-1])
    for position, own in enumerate(votes):
        yield {
            "dialogue": str(corpus.ids[position]),
            "caller": str(corpus.callers[position]),
            "rating": corpus.ratings[position],
            "votes": own,
            "success": corpus.successes[position],
        }
