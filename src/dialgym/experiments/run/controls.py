"""The runs that a reward must beat before its ratings can be said to have taught anything."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dialgym.experiments.run.spec import Run, reward_file
from dialgym.plugins import OnlineReward
from dialgym.registry import reward_plugin

if TYPE_CHECKING:
    from dialgym.experiments.run.training import Trained


def controls_of(run: Run, order: Sequence[str] | None = None) -> dict[str, Run]:
    """The run's controls by name, with the same seed, callers and test dialogues.

    `unrated` is the same agent on the best reward that reads no rating. `priority` is the best
    fixed order of allowed actions. `shuffled` is the run itself with its ratings dealt to the wrong
    dialogues, which cannot be done to a reward that is already fitted.

    Args:
        order: One that `priority` has already found, so that it need not search.
    """
    fitted = reward_file(run.reward) is not None
    online = not fitted and isinstance(reward_plugin(run.reward), OnlineReward)
    blind = replace(run, rated=None, rater=None, choose=True, reward_settings={})
    controls = {
        "unrated": replace(
            blind, reward="unrated", practice=run.dialogues if online else run.practice
        ),
        "priority": Run(
            run.env,
            "priority",
            "true",
            run.seed,
            test_dialogues=run.test_dialogues,
            env_settings=run.env_settings,
            agent_settings={} if order is None else {"order": order},
        ),
    }
    return controls if fitted else controls | {"shuffled": replace(run, rater="shuffled")}


def found_order(trained: "Trained") -> dict[str, Any]:
    """A probe: the order that `priority` found."""
    return {"order": trained.agent.order} if trained.run.agent == "priority" else {}  # type: ignore[attr-defined]
