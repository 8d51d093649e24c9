"""Talking to real people: text in and out, storage, learning on-line, and the server."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from dialgym.chat.export import read_chats as read_chats
    from dialgym.chat.generation import Generation as Generation
    from dialgym.chat.limits import Limits as Limits
    from dialgym.chat.service import ChatService as ChatService
    from dialgym.chat.understanding import Reading as Reading
    from dialgym.chat.understanding import Understanding as Understanding

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".export": "read_chats",
        ".generation": "Generation",
        ".limits": "Limits",
        ".service": "ChatService",
        ".understanding": "Reading Understanding",
    },
)
