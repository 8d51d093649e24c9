"""What logs call the user, the bot, and whatever else writes into a chat."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

from dialgym.corpus.memo import Memo
from dialgym.errors import DialgymError, check_choice
from dialgym.tables.cells import name_key

#: A `call` is the bot's call of a tool. `system` is a prompt or, in some logs, the bot itself.
Speaker: TypeAlias = Literal["user", "bot", "call", "tool", "system", "ignore"]

CHOICES: tuple[Speaker, ...] = ("user", "bot", "tool", "ignore")

_NAMES = (
    "user usr u human customer client caller visitor guest person prompter enduser",
    "assistant bot ai gpt chatgpt model agent chatbot llm virtualagent operator sys s wizard",
    "functioncall toolcall",
    "tool function observation toolresult toolresponse functionresponse ipython",
    "system",
    "developer",
)
_SPEAKERS: dict[str, Speaker] = {
    name: speaker
    for speaker, names in zip(get_args(Speaker), _NAMES, strict=True)
    for name in names.split()
}


def speakers_by_name(roles: Mapping[str, str] | None = None) -> Mapping[str, Speaker]:
    """Who each role's name stands for. `roles` adds a log's own names, each as one of `CHOICES`."""
    known = dict(_SPEAKERS)
    for name, speaker in (roles or {}).items():
        check_choice("speaker", speaker, CHOICES)
        known[name_key(name)] = next(choice for choice in CHOICES if choice == speaker)

    def speaker_of(name: str) -> Speaker:
        if name_key(name) not in known:
            raise DialgymError(
                f"unknown role {name[:40]!r}: say who it is with --role NAME={'|'.join(CHOICES)}"
                " (roles= in Python)"
            )
        return known[name_key(name)]

    return Memo(speaker_of)
