"""Give logged dialogues the states and actions that they would have had in an environment."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from dialgym.arrays import Array, Floats, Ints, offsets_of
from dialgym.compiled import kernel
from dialgym.corpus import UNMAPPED, Corpus, Layout, Steps, Turns
from dialgym.domain import DomainLike
from dialgym.domain.vocabulary import FIELD_MASK, NO_SLOT, NO_VALUE, VALUE_SHIFT, Kind
from dialgym.envs.settings import layout_of
from dialgym.errors import DialgymError
from dialgym.simulation.script import Script, informable_slots, script_of, slots_to_track
from dialgym.tracking import Summary
from dialgym.tracking.codes import pack
from dialgym.tracking.summary import RESTAURANTS, VIEWS
from dialgym.tracking.tracker import (
    BELIEVED,
    SLOT,
    STATE,
    Move,
    forget,
    heard_goodbye,
    note_system,
    note_user,
)
from dialgym.tracking.view import View

IMPLIED = -1


@dataclass(frozen=True, eq=False)
class TrackingReport:
    """How many system turns became actions.

    Attributes:
        reasons: The rest, counted by why they did not. They still move the state on.
        sources: For each step, its row in the corpus's turns; `IMPLIED` for a goodbye that the
            log leaves out.
    """

    slots: tuple[str, ...]
    turns: int
    reasons: dict[str, int]
    sources: Ints = field(repr=False)

    @property
    def unmapped(self) -> int:
        return sum(self.reasons.values())

    def fields(self) -> dict[str, Any]:
        return {"slots": self.slots, "unmapped": self.unmapped, "unmapped_reasons": self.reasons}

    def __str__(self) -> str:
        summary = f"Tracked {self.turns:,} system turns over the slots {', '.join(self.slots)}; "
        lines = [f"  {count:,}: {reason}" for reason, count in self.reasons.items()]
        verdict = f"{self.unmapped:,} match no action:" if lines else "each matches an action."
        return "\n".join([summary + verdict, *lines])


def track(
    corpus: Corpus,
    env: gymnasium.Env[Any, Any] | VectorEnv | None = None,
    domain: DomainLike = None,
) -> Corpus:
    """The corpus with `steps`, from its system acts and N-best lists alone.

    Args:
        env: The dialogue env whose observations and actions to give. By default those of
            `Restaurants-v0`, over the slots of `domain` or, without one, of the corpus.
    """
    return track_with_report(corpus, env, domain)[0]


def track_in_layout(corpus: Corpus, layout: Layout) -> Corpus:
    """The corpus with steps for a model of this layout, whichever of its slots the logs have."""
    if not corpus.require_turns().has_acts:
        raise DialgymError("these dialogues have only text, but the reward reads dialogue acts")
    for task, view in VIEWS.items() if layout.slots else ():
        for observation in view.observations:
            summary = Summary(task, layout.slots, view.max_turns, observation)
            if layout_of(summary) == layout:
                return _tracked(corpus, summary)[0]
    raise DialgymError(f"logs cannot be given the states and actions of {layout}")


def can_track(corpus: Corpus) -> bool:
    """Whether the logs have a slot to search by, which `track` needs if it is given no domain."""
    try:
        informable_slots(corpus.require_turns())
    except DialgymError:
        return False
    return True


def track_with_report(
    corpus: Corpus,
    env: gymnasium.Env[Any, Any] | VectorEnv | None = None,
    domain: DomainLike = None,
    slots: tuple[str, ...] = (),
) -> tuple[Corpus, TrackingReport]:
    """Like `track`, and say which turns match no action. `slots` stand in for a domain's."""
    turns = corpus.require_turns()
    if env is None:
        summary = Summary(
            RESTAURANTS, slots or slots_to_track(turns, domain), VIEWS[RESTAURANTS].max_turns
        )
    elif hasattr(env.unwrapped, "world"):
        summary = env.unwrapped.world.summary
    else:
        raise DialgymError(f"logs can be tracked only in a dialogue env, which {env} is not")
    return _tracked(corpus, summary)


