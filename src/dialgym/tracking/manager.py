"""The system's side of one live dialogue: the environments' tracker, masks and grounding."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple, cast

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import kernel
from dialgym.domain import Act, Domain, DomainLike, Hypothesis, as_domain
from dialgym.domain.trips import TripDomain, TripDomainLike, as_trip_domain
from dialgym.domain.vocabulary import NO_SLOT
from dialgym.errors import check_choice, check_count
from dialgym.tracking.catalogue import Catalogue, index_venues, with_wishes
from dialgym.tracking.summary import RESTAURANTS, TRIPS, VIEWS, Summary
from dialgym.tracking.tracker import BELIEVED, SLOT, Move
from dialgym.tracking.trip_catalogue import NO_TOPIC, TripCatalogue, index_topics
from dialgym.tracking.trip_tracker import MOST_HEARD, on_topic
from dialgym.tracking.view import Tracker, View


class DialogueManager:
    """Call `greet`, then `hear` and `act` in turn. Nothing in it is random.

    The arguments mean what they do for the environment named by `task`. On a trip, acts name
    their topic, as in `inform(hotel area=north)`.
    """

    def __init__(
        self,
        domain: TripDomainLike = None,
        task: str = RESTAURANTS,
        observation: str | None = None,
        max_turns: int | None = None,
        masks: bool = True,
    ) -> None:
        check_choice("task", task, VIEWS)
        self._topics: TripCatalogue | None = None
        if task == TRIPS:
            self._trip = as_trip_domain(domain)
            self._topics, self._shared_vocabulary = index_topics(self._trip)
            names, count = self._trip.subjects, len(self._topics.meanings)
        else:
            self._domain = as_domain(cast(DomainLike, domain))
            self._catalogue, self._shared_vocabulary = index_venues(self._domain)
            names, count = self._domain.informable_names, len(self._domain.informable)
        self.summary = Summary(
            task,
            names,
            max_turns or VIEWS[task].max_turns,
            observation or VIEWS[task].observations[0],
            masks,
        )
        self._rules, self._written, self._mask = (blank.copy() for blank in _blanks(self.summary))
        self.state, self._slots = np.zeros(1, VIEWS[task].tracker.state), np.zeros(count, SLOT)
        self.restart()

    def restart(self) -> None:
        """Forget the dialogue so far."""
        self._vocabulary = self._shared_vocabulary
        _kernels(self.summary.view).forget(self.state, self._slots)
        self.hear([])

    @property
    def domain(self) -> Domain | TripDomain:
        return self._domain if self._topics is None else self._trip

    @property
    def observation(self) -> Array:
        return self.summary.present(self._written)

    @property
    def mask(self) -> Ints:
        return self._mask.copy()

    @property
    def done(self) -> bool:
        """Whether the system has said goodbye, or the turns have run out."""
        state = self.state[0]
        return bool(state["move"] == Move.BYE or state["turn"] >= self.summary.max_turns)

    @property
    def topic(self) -> str:
        """What a trip is about at present, such as "hotel booking"; or ""."""
        number = NO_TOPIC if self._topics is None else self.state["topic"].item()
        return "" if number == NO_TOPIC else [*self._trip.topics][number]

    @property
    def wishes(self) -> dict[str, str]:
        """The believed value of each slot that has one: on a trip, of the topic's own slots."""
        own = slice(None) if self._topics is None else on_topic(self.state.view(np.recarray)[0])
        values = [*enumerate(self._slots["value"].tolist())][own]
        return {
            self._own_name(n): self._vocabulary.values(n)[value] for n, value in values if value
        }

    @property
    def asked(self) -> list[str]:
        """The slots that the caller is waiting to be told."""
        state = self.state[0]
        count = state["request_count"]
        slots = state["requests"][:count][state["request_beliefs"][:count] >= BELIEVED]
        if self._topics is not None:
            slots = self._topics.numbers[state["topic"], slots[slots != NO_SLOT]]
        return [self._own_name(slot) for slot in slots if slot != NO_SLOT]

    def greet(self) -> tuple[Act, ...]:
        return self.say([Act("hello")])

    def act(self, action: int) -> tuple[Act, ...]:
        """Take an action, and return what the system says."""
        return self.say(self.ground(action))

    def ground(self, action: int) -> tuple[Act, ...]:
        """What the system would say for an action: nothing, if it is masked."""
        check_count("the action", action, 0, len(self._mask) - 1)
        if not self._mask[action]:
            return ()
        codes = np.empty(self.summary.most_acts, dtype=np.int64)
        ground = _kernels(self.summary.view).ground
        count = ground(self.state, self._slots, self._with_wishes(), int(action), codes)
        return self._vocabulary.decode_all(codes[:count])

    def say(self, acts: Sequence[Act]) -> tuple[Act, ...]:
        """Note a system turn, whether a policy chose it or not."""
        _kernels(self.summary.view).say(self.state, self._slots, self._topics, self.encode(acts))
        return tuple(acts)

    def hear(self, n_best: Sequence[Hypothesis]) -> None:
        """Take in the user's turn, best hypothesis first; an empty list if there was none."""
        codes = self.encode([act for hypothesis in n_best for act in hypothesis.acts])
        bounds = np.array([0, *accumulate(len(hypothesis.acts) for hypothesis in n_best)])
        confidences = np.array([hypothesis.confidence for hypothesis in n_best], dtype=np.float32)
        heard = codes, bounds if self._topics is None else bounds.clip(max=MOST_HEARD), confidences
        written = self._rules, self._written, self._mask
        _kernels(self.summary.view).hear(self.state, self._slots, self._topics, heard, *written)

    def belief(self) -> dict[str, dict[str, float]]:
        """Each slot's likely values with their probabilities, the most likely first."""
        candidates, beliefs = self._slots["candidates"].tolist(), self._slots["beliefs"].tolist()
        likely = {}
        for number, name in enumerate(self._vocabulary.slots[: len(self._slots)]):
            values = self._vocabulary.values(number)
            pairs = zip(candidates[number], beliefs[number], strict=True)
            ranked = sorted(pairs, key=itemgetter(1), reverse=True)
            likely[name] = {values[candidate]: belief for candidate, belief in ranked if belief > 0}
        return likely

    def encode(self, acts: Sequence[Act]) -> Ints:
        """Acts as the tracker reads them."""
        # What only this caller has said must not pile up in the domain's own vocabulary.
        if self._vocabulary is self._shared_vocabulary and not all(map(self._is_known, acts)):
            self._vocabulary = deepcopy(self._vocabulary)
        return np.array([self._vocabulary.encode(act) for act in acts], dtype=np.int64)

    def _own_name(self, slot: int) -> str:
        name = self._vocabulary.slots[slot]
        return name if self._topics is None else name.removeprefix(f"{self.topic} ")

    def _with_wishes(self) -> Catalogue | TripCatalogue:
        """The catalogue, in which the bounds that this caller has named can be searched for."""
        values = enumerate(self._slots["value"].tolist())
        wishes = [self._vocabulary.values(slot)[value] for slot, value in values]
        if self._topics is None:
            return with_wishes(self._catalogue, self._domain, dict(enumerate(wishes)))
        holders = self._topics.holders.copy()
        for topic, own in zip(self._topics.topics, self._trip.topics.values(), strict=True):
            its = dict(enumerate(wishes[slice(*topic["slots"])]))
            table = with_wishes(index_venues(own)[0], own, its)
            holders[slice(*topic["rows"]), : table.holders.shape[1]] = table.holders
        return self._topics._replace(holders=holders)

    def _is_known(self, act: Act) -> bool:
        known = self._vocabulary
        return (
            act.kind in known.kinds
            and (not act.slot or act.slot in known.slots)
            and act.value in known.values(known.slot_number(act.slot))
        )


