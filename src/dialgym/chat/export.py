"""A chat database as a corpus."""

from collections import defaultdict

from dialgym.chat.conversation import GREETING
from dialgym.chat.scales import YES_NO
from dialgym.chat.store import OPERATOR, ChatStore, ConversationRow, Exchange
from dialgym.corpus import Corpus, Dialogue, Turn, Vote
from dialgym.errors import DialgymError, note
from dialgym.files import PathLike


def read_chats(database: PathLike) -> Corpus:
    """Every conversation in which the caller spoke, open ones too. A server may be running.

    Each rater's rating is a vote. Only those that the operator's queue drew have a chance above 0.
    Under yes and no, a dialogue's success is the operator's vote, or else the caller's.

    A dialogue's id is its number on the operator's page; one that has not ended has no number yet,
    and is "open-" and another. The tag `ending` says how it ended.
    """
    with ChatStore.for_reading(database) as store:
        votes, yes_or_no = _votes(store), store.scale() == YES_NO
        dialogues = [
            _dialogue(row, exchanges, votes[row.dialogue], yes_or_no)
            for row in store.conversations()
            if (exchanges := store.exchanges(row.number))
        ]
    if not dialogues:
        raise DialgymError(f"{database}: no caller has said anything yet")
    return Corpus.from_dialogues(dialogues)


def _votes(store: ChatStore) -> dict[int | None, list[Vote]]:
    """By dialogue. The query rule never asks about some dialogues, so its picks are no sample."""
    sample, votes = store.sample(store.pool()), defaultdict[int | None, list[Vote]](list)
    chances, later = sample.chances_of_ratings(), store.dialogue_count() - len(sample.thresholds())
    if chances and later:
        note(
            f"{store.path}: {later:,} dialogues ended after the last answer in the rating queue, "
            "so its sample says nothing of them"
        )
    for dialogue, rater, rating, _ in store.votes():
        chance = chances.get(dialogue, 0.0) if rater == OPERATOR else 0.0
        votes[dialogue].append(Vote(rating, rater, chance))
    return votes


def _dialogue(
    row: ConversationRow, exchanges: list[Exchange], votes: list[Vote], yes_or_no: bool
) -> Dialogue:
    replies = zip([None, *exchanges], [*exchanges, None], strict=True)
    turns = [_turn(row.greeting, system, user) for system, user in replies]
    # The conversation's own id stays behind: with it anyone could read, rate or end the chat.
    id = f"open-{row.number}" if row.dialogue is None else str(row.dialogue + 1)
    success = bool(votes[-1].rating) if votes and yes_or_no else None
    return Dialogue(id, turns, votes=votes, success=success, tags={"ending": row.ending or "open"})


def _turn(greeting: str, system: Exchange | None, user: Exchange | None) -> Turn:
    """The reply of one exchange, and the message of the next."""
    return Turn(
        system.acts if system else GREETING,
        user.heard if user else (),
        system_text=system.reply if system else greeting,
        user_text=user.text if user else "",
        recognised=user.readings if user and len(user.readings) > 1 else (),
        probability=system.probability if system else None,
        override="rule" if system and system.overridden else "",
    )
