"""A chat database as a corpus."""

from dialgym.chat.conversation import GREETING
from dialgym.chat.store import ChatStore, ConversationRow, Exchange
from dialgym.corpus import Corpus, Dialogue, Turn, Vote
from dialgym.errors import DialgymError
from dialgym.files import PathLike


def read_chats(database: PathLike) -> Corpus:
    """Every conversation in which the caller spoke, open ones too. A server may be running.

    A rating is both the dialogue's vote, 1 or 0, and its success. A dialogue's id is its number
    on the operator's page; one that has not ended has no number yet, and is "open-" and another.
    """
    with ChatStore.for_reading(database) as store:
        dialogues = [
            _dialogue(row, exchanges)
            for row in store.conversations()
            if (exchanges := store.exchanges(row.number))
        ]
    if not dialogues:
        raise DialgymError(f"{database}: no caller has said anything yet")
    return Corpus.from_dialogues(dialogues)


def _dialogue(row: ConversationRow, exchanges: list[Exchange]) -> Dialogue:
    turns, acts, reply = [], GREETING, row.greeting
    for exchange in exchanges:
        recognised = exchange.readings if len(exchange.readings) > 1 else ()
        turns.append(Turn(acts, exchange.heard, None, reply, exchange.text, recognised=recognised))
        acts, reply = exchange.acts, exchange.reply
    turns.append(Turn(acts, system_text=reply))
    # The conversation's own id stays behind: with it anyone could read, rate or end the chat.
    id = f"open-{row.number}" if row.dialogue is None else str(row.dialogue + 1)
    if row.rating is None:
        return Dialogue(id, turns)
    vote = Vote(row.rating, row.rater or "")
    return Dialogue(id, turns, votes=[vote], success=bool(row.rating))