@lru_cache(maxsize=16)  # A chat makes a manager for every caller.
def _blanks(summary: Summary) -> tuple[Array, Array, Array]:
    """Its rules, and room for an observation and a mask."""
    return summary.rules(), np.zeros_like(summary.highest), np.zeros(len(summary.actions), np.int8)


class _Kernels(NamedTuple):
    forget: Callable[..., None]
    say: Callable[..., None]
    hear: Callable[..., None]
    ground: Callable[..., int]


@cache
def _kernels(view: View) -> _Kernels:
    """The view's functions, for Python to call."""
    ground, observe = view.ground, view.observe
    note_user = view.tracker.note_user

    @kernel
    def _hear(
        state: Array,
        slots: Array,
        topics: TripCatalogue | None,
        n_best: tuple[Ints, Ints, Floats],
        rules: Array,
        observation: Floats,
        mask: Ints,
    ) -> None:
        note_user(state[0], slots, topics, n_best[0], n_best[1], n_best[2])
        observe(rules[0], state[0], slots, observation, mask)

    @kernel
    def _ground(state: Array, slots: Array, catalogue: Catalogue, action: int, acts: Ints) -> int:
        return ground(state[0], slots, catalogue, action, acts)

    return _Kernels(*_tracker_kernels(view.tracker), _hear, _ground)


@cache
def _tracker_kernels(tracker: Tracker) -> tuple[Callable[..., None], Callable[..., None]]:
    """Those that views with the same tracker share."""
    _, forget, note_system, _ = tracker

    @kernel
    def _forget(state: Array, slots: Array) -> None:
        forget(state[0], slots)

    @kernel
    def _say(state: Array, slots: Array, topics: TripCatalogue | None, acts: Ints) -> None:
        note_system(state[0], slots, topics, acts)

    return _forget, _say
