"""Corpus files: JSON Lines, one dialogue a line."""

from pathlib import Path

import msgspec

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.schema import Line
from dialgym.corpus.writing import lines_of
from dialgym.errors import DialgymError
from dialgym.files import PathLike, new_file

_decode = msgspec.json.Decoder(Line).decode


def write_corpus(corpus: Corpus, path: PathLike, overwrite: bool) -> None:
    encode = msgspec.json.Encoder().encode
    with new_file(path, overwrite) as draft, draft.open("wb") as file:
        file.writelines(encode(line) + b"\n" for line in lines_of(corpus))


def read_corpus(path: PathLike) -> Corpus:
    builder = CorpusBuilder()
    with Path(path).open("rb") as file:
        for number, text in enumerate(file, 1):
            try:
                builder.add(_decode(text))
            except (DialgymError, msgspec.DecodeError) as error:
                raise DialgymError(f"{path}, line {number}: {error}") from None
    return builder.finish()
