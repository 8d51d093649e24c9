"""The built-in town's railway: a week of invented trains to and from nine other stations."""

from functools import cache
from itertools import product

from dialgym.domain.domain import Domain, Slot
from dialgym.domain.measures import usual_bounds
from dialgym.domain.notation import write_time
from dialgym.domain.quantities import TIME

_TOWN = "Wendlebury"
#: The minutes from the town to each station.
_STATIONS = {
    **{"Ashcombe": 17, "Brackwater": 28, "Dunmarsh": 38, "Fernhollow": 47, "Harrowmere": 51},
    **{"Kelderby": 64, "Oxbury": 79, "Saltreach": 88, "Thornwick": 105},
}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FIRST, _INTERVAL, _DAILY = 5 * 60, 100, 10


@cache
def trains() -> Domain:
    """Five slots, of which two are times and two share their values. There are 1,260 trains."""
    routes = [route for far in _STATIONS for route in ((_TOWN, far), (far, _TOWN))]
    venues: list[dict[str, tuple[str, ...]]] = []
    for (line, (start, end)), day, run in product(enumerate(routes), _DAYS, range(_DAILY)):
        minutes = _STATIONS[end if start == _TOWN else start]
        leaves = _FIRST + (7 + 37 * line) % _INTERVAL + run * _INTERVAL
        fare = (20 + 2 * minutes) * (8 if day in _DAYS[5:] else 10) // 10
        cells = {
            "name": f"TR{1000 + 7919 * len(venues) % 9000}",
            "departure": start,
            "destination": end,
            "day": day,
            "leaveat": write_time(leaves),
            "arriveby": write_time(leaves + minutes),
            "price": f"£{fare / 10:.2f}",
            "duration": f"{minutes} minutes",
        }
        venues.append({slot: (cell,) for slot, cell in cells.items()})
    stations = tuple(sorted((_TOWN, *_STATIONS)))
    slots = [Slot(name, stations, essential=True) for name in ("departure", "destination")]
    slots.append(Slot("day", _DAYS, essential=True))
    for name, label in ("leaveat", "departure time"), ("arriveby", "arrival time"):
        bounds = usual_bounds(name, TIME, {venue[name][0] for venue in venues})
        slots.append(Slot(name, bounds, label, scale=TIME))
    return Domain("train", tuple(slots), (Slot("duration"), Slot("price")), tuple(venues))
