"""Write api.md from the docstrings of each package's public names."""

import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

PACKAGES = [
    "dialgym",
    "dialgym.domain",
    "dialgym.tracking",
    "dialgym.corpus",
    "dialgym.simulation",
    "dialgym.envs",
    "dialgym.envs.text",
    "dialgym.rewards",
    "dialgym.wrappers",
    "dialgym.wrappers.vector",
    "dialgym.agents",
    "dialgym.chat",
]
# Public names that no package exports.
MODULES = {
    "dialgym.agents.sb3": ["SB3Agent"],
    "dialgym.chat.rehearsal": ["rehearse"],
    "dialgym.corpus.convlab": ["read_convlab"],
    "dialgym.corpus.dstc2": ["read_dstc2"],
    "dialgym.corpus.flat": ["read_flat_log"],
    "dialgym.corpus.messages": ["read_messages"],
    "dialgym.corpus.minari": ["write_minari"],
    "dialgym.corpus.public": ["read_uss", "read_convai2", "read_betold"],
    "dialgym.corpus.rasa": ["read_rasa"],
    "dialgym.corpus.ratings": ["join_ratings"],
    "dialgym.experiments.grid": ["Runner"],
    "dialgym.experiments.reward_fitting": ["fit_reward"],
    "dialgym.experiments.statistics": ["mean_interval", "paired", "paired_ratio", "holm"],
    "dialgym.plugins": ["Agent", "Task", "CorpusReward", "OnlineReward", "Terms"],
    "dialgym.simulation.task": ["DialogueTask"],
    "dialgym.stored": ["Stored", "Format"],
    "dialgym.tracking.view": ["View"],
}


def call(name, target):
    """A signature with its defaults but without annotations, which the source has."""
    try:
        parameters = inspect.signature(target).parameters.values()
    except ValueError:
        return name
    shown = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = str(inspect.Signature(shown)).replace("<factory>", "{}")
    return name + re.sub(r"<(?:function |class ')?([\w.]+)[^>]*>", r"\1", text)


def prose(docstring):
    """A docstring as Markdown: its headings become bold, and named entries a list."""

    def section(match):
        heading, body = match[1], textwrap.dedent(match[2])
        if heading in ("Args", "Attributes", "Versions"):
            body = re.sub(r"^([\w*]+(?:, \w+)*): ", r"- `\1`: ", body, flags=re.M)
        return f"**{heading}**\n\n" + body.replace("\n    ", "\n  ")

    return re.sub(r"^(\w+):\n((?:    .*\n?)+)", section, inspect.cleandoc(docstring), flags=re.M)


def members(cls):
    for name, member in vars(cls).items():
        bound = getattr(cls, name, None)
        described = inspect.isroutine(bound) or isinstance(member, property)
        if described and not name.startswith("_") and bound.__doc__:
            signature = call(name, bound) if callable(bound) else name
            yield f"- `.{signature}`: {bound.__doc__.splitlines()[0]}"


def reference():
    parts, listed = (
        ["# API reference", "Made from the docstrings by `python docs/make_api.py`."],
        set(),
    )
    for package in map(import_module, [*PACKAGES, *MODULES]):
        parts += [f"## {package.__name__}", package.__doc__.splitlines()[0]]
        for name in MODULES.get(package.__name__) or package.__all__:
            target = getattr(package, name)
            if (inspect.isclass(target) or inspect.isfunction(target)) and target not in listed:
                listed.add(target)
                parts += [f"### {name}", f"`{call(name, target)}`", prose(target.__doc__ or "")]
                parts.append("\n".join(members(target)) if inspect.isclass(target) else "")
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
