"""A sentence encoder, loaded by name from the Hugging Face Hub or from a folder."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path

import huggingface_hub
import joblib
import msgspec
import numpy as np
import safetensors.numpy
import tokenizers
from tqdm import tqdm

from dialgym.arrays import Floats, Ints
from dialgym.errors import DialgymError
from dialgym.rewards.text.cache import cached
from dialgym.rewards.text.network import Network

#: Of a message, so many tokens are read.
MOST_TOKENS = 128

_FILES = _CONFIG, _TOKENIZER, _WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
_MOST_CHARACTERS = 12 * MOST_TOKENS
_TOKENS_AT_ONCE = 384  # So that a batch stays in the processor's cache.
_TEXTS_AT_ONCE = 8000  # So that an interrupted run has kept most of its work.
_EMOJI = re.compile("[\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff]")


class _Config(msgspec.Struct):
    model_type: str
    hidden_size: int = 0
    num_hidden_layers: int = 0
    num_attention_heads: int = 0
    layer_norm_eps: float = 1e-12
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"


class Encoder:
    """A text's vector is the mean of its tokens' states halfway through a BERT.

    There they still carry tone, which the later layers of a search model trade for topic.

    Attributes:
        fingerprint: The same for the same weights and tokenizer, wherever they lie.
        threads: How many to use; by default, one for each core.
    """

    def __init__(self, name: str) -> None:
        self.name, self.threads = name, joblib.cpu_count()
        self._config = _read_config(name, _locate(name, _CONFIG))
        self._paths = {file: _locate(name, file) for file in (_TOKENIZER, _WEIGHTS)}
        digest = hashlib.sha256()
        for path in self._paths.values():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        self.fingerprint = digest.hexdigest()[:16]

    def __call__(self, texts: Sequence[str]) -> Floats:
        """[texts, width] Each different text is embedded once, and kept in the cache."""
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) for text in texts]
        readable = [_readable(text) for text in numbers]
        vectors = np.empty((len(readable), self._config.hidden_size), np.float32)
        for start in range(0, len(readable), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            vectors[part] = cached(self.fingerprint, readable[part], self.embed)
        return vectors[rows]

    def embed(self, texts: list[str]) -> Floats:
        """[texts, width] Without the cache."""
        tokenizer, network = self._model
        tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        batches = _batches(np.array([len(ids) for ids in tokens]))
        vectors = np.empty((len(texts), self._config.hidden_size), np.float32)
        shown = tqdm(None, "Reading", len(texts), False, unit=" messages", disable=None, delay=1)
        with ThreadPoolExecutor(self.threads) as pool, shown:
            results = pool.map(lambda rows: network(np.array([tokens[n] for n in rows])), batches)
            for rows, result in zip(batches, results, strict=True):
                vectors[rows] = result
                shown.update(len(rows))
        return vectors

    @cached_property
    def _model(self) -> tuple[tokenizers.Tokenizer, Network]:
        config = self._config
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(self._paths[_TOKENIZER]))
            weights = safetensors.numpy.load_file(self._paths[_WEIGHTS])
            layers = (config.num_hidden_layers + 1) // 2
            network = Network(weights, layers, config.num_attention_heads, config.layer_norm_eps)
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise DialgymError(
                f"{self.name}: its files are damaged, or are not those of a BertModel ({error!r})"
            ) from None
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        return tokenizer, network


@lru_cache(maxsize=2)
def encoder_named(name: str) -> Encoder:
    """One `Encoder` for each name, since each holds its weights."""
    return Encoder(name)


def _locate(name: str, file: str) -> Path:
    if Path(name).is_dir():
        if not Path(name, file).is_file():
            raise DialgymError(f"{name} has no {file}: an encoder needs {', '.join(_FILES)}")
        return Path(name, file)
    if Path(name).is_absolute() or name.startswith("."):
        raise DialgymError(f"the encoder {name} is no folder: say where it is with --encoder")
    try:
        known = huggingface_hub.try_to_load_from_cache(name, file)
        return Path(
            known if isinstance(known, str) else huggingface_hub.hf_hub_download(name, file)
        )
    except Exception as error:  # Its errors come from whichever HTTP library it uses.
        cause = str(error).strip().partition("\n")[0]
        raise DialgymError(
            f"the encoder {name} is no folder, and its {file} could not be fetched from the "
            f"Hugging Face Hub ({cause}); offline, name a folder with --encoder"
        ) from None


def _read_config(name: str, path: Path) -> _Config:
    try:
        config = msgspec.json.decode(path.read_bytes(), type=_Config)
    except msgspec.DecodeError as error:
        raise DialgymError(f"{path}: {error}") from None
    kind = config.model_type, config.hidden_act, config.position_embedding_type
    if kind != ("bert", "gelu", "absolute"):
        raise DialgymError(
            f"{name} is a model of the type {config.model_type}, but an encoder must be a plain "
            "bert, as MiniLM, E5, BGE and GTE are"
        )
    return config


def _readable(text: str) -> str:
    """With each emoji spelt out, since most tokenizers cannot tell 👍 from 👎."""
    return _EMOJI.sub(lambda m: f" {unicodedata.name(m[0], '').lower()} ", text[:_MOST_CHARACTERS])


def _batches(lengths: Ints) -> list[Ints]:
    """The positions of texts, in small batches that each have one length."""
    batches: list[Ints] = []
    for length in np.unique(lengths):
        rows, size = np.flatnonzero(lengths == length), _TOKENS_AT_ONCE // length
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches
