"""The text environment: an adapter between tool calls, the simulator and the typist."""

import string
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Any, NoReturn

import gymnasium
from gymnasium.error import ResetNeeded
from gymnasium.vector.utils import create_shared_memory

from dialgym.domain import Act, Domain
from dialgym.domain.trips import TripDomain
from dialgym.domain.vocabulary import FIRST_VALUE, NO_SLOT, NO_VALUE, SLOT_SHIFT, VALUE_SHIFT, Kind
from dialgym.envs.single import DialogueEnv
from dialgym.envs.text.calls import ERROR, LONGEST_ACTION, CallError, Message, read_call, text_of
from dialgym.envs.text.following import Follower
from dialgym.envs.text.tools import SEARCH
from dialgym.envs.text.trip_tools import tools_of
from dialgym.errors import DialgymError, check_choice
from dialgym.language.typist import TripTypist, Typist
from dialgym.simulation.task import SUCCESS
from dialgym.simulation.tastes import BY_TURN, score
from dialgym.tracking.catalogue import has_value, index_venues
from dialgym.tracking.codes import unpack

#: Searches that are free between one turn and the next.
MOST_SEARCHES = 3
_TEST_EVERY, _MOST_DRAWS = 5, 1000
_GREETING = (Act("hello"),)


class AnyText(gymnasium.spaces.Text):
    """Text in any script. Its samples are ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def __repr__(self) -> str:
        return f"any text of up to {self.max_length} characters"


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, n: int = 1, ctx: object = None) -> NoReturn:
    # Gymnasium reads shared text only once, so every observation would be a row of zeros.
    raise DialgymError(
        "text cannot pass through shared memory: give AsyncVectorEnv shared_memory=False, "
        'or make_vec vector_kwargs={"shared_memory": False}'
    )


class TextEnv(gymnasium.Env[str, str], ABC):
    """The callers of a dialogue env, who type to an agent that calls tools.

    Args:
        on_acts: The env whose simulator holds the dialogues. It has a perfect channel.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        on_acts: DialogueEnv,
        render_mode: str | None,
        split: str,
        typos: float,
        corrections: float,
    ) -> None:
        check_choice("render_mode", render_mode, [None, "ansi"])
        self.render_mode, self.on_acts, self.split = render_mode, on_acts, split
        self.observation_space = AnyText(16 * LONGEST_ACTION)
        self.action_space = AnyText(LONGEST_ACTION)
        world = on_acts.world
        domain: Domain | TripDomain = world.domain
        typist: Any = Typist if isinstance(domain, Domain) else TripTypist
        self._typist: Typist | TripTypist = typist(domain, split, typos, corrections)
        self._tools, self._random = tools_of(domain), Random()
        self._kinds = {kind: number for number, kind in enumerate(world.vocabulary.kinds)}
        # For each slot that venues are searched by: their catalogue, and its number there.
        parts = {"": domain} if isinstance(domain, Domain) else domain.parts
        self._searched = {
            f"{part} {name}".removeprefix(" "): (index_venues(own)[0], number)
            for part, own in parts.items()
            for number, name in enumerate(own.informable_names)
        }
        self._numbers = {
            name: (slot, {value: n for n, value in enumerate(world.vocabulary.values(slot))})
            for slot, name in [(NO_SLOT, ""), *enumerate(world.vocabulary.slots)]
        }
        self._messages: list[Message] = []
        self._running = False

    @property
    def taste(self) -> dict[str, float]:
        """The weights of the score. They are the rater's secret, which no learner should read."""
        return self.on_acts.taste

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin a dialogue. `options={"goal": {"food": "thai"}}` sets what its caller wants."""
        super().reset(seed=seed)
        self.on_acts.reset(seed=seed, options=options)
        if not options:
            self._find_caller()
        self._random.seed(int(self.on_acts.simulator.batch.minds["seed"][0]))
        self._tools.begin()
        self._running, self._searches, self._errors, self._failure = True, 0, 0, ""
        words = self._words(_GREETING)
        self._messages = [
            {"role": "system", "content": self._tools.instruction},
            {"role": "user", "content": words},
        ]
        return words, self._info()

    def step(self, action: object) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no dialogue is under way: call reset() first")
        messages, text = self._messages, text_of(action)
        call, error = None, ""
        acts: tuple[Act, ...] = ()
        try:
            call = read_call(text)
            messages.append(call.message(len(messages)))
            if call.name != SEARCH:
                acts = self._tools.say(call)
            elif self._searches < MOST_SEARCHES:
                found = self._tools.search(call)
                self._searches += 1
                self._answer_call(found)
                return found, 0.0, False, False, self._info()
            else:
                raise CallError(f"speak to the caller after {MOST_SEARCHES} searches")
        except CallError as refusal:
            error, self._failure = f"{ERROR}{refusal}", self._failure or refusal.failure
            self._errors += 1

        simulator, codes = self.on_acts.simulator, self._encode(acts)
        self._searches *= not acts
        surcharge = self._count_question() if self._is_fishing(codes) else 0.0
        self._running = not simulator.say(codes)
        words = self._words(acts)
        observation = f"{error}\n{words}".strip()
        if call is None:
            messages.append({"role": "assistant", "content": text})
            messages.append({"role": "user", "content": observation})
        else:
            full = call.name == "book" and acts and acts[0].kind == "canthelp"
            self._answer_call(error or ("full, as the caller has been told" if full else "ok"))
            messages += [{"role": "user", "content": words}] if words else []
        reward, info = simulator.batch.rewards.item() + surcharge, self._info()
        if not self._running:
            info |= self._ending()
            reward += info["score"] - simulator.batch.scores.item()
        return observation, reward, not self._running, False, info

    def new_follower(self) -> Follower:
        """What a reward wrapper tracks the dialogue with."""
        return Follower(self.on_acts.world.domain, self.on_acts.world.summary.max_turns)

    def render(self) -> Any:
        """The dialogue so far, as text."""
        if self.render_mode is None:
            return None
        lines = []
        for message in self._messages[1:]:
            calls = [call["function"] for call in message.get("tool_calls", ())]
            said = "".join(f"{call['name']} {call['arguments']}" for call in calls)
            if message["content"] != "ok" or message["role"] != "tool":
                lines.append(f"{message['role'] + ':':11}{said or message['content']}")
        return "\n".join(lines)

    def _find_caller(self) -> None:
        """Pass over callers until one has a goal of this split."""
        simulator = self.on_acts.simulator
        for _ in range(_MOST_DRAWS):
            goal = str(simulator.batch.wishes["value"].tolist()).encode()
            if (zlib.crc32(goal) % _TEST_EVERY == 0) == (self.split == "test"):
                return
            simulator.batch.ended[0] = True
            simulator.begin()
        if self.split == "test":
            raise DialgymError("this domain has too few goals to keep any for a test split")

    def _encode(self, acts: Sequence[Act]) -> list[int]:
        """All values that the domain lacks share one number, so the vocabulary never grows."""
        codes = []
        for kind, name, value in acts:
            slot, values = self._numbers[name]
            number = values.get(value, len(values))
            if kind == "offer":
                venue = number - FIRST_VALUE
            elif kind == "inform" and name in self._searched:
                # A venue is described in full, and the caller attends to the value they wish for.
                wish = self.on_acts.simulator.batch.wishes["value"].item(slot)
                if wish >= FIRST_VALUE and wish != number:
                    catalogue, own = self._searched[name]
                    number = wish if has_value(catalogue, venue, own, wish) else number
            codes.append(number << VALUE_SHIFT | slot << SLOT_SHIFT | self._kinds[kind])
        return codes

    def _is_fishing(self, codes: Sequence[int]) -> bool:
        """Whether a turn draws out wishes in a way that no policy on acts can.

        It does by checking or refusing what was never said, or asking for more before any offer.
        """
        batch = self.on_acts.simulator.batch
        for kind, slot, value in map(unpack, codes):
            if kind == Kind.REQMORE:
                return bool(batch.states["venue"].item() == NO_VALUE)
            if kind not in (Kind.CONFIRM, Kind.CANTHELP):
                break
            if batch.slots["value"].item(slot) != value:
                return True
        return False

    def _count_question(self) -> float:
        """Count the coming turn as a question too, and return what that costs at once."""
        world = self.on_acts.world
        column = world.task.counts.index("questions")
        self.on_acts.simulator.batch.counts[0, column] += 1
        return float(world.prices[BY_TURN, column])

    def _words(self, system: Sequence[Act]) -> str:
        """What the caller types in the last turn; nothing, if they are silent."""
        batch = self.on_acts.simulator.batch
        _, said, hypotheses, *_ = batch.speech.item()
        if not hypotheses:
            return ""
        acts = self.on_acts.world.vocabulary.decode_all(batch.said[0, :said].tolist())
        return self._typist(acts, system, self._random)

    def _answer_call(self, result: str) -> None:
        name = self._messages[-1]["tool_calls"][0]["id"]
        self._messages.append({"role": "tool", "tool_call_id": name, "content": result})

    def _info(self) -> dict[str, Any]:
        tools = self._tools
        return {
            "instruction": tools.instruction,
            "tools": tools.schemas.copy(),
            "messages": self._messages.copy(),
        }

    def _ending(self) -> dict[str, Any]:
        """The counts and the score. A falsehood takes away the success, and nothing else."""
        world, batch = self.on_acts.world, self.on_acts.simulator.batch
        counts = batch.outcomes[:, 0].tolist()
        failure = self._failure or ("" if counts[SUCCESS] else self._shortfall())
        counts[SUCCESS] = not failure
        ending = dict(zip(world.outcome_names, counts, strict=False))
        total = score(world.prices, counts) if self._failure else batch.scores.item()
        return ending | {"score": float(total), "failure": failure, "errors": self._errors}

    @abstractmethod
    def _shortfall(self) -> str:
        """Why a dialogue in which nothing false was said has failed."""
