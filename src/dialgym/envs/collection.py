"""Collect a corpus from an environment."""

import secrets
import zlib
from typing import Any

import numpy as np
from tqdm import tqdm

from dialgym.arrays import Array, Ints, offsets_of, take_groups
from dialgym.corpus import Corpus, Layout, Ragged, Steps, Turns, Votes
from dialgym.envs.exploration import action_weights, draw_actions
from dialgym.envs.rollout import EnvLike, Frame, PolicyLike, Rollout, batch_policy
from dialgym.errors import check_count
from dialgym.simulation.recording import last_turn
from dialgym.simulation.simulator import Simulator

# Dialogues are sorted out a round at a time, so the memory that this takes does not grow.
_ROUND = 2**17
_SAMPLED_ROWS = 100_000


def collect(
    env: EnvLike,
    dialogues: int,
    seed: int | None = None,
    policy: PolicyLike = None,
    exploration: str = "balanced",
    rated: int | None = None,
    progress: bool = False,
) -> Corpus:
    """Hold dialogues in any env with Discrete actions, and rate each with its return.

    Args:
        policy: Anything with SB3's `predict`, or a function of one observation. By default,
            allowed actions are drawn at random.
        exploration: For that default, "uniform", or "balanced", which gives closing a tenth of the
            other actions' weight.
        rated: Leave all but this many, the first, unrated.
        progress: Show a bar on stderr.
    """
    rollout = Rollout(env, dialogues)
    layout, simulator = Layout.of(rollout.envs), rollout.simulator
    check_count("rated", dialogues if rated is None else rated, 0, dialogues)
    seed = secrets.randbits(32) if seed is None else seed
    check_count("seed", seed, least=0)
    weights, random = action_weights(layout, exploration), np.random.default_rng(seed)

    def explore(frame: Frame) -> Ints:
        return draw_actions(frame.masks, weights, random.random(len(frame.masks)))

    act, rounds = explore if policy is None else batch_policy(policy, rollout.envs), []
    with tqdm(total=dialogues, unit=" dialogues", disable=not progress) as bar:
        for held in range(0, dialogues, _ROUND):
            tape = _Tape()
            for frame in rollout.play(act, min(_ROUND, dialogues - held), None if held else seed):
                bar.update(_record(tape, frame, simulator))
            rounds.append(_by_dialogue(tape, simulator))
    columns = {name: _join([part.pop(name) for part in rounds]) for name in list(rounds[0])}

    steps = Steps(
        layout,
        offsets_of(columns["lengths"]),
        *(columns[name] for name in ("observations", "masks", "actions", "terminated", "rewards")),
    )
    ratings = np.add.reduceat(columns["rewards"], steps.offsets[:-1])
    ratings[dialogues if rated is None else rated :] = np.nan
    kinds = () if simulator is None else simulator.world.kinds
    name = f"{seed}-{_fingerprint(layout, columns):08x}"
    return Corpus(
        np.array([f"{name}-{number}" for number in range(dialogues)], dtype=object),
        np.full(dialogues, "", dtype=object),
        Votes.one_each(ratings),
        columns["successes"].astype(np.float64),
        steps,
        None if simulator is None else _turns(columns, simulator, steps),
        np.array(kinds, dtype=object)[columns["kinds"]] if kinds else None,
    )


class _Tape:
    """Columns written one step of all envs at a time, and read back dialogue by dialogue."""

    def __init__(self) -> None:
        # Unlike lists of small arrays, these grow in place and give their memory back when read.
        self._columns: dict[str, tuple[bytearray, np.dtype[Any]]] = {}

    def write(self, name: str, rows: Array) -> None:
        if name not in self._columns:
            self._columns[name] = bytearray(), np.dtype((rows.dtype, rows.shape[1:]))
        written, row_type = self._columns[name]
        written.extend(np.ascontiguousarray(rows, row_type.base).data)

    def pop(self, name: str) -> Array:
        return np.frombuffer(*self._columns.pop(name))

    def pop_ragged(self, name: str, rows: Ints) -> dict[str, Array]:
        """These rows of a column that has any number of entries a row, and those numbers."""
        counts = self.pop(f"{name} counts")
        items, _ = take_groups(offsets_of(counts), rows)
        return {name: self.pop(name)[items], f"{name} counts": counts[rows]}


