"""From the notation of acts to their codes."""

from array import array
from functools import partial

import numpy as np

from dialgym.arrays import offsets_of
from dialgym.corpus.memo import Memo
from dialgym.corpus.turns import Ragged
from dialgym.domain import Act, Vocabulary, parse_acts
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.spelling import standard_act
from dialgym.errors import DialgymError
from dialgym.tables.cells import fold, name_key

MAX_UTTERANCE = 20_000

_PART = 100_000
_KINDS = {*Vocabulary().kinds, "ack"}


class Utterances:
    """Numbers each different utterance, so that each is parsed and coded only once."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self._codes, self._lengths = array("q"), array("q")
        self._slots: dict[str, str] = {}
        self._values: dict[tuple[str, str], str] = {}
        # A bare "don't care" is about the slot just asked, so replies are numbered by question.
        self.replies_to = Memo[str, Memo[str, int]](lambda slot: Memo(partial(self._reply, slot)))
        self.prompts = Memo(self._prompt)

    def rows(self, numbers: "array[int]") -> Ragged:
        table = Ragged(np.asarray(self._codes), offsets_of(np.asarray(self._lengths)))
        picks = np.asarray(numbers)
        offsets = offsets_of(np.asarray(self._lengths)[picks])
        codes = np.empty(offsets[-1], dtype=np.int64)
        # In parts, since taking all at once needs four times the result's memory.
        for start in range(0, len(picks), _PART):
            part = table.take(picks[start : start + _PART]).values
            codes[offsets[start] : offsets[start] + len(part)] = part
        return Ragged(codes, offsets)

    def _prompt(self, text: str) -> tuple[int, Memo[str, int]]:
        acts = self._read(text)
        asked = {act.slot for act in acts if act.kind == "request"} or {
            act.slot for act in acts if act.kind in ("confirm", "select")
        }
        return self._number(acts), self.replies_to[asked.pop() if len(asked) == 1 else ""]

    def _reply(self, asked: str, text: str) -> int:
        acts = self._read(text)
        bare = Act("inform", "", DONT_CARE)
        if asked and bare in acts:
            acts = list(dict.fromkeys(a._replace(slot=asked) if a == bare else a for a in acts))
        return self._number(acts)

    def _read(self, text: str) -> list[Act]:
        """Standard acts, in which the first spelling of a slot or value stands for all."""
        if len(text) > MAX_UTTERANCE:
            raise DialgymError(f"an utterance is over the limit of {MAX_UTTERANCE:,} characters")
        parsed = list(filter(None, map(standard_act, parse_acts(text))))
        if len(parsed) > 1 and "(" not in text and not {a.kind for a in parsed} <= _KINDS:
            raise DialgymError(f"{text[:60]!r} is words, not acts such as inform(food=thai)")
        acts = []
        for kind, spelt, value in parsed:
            slot = self._slots.setdefault(name_key(spelt), spelt)
            acts.append(Act(kind, slot, self._values.setdefault((slot, fold(value)), value)))
        return acts

    def _number(self, acts: list[Act]) -> int:
        self._codes.extend(map(self.vocabulary.encode, acts))
        self._lengths.append(len(acts))
        return len(self._lengths) - 1
