"""The turn, written once: ground the action, sample the user, pass the channel, track, observe.

It runs on a batch of dialogues held in a few arrays, one row each.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import inlined, kernel
from dialgym.domain.vocabulary import NO_SLOT, NO_VALUE, Kind
from dialgym.simulation.channel import MAX_HYPOTHESES
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.held_out import count_held_out
from dialgym.simulation.task import TURNS, DialogueTask
from dialgym.simulation.tastes import paid_by_turn, score
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.codes import pack

# Restaurants' reward (Su et al. 2016), which the on-line rewards pay too.
SUCCESS_REWARD, TURN_REWARD = 20.0, -1.0

# What `advance` does in a dialogue that is under way: nothing; take its action; or say the acts
# that stand in `system`.
WAIT, ACT, SAY = range(3)

# How much of the batch's buffers the last turn filled.
SPEECH = np.dtype(
    [
        ("system_count", "i4"),
        ("said_count", "i4"),
        ("hypothesis_count", "i4"),
        ("bounds", "i4", MAX_HYPOTHESES + 1),
        ("confidences", "f4", MAX_HYPOTHESES),
    ],
    align=True,
)


class Batch(NamedTuple):
    """Everything that changes. `states` and `slots` are the tracker's; `minds` and `wishes` hidden.

    Attributes:
        system, said, heard: The last turn's acts; `speech` says how many.
        counts: [dialogues, counts] What the score weighs, so far.
        scores, outcomes: [dialogues], [counts, dialogues] Set where a dialogue has ended.
    """

    states: Array
    slots: Array
    minds: Array
    wishes: Array
    speech: Array
    system: Ints
    said: Ints
    heard: Ints
    actions: Ints
    observations: Floats
    masks: Ints
    rewards: Floats
    ended: Bools
    counts: Ints
    scores: Floats
    outcomes: Ints


@cache
def compile_turn(task: DialogueTask) -> Callable[..., int]:
    """The turn, with one task's functions built in."""
    greets, ground, observe = task.view.greets, task.view.ground, task.view.observe
    _, forget, note_system, note_user = task.view.tracker
    draw_goal, reply, transmit = task.draw_goal, task.reply, task.transmit
    count_turn, count_ending = task.count_turn, task.count_ending
    running, held_out = 1 + max(map(task.counts.index, task.running)), len(task.counts)

    @kernel
    def advance(
        batch: Batch,
        rules: Array,
        prices: Floats,
        catalogue: Catalogue,
        user: UserTables,
        noise: Array,
        start: int,
        stop: int,
        mode: int,
    ) -> int:
        """Begin anew the dialogues that have ended, and do in the others what `mode` says.

        Returns how many of them ended; or -1, with nothing changed, if an action is out of range.
        """
        rule, ended = rules[0], 0
        if mode == ACT and not _in_range(batch.actions[start:stop], batch.masks.shape[1]):
            return -1
        for row in range(max(start, 0), stop):  # Known not to be negative, a row needs no wrapping.
            beginning = batch.ended[row]
            if mode == WAIT and not beginning:
                continue
            state, slots, counts = batch.states[row], batch.slots[row], batch.counts[row]
            mind, wishes, speech = batch.minds[row], batch.wishes[row], batch.speech[row]
            system, action, length = batch.system[row], batch.actions[row], 0
            if beginning:
                forget(state, slots)
                draw_goal(mind, wishes, user, catalogue)
                for k in range(held_out):
                    counts[k] = 0
                system[0], length = pack(Kind.HELLO, NO_SLOT, NO_VALUE), int(greets)
            elif mode == SAY:
                length = speech.system_count
            elif batch.masks[row, action]:
                length = ground(state, slots, catalogue, action, system)
            speech.system_count, speech.said_count, speech.hypothesis_count = length, 0, 0
            if greets or not beginning:
                system, said = system[:length], batch.said[row]
                heard, bounds = batch.heard[row], speech.bounds
                note_system(state, slots, catalogue, system)
                length = reply(rule, mind, wishes, user, catalogue, state, system, said)
                if length >= 0:
                    speech.said_count = length
                    speech.hypothesis_count = transmit(
                        mind, noise[0], catalogue, said[:length], heard, bounds, speech.confidences
                    )
                confidences = speech.confidences[: speech.hypothesis_count]
                note_user(state, slots, catalogue, heard, bounds, confidences)
            observe(rule, state, slots, batch.observations[row], batch.masks[row])

            paid = paid_by_turn(prices, counts, running)
            counts[TURNS] = state.turn
            count_turn(state, mind, counts)
            batch.ended[row] = (mind.gone | (state.turn >= rule.max_turns)) & (not beginning)
            if batch.ended[row]:
                count_ending(slots, mind, wishes, catalogue, counts)
                counts[held_out] = count_held_out(slots)
                for k in range(held_out + 1):
                    batch.outcomes[k, row] = counts[k]
                batch.scores[row] = due = score(prices, counts)
                ended += 1
            else:
                due = paid_by_turn(prices, counts, running)
            batch.rewards[row] = due - paid
        return ended

    return advance


@inlined
def _in_range(actions: Ints, count: int) -> bool:
    outside = False
    for row in range(len(actions)):
        outside |= (actions[row] < 0) | (actions[row] >= count)
    return not outside
