"""Talking to real people: text in and out, storage, learning on-line, and the server."""

import lazy_loader

from dialgym.language.understanding import Reading as Reading
from dialgym.language.understanding import Understanding as Understanding

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*__all__, "Reading", "Understanding"})
