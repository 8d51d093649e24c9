"""Which encoder to use. This module works without the extra `text`."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from dialgym.errors import needs_extra

if TYPE_CHECKING:
    from dialgym.rewards.text.encoder import Encoder

#: Picks by the language of the text.
AUTO = "auto"
#: The encoders that have a shipped prior, by their short names.
ENCODERS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}

# These make up a fifth or more of English chat, and next to nothing of other languages.
_COMMONEST = {
    *("the", "you", "your", "and", "is", "it", "to", "of", "for", "that", "this", "what", "how"),
    *("have", "are", "can", "with", "would", "like", "there", "not", "please", "thanks", "hello"),
}
_LEAST_ENGLISH = 0.1


def can_read_text() -> bool:
    """Whether the extra is installed."""
    return all(map(find_spec, ("onnx", "onnxruntime", "safetensors", "tokenizers")))


def full_name(encoder: str, texts: Iterable[str] = ()) -> str:
    """The Hub's name or the folder's absolute path; for `AUTO`, that which suits these texts."""
    if encoder == AUTO:
        words = [word for text in texts for word in re.findall(r"[^\W\d]+", text[:200].lower())]
        english = sum(word in _COMMONEST for word in words) >= _LEAST_ENGLISH * len(words)
        encoder = "english" if english else "multilingual"
    return ENCODERS.get(encoder) or (
        str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
    )


def load_encoder(name: str) -> "Encoder":
    """The encoder with this full name."""
    with needs_extra("text", "reading text"):
        from dialgym.rewards.text.encoder import encoder_named
    return encoder_named(name)
