"""Score a function of messages and tools, or an endpoint, on a text environment."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec

from dialgym.envs.text import TextEnv
from dialgym.errors import DialgymError, check_count
from dialgym.experiments.run.environments import make_env
from dialgym.experiments.text.asking import Asker, NoReplyError
from dialgym.experiments.text.endpoint import TIMEOUT, Endpoint
from dialgym.experiments.text.report import TRANSCRIPTS, UNFINISHED, text_report
from dialgym.experiments.text.results import TextEvaluation
from dialgym.experiments.text.trials import Player, Trial
from dialgym.files import PathLike, new_folder
from dialgym.plugins import AnyEnv

_PARALLEL, _MOST_PARALLEL = 8, 1024


def evaluate_text(
    agent: Callable[..., Any],
    env: str = "RestaurantsText-v0",
    dialogues: int = 100,
    trials: int = 1,
    seed: int = 0,
    *,
    parallel: int | None = None,
    batched: bool = False,
    timeout: float | None = None,
    retries: int = 3,
    out: PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> TextEvaluation:
    """The success, pass^k and failures of an agent that reads words and calls tools.

    A dialogue in which the agent gives no reply is unfinished, and is no failure. If no reply comes
    at all, or on Ctrl-C, the exception has the dialogues so far as its `evaluation`.

    Args:
        agent: An `Endpoint`, or a function `agent(messages, tools)` that returns a tool call or an
            assistant's message.
        env: A text environment's id.
        dialogues: The number of callers. Their seeds count up from `seed`.
        trials: The dialogues with each caller, and so the highest k of pass^k.
        parallel: The dialogues under way at once. By default 8, but 1 for a plain function, which
            may not be safe to call from several threads.
        batched: Give the function a list of conversations, for which it lists its replies.
        timeout: The seconds that a reply may take. By default 120, or the endpoint's own.
        retries: How often to ask again for a reply that did not come.
        out: A folder for the report and the transcripts. It is written however the run ends.
        **settings: The environment's. `split` is "test" unless it is given.
    """
    remote = isinstance(agent, Endpoint)
    parallel = (_PARALLEL if remote or batched else 1) if parallel is None else parallel
    if timeout is None:
        timeout = agent.timeout if isinstance(agent, Endpoint) else TIMEOUT
    _check(agent, env, timeout)
    check_count("dialogues", dialogues)
    check_count("trials", trials)
    check_count("seed", seed, least=0)
    check_count("parallel", parallel, most=_MOST_PARALLEL)
    check_count("retries", retries, least=0, most=100)
    settings = {"split": "test"} | settings
    player = Player(Asker(agent, timeout, retries), _text_env(env, settings), parallel, batched)
    planned = [Trial(int(seed) + caller, n) for caller in range(dialogues) for n in range(trials)]
    stop: BaseException | None = None
    with new_folder(out, overwrite) if out is not None else nullcontext() as folder:
        try:
            player.play(planned)
        except BaseException as error:  # Replies cost money, so nothing may lose them.
            stop = error
        ended = sorted(player.ended, key=lambda trial: (trial.seed, trial.number))
        result = TextEvaluation(
            repr(agent) if remote else getattr(agent, "__name__", type(agent).__name__),
            f"{env} with {', '.join(f'{name}={value}' for name, value in settings.items())}",
            len(planned),
            finished=[trial for trial in ended if not trial.error],
            unfinished=[trial for trial in ended if trial.error],
            stopped=_why(stop),
        )
        if folder is not None:
            _write(result, folder)
    if stop is not None:
        vars(stop)["evaluation"] = result
        raise stop
    return result


def _check(agent: object, env: object, timeout: float) -> None:
    if not callable(agent):
        raise DialgymError("the agent must be an Endpoint, or a function of messages and tools")
    if not isinstance(env, str):
        raise DialgymError("give the environment's id, and its settings as keyword arguments")
    if not 0 < timeout <= threading.TIMEOUT_MAX:
        raise DialgymError(f"timeout must be a number of seconds above 0, not {timeout!r}")


def _text_env(env_id: str, settings: dict[str, Any]) -> AnyEnv:
    if not isinstance(make_env(env_id, {}).unwrapped, TextEnv):
        raise DialgymError(f"{env_id} is no text environment, such as RestaurantsText-v0")
    return make_env(env_id, settings)


def _why(stop: BaseException | None) -> str:
    if stop is None or isinstance(stop, NoReplyError):
        return str(stop or "")
    return (
        f"{type(stop).__name__} was raised" if isinstance(stop, Exception) else "it was interrupted"
    )


def _write(result: TextEvaluation, folder: Path) -> None:
    # Both are always written, so that neither is left over from an earlier evaluation.
    for name, lines in (TRANSCRIPTS, result.dialogues), (UNFINISHED, result.unfinished_dialogues):
        (folder / name).write_bytes(msgspec.json.Encoder().encode_lines(lines))
    text_report(result).write(folder)
