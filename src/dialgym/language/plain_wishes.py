"""Understanding for a bare tracker, which takes every wish as an `inform`."""

from collections.abc import Sequence

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.domain.quantities import TIME
from dialgym.language.mentions import RELATIONS
from dialgym.language.understanding import Understanding


class PlainUnderstanding:
    """Reads text into the acts of simulated callers, such as `inform(leaveat=after 09:00)`."""

    def __init__(self, domain: Domain) -> None:
        self._understand = Understanding(domain)
        self._scales = {slot.name: slot.scale for slot in domain.informable if slot.scale}

    def __call__(self, text: str, system: Sequence[Act] = ()) -> tuple[Hypothesis, ...]:
        heard = self._understand(text, system)
        return tuple(Hypothesis(tuple(map(self._plain, acts)), chance) for acts, chance in heard)

    def _plain(self, act: Act) -> Act:
        kind, slot, value = act
        if kind in RELATIONS and value and slot in self._scales:
            return Act("inform", slot, f"{RELATIONS[kind][-(self._scales[slot] == TIME)]} {value}")
        return Act("inform", slot, value) if kind == "prefer" else act
