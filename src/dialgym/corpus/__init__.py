"""Dialogues in columns, with their ratings; and the readers and writers of corpora."""

from dialgym.corpus.columns import Votes
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.layout import Layout, Role
from dialgym.corpus.records import Dialogue, Episode, Turn, Vote
from dialgym.corpus.steps import UNMAPPED, Steps, Transitions
from dialgym.corpus.turns import Ragged, Turns

__all__ = [
    "UNMAPPED",
    "Corpus",
    "Dialogue",
    "Episode",
    "Layout",
    "Ragged",
    "Role",
    "Steps",
    "Transitions",
    "Turn",
    "Turns",
    "Vote",
    "Votes",
]