def _record(tape: _Tape, frame: Frame, simulator: Simulator | None) -> int:
    """Write a frame's counted rows, and return how many dialogues they end."""
    rows = np.flatnonzero(frame.counted)
    successes = np.full(len(frame.ended), np.nan, dtype=np.float32)
    np.copyto(
        successes, frame.info.get("is_success", np.nan), where=frame.info.get("_is_success", False)
    )
    columns = {
        "first": frame.first,
        "actions": frame.actions.astype(np.int32),
        "observations": frame.observations,
        "masks": frame.masks,
        "rewards": frame.rewards.astype(np.float64, copy=False),
        "terminated": frame.terminated,
        "successes": successes,
    }
    # Sixteen bits, where they will do, are sorted in linear time.
    tape.write("envs", rows.astype(np.min_scalar_type(len(frame.ended))))
    for name, column in columns.items():
        tape.write(name, column.take(rows, axis=0))
    if simulator is not None:
        tape.write("kinds", simulator.batch.minds["kind"][rows])
        for name, (values, counts) in last_turn(simulator, rows, frame.ended).items():
            tape.write(name, values)
            tape.write(f"{name} counts", counts)
    return int(np.count_nonzero(frame.ended[rows]))


def _by_dialogue(tape: _Tape, simulator: Simulator | None) -> dict[str, Array]:
    """A tape's columns, with a row for each state, transition or dialogue as a corpus has them."""
    states = np.argsort(tape.pop("envs"), kind="stable")
    first = tape.pop("first")[states]
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=len(first)) - 1
    moves, lasts = states[~first], states[starts + lengths]
    wanted = {"observations": states, "masks": states, "actions": moves, "rewards": moves}
    wanted |= dict.fromkeys(["terminated", "successes", *(["kinds"] if simulator else [])], lasts)
    columns = {name: tape.pop(name).take(rows, axis=0) for name, rows in wanted.items()}
    if simulator is not None:
        spoken = states if simulator.world.summary.view.greets else moves
        for name in "system", "said", "heard", "sizes", "confidences":
            columns |= tape.pop_ragged(name, spoken)
        columns |= tape.pop_ragged("goals", lasts)
    return columns | {"lengths": lengths}


def _join(parts: list[Array]) -> Array:
    """Concatenate, freeing each part once it is copied, so that the whole is never held twice."""
    if len(parts) == 1:
        return parts[0]
    end = sum(map(len, parts))
    whole = np.empty((end, *parts[0].shape[1:]), parts[0].dtype)
    while parts:
        start = end - len(parts[-1])
        whole[start:end], end = parts.pop(), start
    return whole


def _fingerprint(layout: Layout, columns: dict[str, Array]) -> int:
    """Tells corpora of one seed apart, so that one's ratings do not join to another's ids."""
    checksum = zlib.crc32(" ".join([*layout.actions, *layout.features]).encode())
    for name, column in columns.items():
        sample = column if name in ("lengths", "rewards") else column[:_SAMPLED_ROWS]
        checksum = zlib.crc32(sample.data, checksum)
    return checksum


def _turns(columns: dict[str, Array], simulator: Simulator, steps: Steps) -> Turns:
    def ragged(name: str) -> Ragged:
        return Ragged(columns[name], offsets_of(columns[f"{name} counts"]))

    return Turns(
        simulator.world.vocabulary,
        steps.state_offsets if simulator.world.summary.view.greets else steps.offsets,
        ragged("system"),
        offsets_of(columns["confidences counts"]),
        Ragged(columns["heard"], offsets_of(columns["sizes"])),
        columns["confidences"],
        ragged("said"),
        columns["confidences counts"] > 0,
        ragged("goals"),
    )
