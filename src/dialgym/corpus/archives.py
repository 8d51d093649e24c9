"""The files of a public corpus, from its tar archive or from a folder."""

import gzip
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import IO, NamedTuple, TypeVar

import msgspec

from dialgym.errors import DialgymError

MAX_FILE_BYTES = 50_000_000

_ARCHIVE = re.compile(r"[^.].*\.(tgz|tar(\.(gz|xz|bz2))?)")

Document = TypeVar("Document")


class File(NamedTuple):
    archive: Path | None
    name: PurePath
    content: bytes

    @classmethod
    def read(cls, archive: Path | None, name: PurePath, stream: IO[bytes]) -> "File":
        file = cls(archive, name, stream.read(MAX_FILE_BYTES + 1))
        if len(file.content) > MAX_FILE_BYTES:
            raise DialgymError(f"{file}: over the limit of {MAX_FILE_BYTES:,} bytes a file")
        return file

    def decode(self, kind: type[Document]) -> Document:
        try:
            return msgspec.json.decode(self.content, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise DialgymError(f"{self}: {error}") from None

    def __str__(self) -> str:
        return str(self.name) if self.archive is None else f"{self.archive}, {self.name}"


def files_in(path: Path, matters: Callable[[str], object]) -> Iterator[File]:
    """The files whose names matter, in an archive, a folder, or a folder of archives."""
    if not path.exists():
        raise DialgymError(f"{path}: no such file or folder")
    for entry in sorted(path.resolve().rglob("*")) if path.is_dir() else [path]:
        if matters(entry.name):
            with entry.open("rb") as stream:
                yield File.read(None, entry, stream)
        elif entry == path or (entry.is_file() and _ARCHIVE.fullmatch(entry.name)):
            yield from _members(entry, matters)


def _members(archive: Path, matters: Callable[[str], object]) -> Iterator[File]:
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                name = PurePath(member.name)
                if member.isfile() and matters(name.name) and (stream := tar.extractfile(member)):
                    yield File.read(archive, name, stream)
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error):
        raise DialgymError(f"{archive}: this is not a tar archive, or it is damaged") from None
