"""A chat database as a corpus."""

from dialgym.chat.conversation import GREETING
from dialgym.chat.store import Exchange, Store, Summary
from dialgym.corpus import Corpus, Dialogue, Turn, Vote
from dialgym.errors import DialgymError
from dialgym.files import PathLike


def read_chats(database: PathLike) -> Corpus:
    """Every conversation in which the caller spoke, open ones too. A server may be running.

    A rating is both the dialogue's vote, 1 or 0, and its success.
    """
    store = Store.for_reading(database)
    try:
        dialogues = [
            _dialogue(summary, exchanges)
            for summary in store.conversations()
            if (exchanges := store.exchanges(summary.number))
        ]
    finally:
        store.close()
    if not dialogues:
        raise DialgymError(f"{database}: no caller has said anything yet")
    return Corpus.from_dialogues(dialogues)


def _dialogue(summary: Summary, exchanges: list[Exchange]) -> Dialogue:
    turns, acts, reply = [], GREETING, summary.greeting
    for exchange in exchanges:
        recognised = exchange.readings if len(exchange.readings) > 1 else ()
        turns.append(Turn(acts, exchange.heard, None, reply, exchange.text, recognised=recognised))
        acts, reply = exchange.acts, exchange.reply
    turns.append(Turn(acts, system_text=reply))
    if summary.rating is None:
        return Dialogue(summary.id, turns)
    vote = Vote(summary.rating, summary.rater or "")
    return Dialogue(summary.id, turns, votes=[vote], success=bool(summary.rating))
