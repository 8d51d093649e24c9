"""The shipped prior: what each public rated corpus says about how well a turn went."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.stored import Format, Stored

# Dialogues come from a source if so many of them, and so large a share, have its marks.
_LEAST_MARKED, _LEAST_SHARE = 3, 0.02
_LEAST_LETTERS = 24  # A shorter message might be anybody's.


@dataclass(frozen=True, eq=False)
class TextPrior(Stored):
    """For each source, a linear head from a turn's vectors and form to its rating.

    Attributes:
        sources: The family of each public corpus. A family's heads are averaged.
        heads: For each encoder's fingerprint, [sources, features].
        marks: For each source, the `marks_of` its dialogues.
    """

    file_format = Format("text prior", fields={"sources": dict, "heads": dict, "marks": dict})

    sources: dict[str, str]
    heads: dict[str, Floats]
    marks: dict[str, Array]

    def heads_for(self, fingerprint: str, marks: Array) -> dict[str, Floats]:
        """Each family's head, without the sources that the marked dialogues come from.

        So a public corpus is never judged by a prior that has seen its ratings.
        """
        families: dict[str, list[Floats]] = {}
        for source, head in zip(self.sources, self.heads.get(fingerprint, ()), strict=False):
            marked = np.isin(marks, self.marks[source]).sum()
            if marked < max(_LEAST_MARKED, _LEAST_SHARE * len(marks)):
                families.setdefault(self.sources[source], []).append(head)
        return {family: np.mean(heads, axis=0) for family, heads in families.items()}


@cache
def shipped_prior() -> TextPrior:
    with files("dialgym.rewards.data").joinpath("text-prior.npz").open("rb") as file:
        return TextPrior.load(file)


def marks_of(longest_messages: list[str]) -> Array:
    """Short hashes that tell dialogues apart, however their text was spaced or punctuated."""
    letters = (re.sub(r"\W", "", text[:1000].lower()) for text in longest_messages)
    hashes = (
        hashlib.blake2b(text.encode(), digest_size=4).digest()
        for text in letters
        if len(text) >= _LEAST_LETTERS
    )
    return np.unique(np.frombuffer(b"".join(hashes), "<u4"))
