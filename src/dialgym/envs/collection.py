"""Collect a corpus from an environment."""

import secrets
from typing import Any

import numpy as np
from tqdm import tqdm

from dialgym.arrays import Array, Bools, Ints, offsets_of, take_groups
from dialgym.corpus import Corpus, Ragged, Steps, Turns, Votes
from dialgym.envs.exploration import action_weights, draw_actions
from dialgym.envs.rollout import EnvLike, Frame, PolicyLike, Stage, batch_policy
from dialgym.errors import check_count
from dialgym.simulation.recording import last_turn
from dialgym.simulation.simulator import Simulator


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
    stage = Stage(env, dialogues)
    check_count("rated", dialogues if rated is None else rated, 0, dialogues)
    seed = secrets.randbits(32) if seed is None else seed
    check_count("seed", seed, least=0)
    weights, random = action_weights(stage.layout, exploration), np.random.default_rng(seed)

    def explore(_: Array, masks: Bools) -> Ints:
        return draw_actions(masks, weights, random.random(len(masks)))

    frames = stage.play(explore if policy is None else batch_policy(policy, stage.layout), seed)
    tape = _Tape()
    with tqdm(total=dialogues, unit=" dialogues", disable=not progress) as bar:
        for frame in frames:
            bar.update(_record(tape, frame, stage.simulator))

    first = tape.column("first")
    starts = np.flatnonzero(first)
    last = np.append(starts[1:], len(first)) - 1
    rewards = tape.column("rewards")[~first]
    steps = Steps(
        stage.layout,
        offsets_of(last - starts),
        tape.column("observations"),
        tape.column("masks"),
        tape.column("actions")[~first],
        tape.column("terminated")[last],
        rewards,
    )
    ratings = steps.returns(rewards)
    ratings[dialogues if rated is None else rated :] = np.nan
    return Corpus(
        np.array([f"{seed}-{number}" for number in range(dialogues)], dtype=object),
        np.full(dialogues, "", dtype=object),
        Votes.one_each(ratings),
        tape.column("successes")[last].astype(np.float64),
        steps,
        None if stage.simulator is None else _turns(tape, stage.simulator, steps, first, last),
    )


class _Tape:
    """Columns written one step of all envs at a time, and read back dialogue by dialogue."""

    def __init__(self) -> None:
        # Unlike lists of small arrays, these grow in place and give their memory back when read.
        self._columns: dict[str, tuple[bytearray, np.dtype[Any]]] = {}
        self._order: Ints | None = None

    def write(self, name: str, rows: Array) -> None:
        if name not in self._columns:
            self._columns[name] = bytearray(), np.dtype((rows.dtype, rows.shape[1:]))
        written, row_type = self._columns[name]
        written.extend(np.ascontiguousarray(rows, row_type.base).data)

    def _pop(self, name: str) -> Array:
        return np.frombuffer(*self._columns.pop(name))

    @property
    def order(self) -> Ints:
        if self._order is None:
            self._order = np.argsort(self._pop("envs"), kind="stable")
        return self._order

    def column(self, name: str) -> Array:
        return self._pop(name)[self.order]

    def ragged(self, name: str, rows: Ints | Bools | slice) -> Ragged:
        """A column with any number of entries a row, which has a column of counts beside it."""
        items, offsets = take_groups(offsets_of(self._pop(f"{name} counts")), self.order[rows])
        return Ragged(self._pop(name)[items], offsets)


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
        for name, (values, counts) in last_turn(simulator, rows, frame.ended).items():
            tape.write(name, values)
            tape.write(f"{name} counts", counts)
    return int(np.count_nonzero(frame.ended[rows]))


def _turns(tape: _Tape, simulator: Simulator, steps: Steps, first: Bools, last: Ints) -> Turns:
    greets = simulator.world.summary.searching
    spoken = slice(None) if greets else ~first
    confidences = tape.ragged("confidences", spoken)
    return Turns(
        simulator.world.vocabulary,
        steps.state_offsets if greets else steps.offsets,
        tape.ragged("system", spoken),
        confidences.offsets,
        Ragged(
            tape.ragged("heard", spoken).values, offsets_of(tape.ragged("sizes", spoken).values)
        ),
        confidences.values,
        tape.ragged("said", spoken),
        np.diff(confidences.offsets) > 0,
        tape.ragged("goals", last),
    )
