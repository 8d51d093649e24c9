"""One training run: an agent learns from a reward, and is then scored on the truth."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium.vector import VectorEnv
from tqdm import tqdm

from dialgym.corpus import Corpus, Layout
from dialgym.envs.logs import TrackingReport
from dialgym.experiments.run.environments import for_env, make_batch, make_vector_env
from dialgym.experiments.run.evaluation import Evaluation, evaluate
from dialgym.experiments.run.history import History
from dialgym.experiments.run.reward_tasks import task_for
from dialgym.experiments.run.seeding import global_generators_seeded
from dialgym.experiments.run.spec import Result, Run, with_settings
from dialgym.experiments.run.task import RunState, RunTask
from dialgym.experiments.run.versions import library_versions
from dialgym.files import PathLike, new_folder
from dialgym.plugins import Agent, AnyEnv
from dialgym.registry import agent_class
from dialgym.rewards.model import RewardModel
from dialgym.saved import (
    MANIFEST,
    REWARD_FILE,
    START_FROM,
    SavedRun,
    load_agent,
    load_run,
    write_run,
)
from dialgym.threads import one_thread


@dataclass(frozen=True)
class Trained:
    """A finished run, with everything that it made.

    Attributes:
        model: The corpus reward as it was fitted, if one was.
        corpus: The corpus that was simulated or read, with all its truth, if one was.
        tracking: How well the logs mapped to actions, if any had to be tracked.
        paying: The reward's wrapper, if the agent interacted.
    """

    run: Run
    agent: Agent
    result: Result
    evaluation: Evaluation
    history: History
    model: RewardModel | None
    corpus: Corpus | None
    tracking: TrackingReport | None
    paying: AnyEnv | VectorEnv | None

    def make_env(self, num_envs: int) -> VectorEnv:
        """The run's environment, with its own true reward."""
        return make_vector_env(self.run.env, self.run.env_settings, num_envs)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a folder that `load_run`, `dialgym evaluate` and `dialgym chat` read."""
        run = self.run
        saved = SavedRun(
            self.agent, run.agent, run.env, run.env_settings, run.seed, run.test_dialogues
        )
        replaces_a_run = Path(path, MANIFEST).exists()
        with new_folder(path, overwrite) as folder:
            write_run(folder, saved, {"result": self.result, "versions": library_versions()})
            if self.model is not None:
                self.model.save(folder / REWARD_FILE)
        if replaces_a_run and self.model is None:
            Path(path, REWARD_FILE).unlink(missing_ok=True)


def train(run: Run, progress: bool = False, fixed_inputs: bool = False) -> Trained:
    """Train an agent as the run says. Its settings and seed fix every number that comes of it.

    Args:
        progress: Show a bar on stderr.
        fixed_inputs: The files that runs name never change, so a corpus may serve the next too.
    """
    started = time.perf_counter()
    test_env = for_env(make_batch, run, fixed_inputs, run.test_dialogues)
    layout = Layout.of(test_env)
    agent = _new_agent(run, layout)
    state = RunState(run, layout, agent, fixed_inputs)
    task, history = task_for(state), state.history
    with one_thread(), global_generators_seeded(run.seed_for("global")):
        if progress:
            _train_showing_progress(state, task)
        else:
            agent.train(task)
        evaluation = evaluate(agent, test_env, run.test_dialogues, run.seed_for("test"))
    outcomes = means_of(evaluation) | {"ratings": history.ratings_used}
    curve = history.curve(task.dialogues if state.request == "env" else 0)
    result = Result(run, outcomes, curve, time.perf_counter() - started)
    made = state.model, state.source, state.tracking, state.paying
    return Trained(run, agent, result, evaluation, history, *made)


def evaluate_saved(
    path: PathLike,
    dialogues: int | None = None,
    seed: int | None = None,
    env: str | None = None,
    agent: str | None = None,
    **env_settings: Any,
) -> Evaluation:
    """Score a saved run. Whatever is not given is as it was when the run was first scored.

    An env or an agent of your own must be named again, as `module:Name`.
    """
    saved = load_run(path, agent)
    run = Run(
        env or saved.env_id,
        saved.agent_name,
        "true",
        saved.seed if seed is None else seed,
        test_dialogues=saved.test_dialogues if dialogues is None else dialogues,
        env_settings=saved.env_settings | env_settings,
    )
    test_env = make_batch(run.env, run.env_settings, run.test_dialogues)
    return evaluate(saved.agent, test_env, run.test_dialogues, run.seed_for("test"))


def means_of(evaluation: Evaluation) -> dict[str, Any]:
    """The mean of everything that is known about each test dialogue."""
    means = {name: float(values.mean()) for name, values in evaluation.outcomes.items()}
    return {"score": means["score"], "success": means.pop("is_success")} | means


def _new_agent(run: Run, layout: Layout) -> Agent:
    kind, settings = agent_class(run.agent), dict(run.agent_settings)
    earlier = settings.pop(START_FROM, None)
    create = partial(kind.create, layout, run.seed_for("agent"))
    agent = with_settings(f"the {run.agent} agent", create, settings)
    if earlier is None:
        return agent
    return agent.start_from(load_agent(str(earlier), kind)).for_layout(layout)


def _train_showing_progress(state: RunState, task: RunTask) -> None:
    history = state.history
    with tqdm(desc="training", unit=" dialogues", delay=0.5, leave=False) as bar:

        def advance() -> None:
            bar.total = task.dialogues
            bar.update(min(len(history), task.dialogues) - bar.n)

        history.on_ending = advance
        state.agent.train(task)
