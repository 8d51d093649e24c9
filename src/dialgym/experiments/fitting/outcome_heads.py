"""Each task's outcomes, with the hidden ones estimated from simulated dialogues."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit

from dialgym.arrays import Floats, Ints, group_of_rows
from dialgym.corpus import Corpus, Steps
from dialgym.rewards.features.outcomes import (
    SUCCESS,
    TURNS,
    Head,
    Outcome,
    inputs_of,
)

_OFFERS = "offer", "alternative"
_QUESTIONS = "request", "confirm", "select"
# Real callers say goodbye however they were served, so no estimate may read how a call ends. The
# observation's own clock depends on `max_turns`.
_UNREAD = "bye", "thankyou", "turn"
_RIDGE = 0.1
_LATE = Outcome("turns after the eighth", -1, [Head({"constant": -15, "time": 2}, logistic=True)])


def _counted(name: str, *actions: str, reads: str = "constant") -> Outcome:
    return Outcome(name, -1, [Head({reads: 1.0}, actions)])


def restaurant_outcomes(corpora: Sequence[Corpus]) -> list[Outcome]:
    """From dialogues that are rated with their numbers of wrong offers."""
    blank = _blank(corpora)
    success = _fit([Head(blank, at_end=True, logistic=True)], corpora, successes=True)
    wrong_offers = _fit([Head(blank, _OFFERS, logistic=True)], corpora)
    return [
        Outcome(SUCCESS, 1, success),
        _counted(TURNS),
        _LATE,
        _counted("questions", "request", reads="after system ask"),
        _counted("confirmations", "confirm", reads="after system confirm"),
        _counted("choices between two values", "select", reads="after system select"),
        _counted("offers", *_OFFERS, reads="after system offer"),
        Outcome("wrong offers", -1, wrong_offers),
        _counted("searches with no match", *_OFFERS, reads="after system no match"),
        _counted("asking for more", "ask for more", reads="after system ask more"),
        _counted("silent turns", reads="after system silence"),
        _counted("turns that the system repeats", reads="after said before"),
        _counted("wishes that the caller repeats", reads="after user restated"),
        _counted("questions left waiting", *_QUESTIONS, *_OFFERS, reads="before open request"),
    ]


def trip_outcomes(offers: Sequence[Corpus], bookings: Sequence[Corpus]) -> list[Outcome]:
    """From dialogues rated with their numbers of wrong offers, and of wrong bookings."""
    wrong_bookings = _fit([Head(_blank(bookings), ("book",), logistic=True)], bookings)
    return [
        *restaurant_outcomes(offers),
        _counted("bookings", "book", reads="after system book"),
        Outcome("wrong bookings", -1, wrong_bookings),
    ]


def _blank(corpora: Sequence[Corpus]) -> dict[str, float]:
    inputs = inputs_of(corpora[0].require_steps().layout)
    return {name: 0.0 for name in inputs if name.split()[-1] not in _UNREAD}


def town_info_outcomes(corpora: Sequence[Corpus]) -> list[Outcome]:
    """From dialogues that are rated with their numbers of wrong slots."""

    def heads(logistic: bool, *counts: str) -> list[Head]:
        # The counts do not show how a slot was confirmed, so that is charged as it happens.
        implicit = Head({"after confirmed": 0.0, "before confirmed": 0.0}, ("confirm and ask",))
        return [Head(dict.fromkeys(counts, 0.0), at_end=True, logistic=logistic), implicit]

    known = "after filled", "after confirmed"
    success = _fit(heads(True, "constant", "after empty", *known), corpora, successes=True)
    return [
        Outcome(SUCCESS, 1, success),
        _counted(TURNS),
        _LATE,
        _counted("confirmations", "confirm"),
        _counted("implicit confirmations", "confirm and ask"),
        Outcome("empty slots", -1, [Head({"after empty": 1.0}, at_end=True)]),
        Outcome("wrong slots", -1, _fit(heads(False, *known), corpora)),
    ]


def _fit(heads: list[Head], corpora: Sequence[Corpus], successes: bool = False) -> list[Head]:
    """The weights w that minimise Σ (total − truth)² + λ·|w|² over the dialogues.

    The truth is each dialogue's success, or else its rating, which holds the count to estimate.
    """
    truths = np.concatenate([c.successes if successes else c.ratings for c in corpora])
    parts = [_read(head, [corpus.require_steps() for corpus in corpora]) for head in heads]
    cuts = np.cumsum([len(head.weights) for head in heads])

    def loss(flat: Floats) -> tuple[float, Floats]:
        totals, slopes = np.zeros(len(truths)), []
        for head, (x, dialogues), w in zip(heads, parts, np.split(flat, cuts[:-1]), strict=True):
            logits = (x @ w.astype(np.float32)).astype(np.float64)
            values = expit(logits) if head.logistic else logits
            totals += np.bincount(dialogues, values, len(truths))
            slopes.append(values * (1 - values) if head.logistic else np.ones(len(values)))
        errors = totals - truths
        gradients = [
            (errors[d] * slope).astype(np.float32) @ x
            for (x, d), slope in zip(parts, slopes, strict=True)
        ]
        penalised = errors @ errors + _RIDGE * flat @ flat
        return penalised / 2, np.concatenate(gradients) + _RIDGE * flat

    found = minimize(
        loss, np.zeros(cuts[-1]), jac=True, method="L-BFGS-B", options={"maxiter": 200}
    )
    weights = iter(found.x.round(4).tolist())
    return [
        replace(head, weights={k: w for k in head.weights if (w := next(weights))})
        for head in heads
    ]


def _read(head: Head, parts: Sequence[Steps]) -> tuple[Floats, Ints]:
    """A head's inputs [turns, weights] where it applies, and the dialogue of each such turn."""
    layout, rows, owners, count = parts[0].layout, [], [], 0
    readers = np.column_stack([*map(inputs_of(layout).__getitem__, head.weights)])
    for steps in parts:
        before, actions, after, times, ended = steps.transitions()
        applies = np.isin(actions, layout.actions_with(*head.actions)) | (not head.actions)
        applies &= ended | (not head.at_end)
        taken = actions[:, None] == np.arange(len(layout.actions) + 1)
        rows.append(np.column_stack([taken, before, after, times])[applies] @ readers)
        owners.append(count + group_of_rows(steps.offsets)[applies])
        count += len(steps.terminated)
    return np.concatenate(rows, dtype=np.float32), np.concatenate(owners)
