"""Understanding for a bare tracker, which takes every wish as an `inform`."""

from collections.abc import Sequence

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.language.mentions import RELATIONS, bound_as_wish
from dialgym.language.understanding import Understanding


class PlainUnderstanding:
    """Reads text into the acts of simulated callers, such as `inform(leaveat=after 09:00)`."""

    def __init__(self, domain: Domain) -> None:
        self._understand = Understanding(domain)
        self._scales = {slot.name: slot.scale for slot in domain.informable if slot.scale}

    def __call__(self, text: str, system: Sequence[Act] = ()) -> tuple[Hypothesis, ...]:
        heard = self._understand(text, system)
        return tuple(Hypothesis(tuple(self._plain(a, acts) for a in acts), p) for acts, p in heard)

    def _plain(self, act: Act, others: Sequence[Act]) -> Act:
        kind, slot, value = act
        if kind in RELATIONS and value and slot in self._scales:
            return Act("inform", slot, bound_as_wish(kind, value, self._scales[slot]))
        if kind == "prefer" and all(other[:2] != ("inform", slot) for other in others):
            return Act("inform", slot, value)
        return act
