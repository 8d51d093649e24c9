"""Write api.md from the docstrings of each package's public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

PACKAGES = [
    "dialgym",
    "dialgym.domain",
    "dialgym.tracking",
    "dialgym.corpus",
    "dialgym.simulation",
    "dialgym.envs",
    "dialgym.rewards",
    "dialgym.wrappers",
    "dialgym.wrappers.vector",
    "dialgym.agents",
    "dialgym.chat",
]


def call(name, target):
    """A signature with its defaults but without annotations, which the source has."""
    try:
        parameters = inspect.signature(target).parameters.values()
    except ValueError:
        return name
    shown = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return name + re.sub(r"<(?:function )?([\w.]+)[^>]*>", r"\1", str(inspect.Signature(shown)))


def prose(docstring):
    """A docstring as Markdown: the entries under Args or Attributes become a list."""
    text = re.sub(r"^(Args|Attributes):\n", "", inspect.cleandoc(docstring), flags=re.M)
    return re.sub(r"^    ([\w*]+(?:, \w+)*): ", r"- `\1`: ", text, flags=re.M).replace(
        "\n        ", "\n  "
    )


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
    for package in map(import_module, PACKAGES):
        parts += [f"## {package.__name__}", package.__doc__.splitlines()[0]]
        for name in package.__all__:
            target = getattr(package, name)
            if (inspect.isclass(target) or inspect.isfunction(target)) and target not in listed:
                listed.add(target)
                parts += [f"### {name}", f"`{call(name, target)}`", prose(target.__doc__ or "")]
                parts.append("\n".join(members(target)) if inspect.isclass(target) else "")
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
