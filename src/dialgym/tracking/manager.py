"""The system's side of one live dialogue: the environments' tracker, masks and grounding."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, lru_cache
from itertools import accumulate
from operator import itemgetter

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import kernel
from dialgym.domain import Act, DomainLike, Hypothesis, as_domain
from dialgym.errors import check_choice, check_count
from dialgym.tracking.catalogue import Catalogue, index_venues, with_wishes
from dialgym.tracking.summary import RESTAURANTS, VIEWS, Summary
from dialgym.tracking.tracker import SLOT, STATE, Move, forget, note_system, note_user
from dialgym.tracking.view import ONE_TOPIC, View


class DialogueManager:
    """Call `greet`, then `hear` and `act` in turn. Nothing in it is random.

    The arguments mean what they do for the environment named by `task`.
    """

    def __init__(
        self,
        domain: DomainLike = None,
        task: str = RESTAURANTS,
        observation: str | None = None,
        max_turns: int | None = None,
        masks: bool = True,
    ) -> None:
        check_choice("task", task, [name for name in VIEWS if VIEWS[name].tracker is ONE_TOPIC])
        self.domain = as_domain(domain)
        self.summary = Summary(
            task,
            self.domain.informable_names,
            max_turns or VIEWS[task].max_turns,
            observation or VIEWS[task].observations[0],
            masks,
        )
        self._catalogue, self._shared_vocabulary = index_venues(self.domain)
        self._vocabulary = self._shared_vocabulary
        self._rules, self._written, self._mask = (blank.copy() for blank in _blanks(self.summary))
        self.state, self._slots = np.zeros(1, STATE), np.zeros(len(self.summary.slots), SLOT)
        _forget(self.state, self._slots)
        self.hear([])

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
        ground, _ = _kernels(self.summary.view)
        values = enumerate(self._slots["value"].tolist())
        wishes = {slot: self._vocabulary.values(slot)[value] for slot, value in values}
        catalogue = with_wishes(self._catalogue, self.domain, wishes)
        count = ground(self.state, self._slots, catalogue, int(action), codes)
        return self._vocabulary.decode_all(codes[:count])

    def say(self, acts: Sequence[Act]) -> tuple[Act, ...]:
        """Note a system turn, whether a policy chose it or not."""
        _note_system(self.state, self._slots, self.encode(acts))
        return tuple(acts)

    def hear(self, n_best: Sequence[Hypothesis]) -> None:
        """Take in the user's turn, best hypothesis first; an empty list if there was none."""
        codes = self.encode([act for hypothesis in n_best for act in hypothesis.acts])
        bounds = np.array([0, *accumulate(len(hypothesis.acts) for hypothesis in n_best)])
        confidences = np.array([hypothesis.confidence for hypothesis in n_best], dtype=np.float32)
        _note_user(self.state, self._slots, codes, bounds, confidences)
        _, observe = _kernels(self.summary.view)
        observe(self._rules, self.state, self._slots, self._written, self._mask)

    def belief(self) -> dict[str, dict[str, float]]:
        """Each slot's likely values with their probabilities, the most likely first."""
        candidates, beliefs = self._slots["candidates"].tolist(), self._slots["beliefs"].tolist()
        likely = {}
        for number, name in enumerate(self.summary.slots):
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


@kernel
def _forget(state: Array, slots: Array) -> None:
    forget(state[0], slots)


@kernel
def _note_system(state: Array, slots: Array, acts: Ints) -> None:
    note_system(state[0], slots, acts)


@kernel
def _note_user(state: Array, slots: Array, acts: Ints, bounds: Ints, confidences: Floats) -> None:
    note_user(state[0], slots, acts, bounds, confidences)


@cache
def _kernels(view: View) -> tuple[Callable[..., int], Callable[..., None]]:
    """The view's `ground` and `observe`, for Python to call."""
    ground, observe = view.ground, view.observe

    @kernel
    def _ground(state: Array, slots: Array, catalogue: Catalogue, action: int, acts: Ints) -> int:
        return ground(state[0], slots, catalogue, action, acts)

    @kernel
    def _observe(rules: Array, state: Array, slots: Array, observation: Floats, mask: Ints) -> None:
        observe(rules[0], state[0], slots, observation, mask)

    return _ground, _observe
