"""The slots whose values are times or numbers, as understanding and the search see them."""

from collections.abc import Mapping
from typing import NamedTuple

from dialgym.domain import Domain, Slot
from dialgym.domain.measures import has_direction, is_limited_above, unit_of
from dialgym.domain.notation import write_figure, write_time
from dialgym.domain.quantities import TIME, amount_of
from dialgym.language.slots import concept, scale_of, unit_in_name


class Gauge(NamedTuple):
    """One such slot.

    Attributes:
        low: The least amount that a venue has; `high` is the greatest.
        listed: The amounts that the slot lists one by one, in its own spelling.
        usual: The bound that a bare amount stands for, or "" if it means just that amount.
    """

    scale: str
    concept: str
    unit: str
    low: float
    high: float
    listed: Mapping[float, str]
    usual: str

    def write(self, amount: float) -> str:
        plain = write_time(amount) if self.scale == TIME else write_figure(amount, self.unit)
        return self.listed.get(amount, plain)

    def is_plausible(self, value: str) -> bool:
        amount = amount_of(self.scale, value) or 0
        return self.scale == TIME or self.low / 3 <= amount <= 2 * self.high

    def bound_for(self, value: str) -> str:
        """A train "at 9" may leave a little later, and a laptop "for £600" may cost less."""
        is_exact = value in self.listed.values() and self.concept not in ("leaves", "arrives")
        return "" if is_exact else self.usual


def gauges_of(domain: Domain) -> dict[str, Gauge]:
    """By the slot's name. A departure comes first, and then a price: they are likeliest meant."""
    found = {slot.name: _gauge(domain, slot) for slot in domain.informable if scale_of(slot)}
    likeliest = {"leaves": 0, "price range": 1}
    return dict(sorted(found.items(), key=lambda item: likeliest.get(item[1].concept, 2)))


def _gauge(domain: Domain, slot: Slot) -> Gauge:
    scale = scale_of(slot)
    held = dict.fromkeys(value for venue in domain.venues for value in venue.get(slot.name, ()))
    amounts = [amount_of(scale, value) or 0 for value in held or slot.values]
    listed = {a: value for value in slot.values if (a := amount_of(scale, value)) is not None}
    ceiling = is_limited_above(slot.name, scale)
    is_exact = scale != TIME and listed and not (ceiling and has_direction(slot.name))
    usual = "" if is_exact else "at_most" if ceiling else "at_least"
    unit = "" if scale == TIME else unit_of((*held, *slot.values)) or unit_in_name(slot)
    return Gauge(scale, concept(slot), unit, min(amounts), max(amounts), listed, usual)
