"""Collect a corpus from an environment."""

import io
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
from dialgym.simulation.last_turn import last_turn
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
            other actions' weight, and asks about many slots no more often than about three.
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

    act, tape = explore if policy is None else batch_policy(policy, rollout.envs), _Tape()
    with tqdm(total=dialogues, unit=" dialogues", disable=not progress) as bar:
        for held in range(0, dialogues, _ROUND):
            count = min(_ROUND, dialogues - held)
            for frame in rollout.play(act, count, None if held else seed):
                bar.update(_record(tape, frame, simulator))
            tape.share = (held + count) / dialogues
            _sort_out(tape, simulator)

    columns = tape.sorted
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
    """Columns written one step of all envs at a time, and then sorted out by dialogue.

    Attributes:
        sorted: The columns of all the rounds so far.
        share: Of all the dialogues, those in the rounds up to this one's end.
    """

    def __init__(self) -> None:
        self.sorted: dict[str, Array] = {}
        self.share = 1.0
        self._room: dict[str, Array] = {}
        # Unlike lists of small arrays, these grow in place, and serve one round after another.
        self._columns: dict[str, tuple[io.BytesIO, np.dtype[Any]]] = {}

    def write(self, name: str, rows: Array) -> None:
        if name not in self._columns:
            self._columns[name] = io.BytesIO(), np.dtype((rows.dtype, rows.shape[1:]))
        written, row_type = self._columns[name]
        written.write(np.ascontiguousarray(rows, row_type.base).data)

    def rewind(self, name: str) -> Array:
        """What this round wrote to a column, which the next, if any, will write over."""
        written, row_type = self._columns.pop(name) if self.share == 1 else self._columns[name]
        size = written.tell()
        written.seek(0)
        return np.frombuffer(written.getbuffer()[:size], row_type)

    def keep(self, name: str, column: Array, rows: Ints) -> None:
        """Add these rows to a sorted column."""
        earlier = self.sorted.get(name, column[:0])
        start, end = len(earlier), len(earlier) + len(rows)
        if name not in self._room or end > len(self._room[name]):
            # Room that is never written takes no memory.
            size = end if self.share == 1 else int(1.05 * end / self.share)
            self._room[name] = np.empty((size, *column.shape[1:]), column.dtype)
            self._room[name][:start] = earlier
        column.take(rows, axis=0, out=self._room[name][start:end], mode="clip")
        self.sorted[name] = self._room[name][:end]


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


def _sort_out(tape: _Tape, simulator: Simulator | None) -> None:
    """Keep a round's columns, with a row for each state, transition or dialogue as a corpus has."""
    states = np.argsort(tape.rewind("envs"), kind="stable")
    first = tape.rewind("first")[states]
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=len(first)) - 1
    moves, lasts = states[~first], states[starts + lengths]
    tape.keep("lengths", lengths, np.arange(len(lengths)))
    wanted = {"observations": states, "masks": states, "actions": moves, "rewards": moves}
    for name, rows in (wanted | {"terminated": lasts, "successes": lasts}).items():
        tape.keep(name, tape.rewind(name), rows)
    if simulator is None:
        return
    tape.keep("kinds", tape.rewind("kinds"), lasts)
    spoken = states if simulator.world.summary.view.greets else moves
    ragged = dict.fromkeys(["system", "said", "heard", "sizes", "confidences"], spoken)
    for name, rows in (ragged | {"goals": lasts}).items():
        counts = tape.rewind(f"{name} counts")
        tape.keep(f"{name} counts", counts, rows)
        tape.keep(name, tape.rewind(name), take_groups(offsets_of(counts), rows)[0])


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