def _tracked(corpus: Corpus, summary: Summary) -> tuple[Corpus, TrackingReport]:
    if summary.view.action_of is None:
        raise DialgymError(f"logs cannot be tracked in {summary.task}: use a corpus made by it")
    turns = corpus.require_turns()
    script = script_of(turns, summary.slots)
    room = len(turns) + 2 * len(corpus)
    written = np.zeros((room, len(summary.highest)), dtype=np.float32)
    masks = np.zeros((room, len(summary.actions)), dtype=np.int8)
    actions, lengths = np.zeros(room, dtype=np.int32), np.zeros(len(corpus), dtype=np.int64)
    sources = np.zeros(room, dtype=np.int64)
    greetings = np.array([pack(kind, NO_SLOT, NO_VALUE) for kind in (Kind.HELLO, Kind.BYE)])
    tracker = np.zeros(1, STATE), np.zeros(len(summary.slots), SLOT)
    replay = _compile_replay(summary.view)
    replay(summary.rules(), script, greetings, *tracker, written, masks, actions, sources, lengths)

    count = lengths.sum()
    rows, actions, sources = count + len(corpus), actions[:count], sources[:count]
    steps = Steps(
        layout_of(summary),
        offsets_of(lengths),
        summary.present(written[:rows]) if summary.discrete else written[:rows],
        masks[:rows].view(np.bool_),
        actions,
        np.ones(len(corpus), dtype=np.bool_),
    )
    reasons = _reasons(turns, sources[actions == UNMAPPED], summary)
    return replace(corpus, steps=steps), TrackingReport(summary.slots, len(turns), reasons, sources)


def _reasons(turns: Turns, unmapped: Ints, summary: Summary) -> dict[str, int]:
    system, known = turns.system.take(unmapped), turns.vocabulary
    leading = np.append(system.values, 0)[system.offsets[:-1]] % 2**VALUE_SHIFT  # No value.
    leading[np.diff(system.offsets) == 0] = -1
    reasons = Counter[str]()
    for code, count in zip(*np.unique(leading, return_counts=True), strict=True):
        if code < 0:
            reason = "the system said nothing"
        elif code & FIELD_MASK in (Kind.REQUEST, Kind.CONFIRM):
            reason = f"{known.decode(int(code)).slot!r} is not a slot to search by"
        else:
            reason = f"{summary.task} has no action for {known.kinds[code & FIELD_MASK]!r}"
        reasons[reason] += int(count)
    return dict(reasons.most_common())


@cache
def _compile_replay(view: View) -> Callable[..., None]:
    observe, action_of = view.observe, view.action_of
    assert action_of is not None
    returns_goodbyes = view.returns_goodbyes

    @kernel
    def replay(
        rules: Array,
        script: Script,
        greetings: Ints,
        states: Array,
        slots: Array,
        observations: Floats,
        masks: Ints,
        actions: Ints,
        sources: Ints,
        lengths: Ints,
    ) -> None:
        """Write each step's action and the states around it. `greetings` are hello and goodbye."""
        rule, state, spoken, step = rules[0], states[0], script.system_offsets, 0
        for dialogue in range(len(lengths)):
            start, stop = script.offsets[dialogue], script.offsets[dialogue + 1]
            forget(state, slots)
            observe(rule, state, slots, observations[step + dialogue], masks[step + dialogue])
            for turn in range(start, stop + 1):
                if turn < stop:
                    first, last = script.n_best[turn], script.n_best[turn + 1]
                    acts = script.system[spoken[turn] : spoken[turn + 1]]
                elif returns_goodbyes and heard_goodbye(state):
                    first, last, acts = 0, 0, greetings[1:]
                else:
                    break
                if turn == start and len(acts) == 0 and last > first:  # The user spoke first.
                    acts = greetings[:1]
                alternative = state.venue != NO_VALUE and state.wants_alternative >= BELIEVED
                note_system(state, slots, acts)
                actions[step] = action_of(state, len(slots), alternative)
                sources[step] = turn if turn < stop else IMPLIED
                bounds = script.heard_offsets[first : last + 1]
                note_user(state, slots, script.heard, bounds, script.confidences[first:last])
                # As in the env, a greeting and its reply come before the first action.
                if not (turn == start and state.move == Move.GREET and stop > start + 1):
                    step += 1
                    lengths[dialogue] += 1
                observe(rule, state, slots, observations[step + dialogue], masks[step + dialogue])

    return replay
