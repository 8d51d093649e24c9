"""What the operator sees: how the chat is doing, and transcripts with the model's verdict."""

from typing import Any

import numpy as np

from dialgym.chat.service import ChatService
from dialgym.chat.store import ChatStore, ConversationRow
from dialgym.domain import format_acts
from dialgym.rewards.online.active import ActiveLearner

PAGE = 25
_MOST_POINTS = 60
_RECENT = 100


def overview(service: ChatService, reward: ActiveLearner) -> dict[str, Any]:
    """Totals, and a curve of at most 60 points. Every estimate is the latest model's."""
    count = reward.dialogues
    chances = reward.probabilities() if count else np.zeros(0)
    width = max(1, -(-count // _MOST_POINTS))
    tallies = np.array(service.store.tallies(count, width), dtype=np.int64).reshape(-1, 4)
    totals = tallies.cumsum(axis=0)
    # Each point looks back a tenth of the way, so that the curve is smooth at any length.
    window = max(width, min(_RECENT, max(10, count // 10)))
    curve = [
        {
            "dialogues": end,
            "success": float(chances[max(0, end - window) : end].mean()),
            "asked": asked,
            "given": given,
        }
        for end, asked, given, _ in totals.tolist()
    ]
    _, asked, given, vanished = tallies.sum(axis=0).tolist()
    return {
        "noun": service.domain.noun,
        "policy": service.learning.agent_name,
        "policy_learns": service.learning.improves,
        "dialogues": count,
        "open": service.open_count,
        "vanished": vanished,
        "asked": asked,
        "given": given,
        "success": curve[-1]["success"] if given else None,
        "window": min(window, count),
        "curve": curve,
    }


def dialogues(
    store: ChatStore, reward: ActiveLearner, before: int | None, unrated: bool
) -> list[dict[str, Any]]:
    """A page of finished dialogues, newest first. `number` counts from 1."""
    below = reward.dialogues if before is None else min(before - 1, reward.dialogues)
    return [
        {
            "id": row.id,
            "number": row.dialogue + 1,
            "opened": row.opened,
            "ending": row.ending,
            "asked": bool(row.asked),
            "rater": row.rater,
            "probability": reward.probability(row.dialogue),
            "unsure": reward.wants_rating(row.dialogue),
            **transcript(store, row, with_acts=True),
        }
        for row in store.dialogues(below, PAGE, unrated)
        if row.dialogue is not None
    ]


def transcript(store: ChatStore, row: ConversationRow, with_acts: bool = False) -> dict[str, Any]:
    """A conversation's words and its rating; for the operator, also what was understood."""
    exchanges = []
    for exchange in store.exchanges(row.number):
        exchanges.append({"text": exchange.text, "reply": exchange.reply})
        if with_acts:
            exchanges[-1]["understood"] = format_acts(
                exchange.heard[0].acts if exchange.heard else ()
            )
    rating = None if row.rating is None else bool(row.rating)
    return {"greeting": row.greeting, "exchanges": exchanges, "rating": rating}
