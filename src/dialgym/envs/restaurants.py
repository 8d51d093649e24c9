"""Restaurants: find the caller a venue, and answer their questions (Su et al. 2016)."""

from dialgym.domain import DomainLike, as_domain
from dialgym.envs.settings import chosen_channel, refuse_unknown
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.simulation.channel import ChannelLike
from dialgym.simulation.network import UserLike
from dialgym.simulation.population import CallersLike
from dialgym.simulation.restaurants import PLAIN_RULES, POPULATION_RULES, TASK
from dialgym.simulation.tastes import TasteLike
from dialgym.simulation.world import World
from dialgym.tracking.summary import RESTAURANTS, RESTAURANTS_V1, Summary


class RestaurantsEnv(DialogueEnv):
    """Find the caller a venue, and answer their questions about it (Su et al. 2016).

    Actions:
        Request, confirm and select, for each slot; then offer, answer, alternative, ask for more
        and bye. A masked action says nothing, and wastes a turn.

    Observations:
        Five numbers for each slot and 36 for the dialogue, all from 0 to 1. `layout` names them.

    Rewards:
        Each turn costs 1, and a caller who gets what they wanted pays 20. A taste weighs the
        counts `success`, `turns`, `questions`, `confirmations`, `offers` and `wrong_offers`.

    Start:
        The system greets the caller, and hears their opening.

    Ending:
        In v1 the caller leaves when they are done or out of patience, which wrong offers and
        repeated turns use up. Whether they say goodbye depends on who they are, and not on how the
        call went. In v0 the system's goodbye ends the call, and so does its fifth repeated turn.

    Args:
        user: "standard", "unfriendly", a fitted user's folder, an XMLBIF file or a pgmpy network.
        channel: "towninfo", "dstc2", "perfect", a fitted user's folder or a `Channel`. By default
            a fitted user's own, or else one that mishears 15% of acts.
        error_rate: The share of acts misheard, in place of a channel.
        domain: A domain or a table of venues. By default the built-in town.
        max_turns: The turn at which the caller gives up.
        masks: False allows every action.
        taste: The number of a hidden rater, or the weights of the score.
        callers: "all", one kind ("polite", "silent", "impatient", "terse" or "touchy"), or the
            share of each. None gives the one kind of caller, and the ending, of v0.

    Versions:
        v1: `callers="all"`.
        v0: `callers=None`.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        user: UserLike = "standard",
        channel: ChannelLike | None = None,
        error_rate: float | None = None,
        domain: DomainLike = None,
        max_turns: int = TASK.view.max_turns,
        masks: bool = True,
        taste: TasteLike = None,
        callers: CallersLike | None = None,
        **unknown: object,
    ) -> None:
        refuse_unknown(RestaurantsEnv, unknown)
        channel, domain = chosen_channel(user, channel, error_rate), as_domain(domain)
        name = RESTAURANTS if callers is None else RESTAURANTS_V1
        summary = Summary(name, domain.informable_names, max_turns, masks=masks)
        rules = PLAIN_RULES if callers is None else POPULATION_RULES
        world = World.build(TASK, summary, domain, user, channel, taste, callers, **rules)
        super().__init__(world, render_mode)


class RestaurantsVectorEnv(DialogueVectorEnv):
    """Restaurants dialogues side by side. The settings are those of `RestaurantsEnv`."""

    single = RestaurantsEnv
