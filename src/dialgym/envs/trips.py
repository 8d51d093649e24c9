"""Trips: find and book a restaurant, a hotel and a train in one dialogue."""

from dialgym.domain.trips import TripDomainLike, as_trip_domain
from dialgym.envs.settings import chosen_channel, refuse_unknown
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.simulation.channel import ChannelLike, as_channel, compile_channel
from dialgym.simulation.network import UserLike, compile_user
from dialgym.simulation.population import CallersLike
from dialgym.simulation.restaurants import POPULATION_RULES
from dialgym.simulation.tastes import TasteLike, prices_of, weights_of
from dialgym.simulation.trip_network import compile_trip
from dialgym.simulation.trip_world import TripWorld
from dialgym.simulation.trips import TASK
from dialgym.tracking.summary import TRIPS, Summary
from dialgym.tracking.trip_catalogue import index_topics


class TripsEnv(DialogueEnv):
    """Find one to three things for the caller, in their own order, and book some of them.

    Actions:
        Those of Restaurants, on the slots of the topic at hand, and then book.

    Observations:
        Six numbers for each slot and 44 for the dialogue, all from 0 to 1. `layout` names them.
        Topics share the slots that have the same name.

    Rewards:
        Each turn costs 0.5, and a caller who gets every part pays 20. A taste weighs Restaurants'
        counts, and `bookings`, `wrong_bookings`, `parts_wanted` and `parts_done`. The last
        `info["parts"]` says for each part that was wanted whether it was done.

    Start:
        The system greets the caller, and hears what they want first.

    Ending:
        The caller leaves after their last part, or when one topic uses up their patience.

    Args:
        domain: A folder or a list of domains, or a mapping from each part's name to its domain.
            By default the shipped restaurants, hotels and trains.
        trip: The network of which parts callers want and how they book: a pgmpy network like
            that of `load_trip_network`, or an XMLBIF file.
        user, channel, error_rate, max_turns, masks, taste, callers: As in Restaurants.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        domain: TripDomainLike = None,
        trip: "UserLike | None" = None,
        user: UserLike = "standard",
        channel: ChannelLike | None = None,
        error_rate: float | None = None,
        max_turns: int = TASK.view.max_turns,
        masks: bool = True,
        taste: TasteLike = None,
        callers: CallersLike | None = "all",
        **unknown: object,
    ) -> None:
        refuse_unknown(TripsEnv, unknown)
        domain = as_trip_domain(domain)
        summary = Summary(TRIPS, domain.subjects, max_turns, masks=masks)
        catalogue, vocabulary = index_topics(domain)
        speech, kinds = compile_user(user, callers)
        world = TripWorld(
            TASK,
            summary,
            domain,
            vocabulary,
            weights_of(TASK, taste),
            kinds,
            summary.rules(**POPULATION_RULES),
            prices_of(TASK, taste),
            catalogue,
            compile_trip(trip, [*domain.parts], speech),
            compile_channel(as_channel(chosen_channel(user, channel, error_rate))),
        )
        super().__init__(world, render_mode)


class TripsVectorEnv(DialogueVectorEnv):
    """Trips side by side. The settings are those of `TripsEnv`."""

    single = TripsEnv
