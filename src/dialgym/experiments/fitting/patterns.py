"""Things that are said again and again: phrases, like messages, habits and intents."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from dialgym.arrays import Bools, Floats, Ints, group_of_rows, offsets_of
from dialgym.domain import Act

_LEAST_MESSAGES = 5
_LONGEST_PHRASE = 14
# Phrases are sought in the start of each message, which is shorter where there are many.
_CHARACTERS_IN_ALL, _LEAST_READ, _MOST_READ = 3_000_000, 80, 400
# A phrase gives way to a longer one that is in this share of its messages.
_AS_COMMON = 0.8
_MOST_GROUPS, _MESSAGES_A_GROUP, _MOST_GROUPED = 80, 15, 8000
_LEAST_LIKENESS = 0.55  # The cosine between a message and the centre of its group.
_ONE_GROUP = 0.8  # The cosine between centres that stand for the same thing.
_BREAK = -1
_TELLING = {"no", "not", "cannot", "never", "nothing", "again", "already", "still", "why", "call"}
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_PUNCTUATION = r'.,;:!?"()\[\]“”…\u3001\u3002\uff01\uff0c\uff1f'
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_PUNCTUATION}{_UNSPACED}]+|[?!]{{2,}}")
_NO_SPACE = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")


class Pattern(NamedTuple):
    """Something that one speaker says, and the numbers of the turns in which they say it.

    Attributes:
        words: The phrase, the name of an intent or a habit, or a group's most typical message.
        turns: A group's most typical ones come first, and a phrase's shortest.
    """

    kind: Literal["phrase", "group", "habit", "intent"]
    words: str
    turns: Ints


def same_words(one: str, other: str) -> bool:
    """Whether two texts differ in case and punctuation alone."""
    return _split(one) == _split(other)


def _split(text: str, read: int = _MOST_READ) -> list[str]:
    """The words among so many characters, without one that is cut short."""
    words = _WORD.findall(text[:read].lower())
    return words if len(text) <= read else words[:-1]


def phrases(messages: Sequence[str]) -> Iterator[Pattern]:
    """The runs of words that are in several messages. Only those can grow into longer runs.

    One such as "that" or "it is" says nothing, unless it is a whole message.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    fillers = ENGLISH_STOP_WORDS - _TELLING
    read = min(max(_CHARACTERS_IN_ALL // len(messages), _LEAST_READ), _MOST_READ)
    split = [(*_split(text, read), "") for text in messages]
    words, numbers = [word for message in split for word in message], {"": _BREAK}
    tokens = np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int64)
    sizes = np.array(list(map(len, split)), np.int64)
    owners = group_of_rows(offsets_of(sizes))
    found: dict[tuple[str, ...], Ints] = {}
    parts: set[tuple[str, ...]] = set()
    starts, kinds = np.arange(len(tokens)), np.zeros(len(tokens), np.int64)
    for size in range(1, _LONGEST_PHRASE + 1):
        unbroken = tokens[starts + size - 1] != _BREAK
        starts, kinds = starts[unbroken], kinds[unbroken]
        keys = kinds * len(numbers) + tokens[starts + size - 1]
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        order, offsets = starts[np.argsort(kinds, kind="stable")], offsets_of(counts)
        common = counts >= _LEAST_MESSAGES
        for kind in np.flatnonzero(common):
            places = order[offsets[kind] : offsets[kind + 1]]
            run = tuple(words[places[0] : places[0] + size])
            found[run] = np.unique(owners[places])
            shorter = filter(None, (run[:-1], run[1:]))
            parts |= {part for part in shorter if len(found[run]) >= _AS_COMMON * len(found[part])}
        starts, kinds = starts[common[kinds]], kinds[common[kinds]]
    for run, turns in found.items():
        shortest_first = turns[sizes[turns].argsort(kind="stable")]
        is_message = sizes[shortest_first[0]] == len(run) + 1
        if run not in parts and (is_message or not fillers.issuperset(run)):
            yield Pattern("phrase", _NO_SPACE.sub("", " ".join(run)), shortest_first)


def like_messages(messages: Sequence[str], vectors: Floats) -> Iterator[Pattern]:
    """Groups of messages that mean much the same, by k-means on their vectors [messages, width]."""
    from scipy.sparse.csgraph import connected_components
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    spoken = np.flatnonzero([bool(text.strip()) for text in messages])
    count = min(_MOST_GROUPS, len(spoken) // _MESSAGES_A_GROUP)
    if count < 2:
        return
    points = normalize(vectors[spoken] - vectors[spoken].mean(axis=0))
    sample = np.random.default_rng(0).permutation(len(points))[:_MOST_GROUPED]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A bot may have few things to say.
        means = KMeans(count, max_iter=20, random_state=0).fit(points[sample]).cluster_centers_
    centres = normalize(means)
    _, merged = connected_components(centres @ centres.T > _ONE_GROUP)
    cosines = points @ centres.T
    groups, likeness = merged[cosines.argmax(axis=1)], cosines.max(axis=1)
    order = np.argsort(-likeness, kind="stable")
    order = order[likeness[order] >= _LEAST_LIKENESS]
    for group in np.unique(groups[order]):
        turns = spoken[order[groups[order] == group]]
        yield Pattern("group", messages[turns[0]], turns)


def habits(messages: Sequence[str], dialogues: Ints, due: Bools) -> Iterator[Pattern]:
    """Saying nothing in a turn where a reply is `due`, and repeating an earlier message."""
    silent = np.array([not text.strip() for text in messages])
    first: dict[tuple[int, str], int] = {}
    keys = zip(dialogues.tolist(), map(str.lower, messages), strict=True)
    again = np.array([first.setdefault(key, turn) < turn for turn, key in enumerate(keys)])
    yield Pattern("habit", "nothing at all", np.flatnonzero(silent & due))
    yield Pattern("habit", "the same message again", np.flatnonzero(again & ~silent))


def intents(utterances: Sequence[Sequence[Act]], dialogues: Ints) -> Iterator[Pattern]:
    """Each kind of act; each with a slot, as in `request(food)`; and each twice in a row."""
    kinds = [{act.kind for act in acts} for acts in utterances]
    found: dict[str, list[int]] = {}
    for turn, (before, now) in enumerate(pairwise([set(), *kinds])):
        again = before & now if dialogues[turn] == dialogues[turn - 1] else set()
        names = now | {f"{kind} twice in a row" for kind in again}
        names |= {f"{act.kind}({act.slot})" for act in utterances[turn] if act.slot}
        for name in sorted(names):
            found.setdefault(name, []).append(turn)
    return (Pattern("intent", name, np.array(turns)) for name, turns in found.items())
