"""What the operator sees: how the chat is doing, and transcripts with the model's guess."""

from typing import Any

import numpy as np

from dialgym.chat.service import ChatService
from dialgym.chat.store import CALLER, ChatStore, ConversationRow
from dialgym.domain import format_acts
from dialgym.rewards.online.active import ActiveLearner

PAGE = 25
_MOST_POINTS = 60
_RECENT = 100


def overview(service: ChatService, reward: ActiveLearner) -> dict[str, Any]:
    """Totals, and a curve of at most 60 points. `success` is the latest model's mean chance."""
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
    _, asked, _, vanished = tallies.sum(axis=0).tolist()
    given, total = service.store.rating_totals()
    return {
        "noun": service.domain.noun,
        "policy": service.learning.agent_name,
        "policy_learns": service.learning.improves,
        "dialogues": count,
        "open": service.open_count,
        "vanished": vanished,
        "asked": asked,
        "given": given,
        "total": total,
        "success": curve[-1]["success"] if given and curve else None,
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
            "probability": reward.probability(row.dialogue),
            "unsure": reward.wants_rating(row.dialogue),
            **transcript(store, row, with_acts=True),
            **_votes(store, row.dialogue),
        }
        for row in store.dialogues(below, PAGE, unrated)
        if row.dialogue is not None
    ]


def transcript(store: ChatStore, row: ConversationRow, with_acts: bool = False) -> dict[str, Any]:
    """A conversation's words and the caller's rating; for the operator, also what was meant."""
    exchanges = []
    for exchange in store.exchanges(row.number):
        shown: dict[str, object] = {"text": exchange.text, "reply": exchange.reply}
        if with_acts:
            shown["understood"] = format_acts(exchange.heard[0].acts if exchange.heard else ())
            shown |= {"probability": exchange.probability, "overridden": exchange.overridden}
        exchanges.append(shown)
    rating = store.scale().shown(store.ratings(row.dialogue).get(CALLER))
    return {"greeting": row.greeting, "exchanges": exchanges, "rating": rating}


def _votes(store: ChatStore, dialogue: int) -> dict[str, Any]:
    """All of them; and as `rating` the operator's, or else the caller's."""
    scale = store.scale()
    votes = {rater: scale.shown(rating) for rater, rating in store.ratings(dialogue).items()}
    rater, rating = next(reversed(votes.items()), (None, None))
    return {"votes": votes, "rating": rating, "rater": rater}
