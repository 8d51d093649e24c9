"""Restaurants and Trips, for language models."""

from dialgym.domain import DomainLike
from dialgym.domain.trips import TripDomainLike
from dialgym.domain.vocabulary import FIRST_VALUE, NO_VALUE
from dialgym.envs.restaurants import RestaurantsEnv
from dialgym.envs.settings import refuse_unknown
from dialgym.envs.text.env import TextEnv
from dialgym.envs.trips import TripsEnv
from dialgym.language.typist import CORRECTIONS, TYPOS
from dialgym.simulation.network import UserLike
from dialgym.simulation.population import CallersLike
from dialgym.simulation.task import FAILED
from dialgym.simulation.tastes import TasteLike
from dialgym.tracking import restaurants, trips
from dialgym.tracking.catalogue import has_value


class RestaurantsTextEnv(TextEnv):
    """Restaurants for a language model, which does its own understanding, tracking and look-up.

    Actions:
        One tool call as text, `{"name": ..., "arguments": {...}}`. `info["tools"]` has the schemas.

    Observations:
        What the caller typed, or what a search found. `info["messages"]` has the whole dialogue.

    Rewards:
        Those of Restaurants. A search is free, and a call that cannot be carried out costs a turn.
        After a false fact or an invented venue, the dialogue goes on but cannot succeed.

    Args:
        split: "train" or "test". They have no goal and no sentence pattern in common.
        typos: The share of words of five letters or more that have a slip in them.
        corrections: The chance that a caller first names a wrong value, and then puts it right.
        user, domain, max_turns, taste, callers: As for `RestaurantsEnv`.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        split: str = "train",
        typos: float = TYPOS,
        corrections: float = CORRECTIONS,
        user: UserLike = "standard",
        domain: DomainLike = None,
        max_turns: int = restaurants.VIEW.max_turns,
        taste: TasteLike = None,
        callers: CallersLike | None = "all",
        **unknown: object,
    ) -> None:
        refuse_unknown(RestaurantsTextEnv, unknown)
        on_acts = RestaurantsEnv(
            user=user,
            channel="perfect",
            domain=domain,
            max_turns=max_turns,
            taste=taste,
            callers=callers,
        )
        super().__init__(on_acts, render_mode, split, typos, corrections)

    def _shortfall(self) -> str:
        world, batch = self.on_acts.world, self.on_acts.simulator.batch
        if (name := batch.minds["venue"].item()) == NO_VALUE:
            return "offered no venue"
        wishes = enumerate(batch.wishes["value"][0].tolist())
        if all(has_value(world.catalogue, name - FIRST_VALUE, *wish) for wish in wishes):
            return "left a question unanswered"
        return "offered a venue that does not fit"


class TripsTextEnv(TextEnv):
    """Trips for a language model. It is like `RestaurantsTextEnv`, with the rewards of Trips.

    The tools take a `topic`, such as "hotel", and there is one more: `book`.

    Args:
        split, typos, corrections: As for `RestaurantsTextEnv`.
        domain, trip, user, max_turns, taste, callers: As for `TripsEnv`.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        split: str = "train",
        typos: float = TYPOS,
        corrections: float = CORRECTIONS,
        domain: TripDomainLike = None,
        trip: "UserLike | None" = None,
        user: UserLike = "standard",
        max_turns: int = trips.VIEW.max_turns,
        taste: TasteLike = None,
        callers: CallersLike | None = "all",
        **unknown: object,
    ) -> None:
        refuse_unknown(TripsTextEnv, unknown)
        on_acts = TripsEnv(
            domain=domain,
            trip=trip,
            user=user,
            channel="perfect",
            max_turns=max_turns,
            taste=taste,
            callers=callers,
        )
        super().__init__(on_acts, render_mode, split, typos, corrections)

    def _shortfall(self) -> str:
        mind = self.on_acts.simulator.batch.minds[0]
        first = next(part for part in mind["order"] if mind["verdicts"][part] == FAILED)
        return f"did not settle the {self.on_acts.world.parts[first]}"
