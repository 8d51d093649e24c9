"""Things that are stored in one .npz file, which has a JSON header and runs no code as it loads."""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, ClassVar, Self, TypeAlias, get_args

import msgspec
import numpy as np

from dialgym.arrays import Array
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version, new_file

#: A path, or a binary stream, which is left open.
Place: TypeAlias = PathLike | IO[bytes]
#: Values by their names in the file.
Fields: TypeAlias = dict[str, Any]

_HEADER = "__header__"
# The only key of a JSON object that stands for what JSON lacks.
_ARRAY, _SCALAR, _PAIRS = "__array__", "__scalar__", "__pairs__"
_DAMAGE = (LookupError, AttributeError, TypeError, ValueError, RecursionError)


@dataclasses.dataclass(frozen=True)
class Format:
    """What the files of one kind hold.

    A value is an array, a number (NumPy's and infinite ones too), text, None, a dataclass, or a
    list or a dict of values.

    Attributes:
        fields: The type of each field, which reading checks and restores: `float`, `np.ndarray`,
            `Layout | None`, `dict`. Without it any fields are taken, and tuples return as lists.
        migrations: For each earlier version, a function from its fields to those of the next.
        arrays: The field that holds all the file's arrays in a dict, if they are not fields.
    """

    kind: str
    version: int = 1
    fields: Mapping[str, Any] | None = None
    migrations: Mapping[int, Callable[[Fields], Fields]] = dataclasses.field(default_factory=dict)
    arrays: str | None = None

    def write(self, place: Place, fields: Fields, overwrite: bool = False) -> None:
        """Write these fields: to a path all at once, and never over an earlier file unasked."""
        if self.fields is not None and fields.keys() != self.fields.keys():
            raise TypeError(f"a {self.kind} has the fields {[*self.fields]}, not {[*fields]}")
        plain = dict(fields)
        if self.arrays is None:
            arrays = {k: plain.pop(k) for k in fields if isinstance(fields[k], np.ndarray)}
        else:
            arrays = dict(plain.pop(self.arrays))
        settings = {name: _encoded(name, value, arrays) for name, value in plain.items()}
        header = json.dumps({"kind": self.kind, "version": self.version, "settings": settings})
        with ExitStack() as stack:
            if isinstance(place, str | os.PathLike):
                draft = stack.enter_context(new_file(place, overwrite))
                place = stack.enter_context(draft.open("wb"))
            _write_archive(place, {_HEADER: np.frombuffer(header.encode(), np.uint8)} | arrays)

    @contextmanager
    def reading(self, place: Place) -> Iterator[Fields]:
        """Yield a file's fields, migrated. If the block fails on them, the error names the file."""
        is_path = isinstance(place, str | os.PathLike)
        name = place if is_path else getattr(place, "name", "the stream")
        kind, version, fields = self._read(place, name)
        if kind != self.kind:
            raise DialgymError(f"{name}: this is a {kind}, not a {self.kind}")
        if version not in [*self.migrations]:
            check_version(str(name), self.kind, version, self.version)
        try:
            for earlier in range(version, self.version):
                fields = self.migrations[earlier](fields)
            if self.fields is not None:
                fields = {k: _typed(k, fields.get(k), type_) for k, type_ in self.fields.items()}
            yield fields
        except DialgymError as error:
            raise DialgymError(f"{name}: {error}") from None
        except _DAMAGE as error:
            raise DialgymError(f"{name}: this {self.kind} is damaged ({error})") from None

    def _read(self, place: Place, name: object) -> tuple[str, int, Fields]:
        try:
            path = Path(place) if isinstance(place, str | os.PathLike) else None
            with path.open("rb") if path else io.BytesIO(place.read()) as file:  # type: ignore[union-attr]
                arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            text = arrays.pop(_HEADER).tobytes()
            header = json.loads(text, object_hook=lambda found: _decoded(found, arrays))
            rest = arrays if self.arrays is None else {self.arrays: arrays}
            return header["kind"], header["version"], header["settings"] | rest
        except OSError as error:
            raise DialgymError(f"{name}: {error.strerror or error}") from None
        except (*_DAMAGE, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise DialgymError(
                f"{name}: this is not a dialgym {self.kind}, or it is damaged"
            ) from None


class Stored:
    """A thing that `save` writes to one file and `load` reads back, as its `file_format` declares.

    By default each field is an attribute, and an argument of the constructor. Where that is not
    so, `to_fields` and `from_fields` translate, and the file stays as it is.
    """

    file_format: ClassVar[Format]

    def to_fields(self) -> Fields:
        """The value of each field that `file_format` declares."""
        return {name: getattr(self, name) for name in self.file_format.fields or ()}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """The thing that had these fields. Any error here is reported as damage to the file."""
        return cls(**fields)

    def save(self, path: Place, overwrite: bool = False) -> None:
        """Write one file, or to a binary stream. It loads without running code."""
        self.file_format.write(path, self.to_fields(), overwrite)

    @classmethod
    def load(cls, path: Place) -> Self:
        """Read back what `save` wrote, in this release or an earlier one."""
        with cls.file_format.reading(path) as fields:
            return cls.from_fields(fields)


def _write_archive(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    """As `np.savez`, which keeps the names "file" and "allow_pickle" for itself."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            if array.dtype.hasobject:
                raise DialgymError(f"{name} cannot be stored: it is an array of Python objects")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _encoded(field: str, value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON. The arrays inside it are added to `arrays`."""
    if isinstance(value, np.ndarray | np.generic):
        name = f"{field}#{len(arrays)}"
        arrays[name] = np.asarray(value)
        return {_ARRAY if isinstance(value, np.ndarray) else _SCALAR: name}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_encoded(field, item, arrays) for item in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: _encoded(field, item, arrays) for key, item in value.items()}
        return {_PAIRS: _encoded(field, [*value.items()], arrays)}
    try:
        return msgspec.to_builtins(value)
    except TypeError:
        raise DialgymError(
            f"{field} cannot be stored: it holds a {type(value).__name__}, where only arrays, "
            "numbers, text, lists and dicts can be"
        ) from None


def _decoded(found: dict[str, Any], arrays: dict[str, Array]) -> Any:
    """What a JSON object stands for. The array that it names is taken out of `arrays`."""
    if _ARRAY in found:
        return arrays.pop(found[_ARRAY])
    if _SCALAR in found:
        return arrays.pop(found[_SCALAR])[()]
    if _PAIRS in found:
        return {_hashable(key): value for key, value in found[_PAIRS]}
    return found


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _typed(field: str, value: Any, type_: Any) -> Any:
    """The value as its declared type. A dataclass may have been stored as a list."""
    for option in (type_, *get_args(type_)):
        if dataclasses.is_dataclass(option) and isinstance(value, list):
            value = dict(zip([f.name for f in dataclasses.fields(option)], value, strict=True))
    try:
        return msgspec.convert(value.item() if isinstance(value, np.generic) else value, type_)
    except msgspec.ValidationError as error:
        raise ValueError(f"{field}: {error}") from None
