"""What is installed that a run can name."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import gymnasium

from dialgym import SUITE
from dialgym.domain.sources import BUILT_IN_DOMAINS
from dialgym.errors import DialgymError
from dialgym.experiments.reports.cells import grouped
from dialgym.experiments.reports.report import Report
from dialgym.plugins import OnlineReward
from dialgym.registry import AGENTS, REWARDS, agent_class, installed, reward_plugin
from dialgym.rewards.raters import RATERS


def catalogue() -> Report:
    """Every environment, agent, reward and rater. A plugin that cannot load says why."""
    specs = gymnasium.registry.values()
    envs = [spec.id for spec in specs if str(spec.entry_point).startswith("dialgym.envs.")]
    agents, rewards = _rows(AGENTS, _agent), _rows(REWARDS, _reward)
    fields = {"environments": envs, "agents": agents, "rewards": rewards, "raters": list(RATERS)}
    report = Report("Installed", fields | {"suite": SUITE, "domains": list(BUILT_IN_DOMAINS)})
    families = grouped(SUITE, lambda task: task.partition("-")[0])
    tasks = [
        dict(zip(families, row, strict=True))
        for row in zip_longest(*families.values(), fillvalue="")
    ]
    report.table("", tasks, "These are the tasks of dialgym suite.", title="Environments")
    report.text(f"Other environments: {', '.join(env for env in envs if env not in SUITE)}")
    report.text(f"Domains: {', '.join(BUILT_IN_DOMAINS)}")
    report.table("", agents, "Name one with --agent.", title="Agents")
    report.table("", rewards, "Name one with --reward.", title="Rewards")
    report.text(f"Raters: {', '.join(RATERS)}")
    return report


def _rows(group: str, describe: Callable[[str], dict[str, str]]) -> list[dict[str, Any]]:
    rows = []
    for name, point in installed(group).items():
        try:
            description = describe(name)
        except DialgymError as error:
            description = {"summary": str(error)}
        rows.append({"name": name, "package": point.dist and point.dist.name} | description)
    return rows


def _agent(name: str) -> dict[str, str]:
    first_line = (agent_class(name).__doc__ or "").strip().partition("\n")[0]
    return {"summary": first_line.partition(". ")[0].removesuffix(".")}


def _reward(name: str) -> dict[str, str]:
    plugin = reward_plugin(name)
    source = "on-line" if isinstance(plugin, OnlineReward) else "corpus"
    return {"learnt": source, "summary": plugin.summary}
