"""The error channel: from what the user said to an N-best list of what the system heard."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.domain.vocabulary import ANY_VALUE, FIRST_VALUE, Kind
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version
from dialgym.simulation.chance import below, uniform
from dialgym.simulation.network import BUILT_IN_USERS
from dialgym.tracking.catalogue import Catalogue, value_count
from dialgym.tracking.codes import fingerprint, pack, unpack

CHANNEL_FILE = "channel.json"
BUILT_IN_CHANNELS = ("towninfo", "dstc2", "perfect")
MAX_HYPOTHESES = 3
QUANTILES = 16
_VERSION = 1
_KINDS = len(Kind)
# How a hypothesis stands to what was said: the same, a part of it, or with something false.
EXACT, PARTIAL, FALSE = range(3)
USER_KINDS = ("inform", "request", "affirm", "negate", "reqalts", "bye")
CONFUSABLE_KINDS = USER_KINDS[:4]

# With the shipped user, these two give the score and length that El Asri et al. (2013) report for
# asking until every slot is filled; tests/envs/test_town_info.py holds them to it.
_TOWN_INFO_DELETION, _TOWN_INFO_SUBSTITUTION = 0.47, 0.1

Probability: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1)]
Spread: TypeAlias = Annotated[tuple[Probability, ...], msgspec.Meta(min_length=1)]


class Errors(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a hypothesis departs from what was said.

    Attributes:
        deletion: By kind of act, the chance that it is lost.
        substitution: The chance that it is heard as another: another value, another slot asked
            for, or yes for no.
        insertion: The chance, each turn, that a value is heard which was not said.
    """

    deletion: dict[str, Probability] = {}
    substitution: dict[str, Probability] = {}
    insertion: Probability = 0.0

    def __post_init__(self) -> None:
        for rates, kinds in (self.deletion, USER_KINDS), (self.substitution, CONFUSABLE_KINDS):
            for kind in rates:
                if kind not in kinds:
                    raise DialgymError(f"{kind!r} is not one of {', '.join(kinds)}")
                if self.deletion.get(kind, 0) + self.substitution.get(kind, 0) > 1 + 1e-9:
                    raise DialgymError(f"the error rates of {kind!r} add up to more than 1")


class Channel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Speech recognition and understanding, as error rates. `Channel()` makes no errors.

    Attributes:
        best: The errors of the best hypothesis.
        rivals: The errors of the others.
        confidences: Quantiles of the best hypothesis's confidence when it is exact, when it only
            lacks something, and when it holds something false.
        another: The chance that a list goes on after each hypothesis.
        recovery: The chance that the next hypothesis is exact, if none has been yet.
        shares: Quantiles of a later hypothesis's share of the confidence that is left.
    """

    best: Errors = Errors()
    rivals: Errors = Errors()
    confidences: tuple[Spread, Spread, Spread] = ((1.0,), (1.0,), (1.0,))
    another: Probability = 0.0
    recovery: Probability = 0.0
    shares: Spread = (1.0,)
    version: int = _VERSION

    @classmethod
    def load(cls, path: PathLike) -> "Channel":
        """Read a channel file, or the one in a fitted user's folder."""
        file = Path(path, CHANNEL_FILE) if Path(path).is_dir() else Path(path)
        try:
            stored = msgspec.json.decode(file.read_text("utf-8-sig"), type=dict[str, object])
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise DialgymError(f"{file}: cannot read this channel: {error}") from None
        check_version(file, "channel", stored.get("version"), _VERSION)
        return _checked(stored, str(file))

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"

    @classmethod
    def with_error_rate(cls, rate: float) -> "Channel":
        """Mishears this share of acts, with DSTC2's mix of errors, N-best lists and confidences."""
        if not (isinstance(rate, int | float | np.floating) and 0 <= rate <= 1):
            raise DialgymError(f"error_rate must be a number from 0 to 1, not {rate!r}")
        measured = as_channel("dstc2")
        lost, confused = measured.best.deletion, measured.best.substitution
        scale = {kind: float(rate) / (lost[kind] + confused.get(kind, 0)) for kind in lost}
        errors = Errors(
            {kind: min(lost[kind] * scale[kind], 1) for kind in lost},
            {kind: confused[kind] * scale[kind] for kind in confused},
            measured.best.insertion * scale["inform"],
        )
        return msgspec.structs.replace(measured, best=errors) if rate else cls()


ChannelLike: TypeAlias = Channel | PathLike


def as_channel(channel: ChannelLike) -> Channel:
    """Resolve what `channel=` accepts."""
    if isinstance(channel, Channel):
        return _checked(msgspec.to_builtins(channel, enc_hook=float), "channel")
    if channel == "perfect":
        return Channel()
    if channel in ("dstc2", "towninfo"):
        measured = Channel.load(str(files("dialgym.simulation") / "data" / CHANNEL_FILE))
        if channel == "dstc2":
            return measured
        confusions = {kind: measured.best.substitution[kind] for kind in ("affirm", "negate")}
        errors = Errors(
            dict.fromkeys(USER_KINDS, _TOWN_INFO_DELETION),
            {"inform": _TOWN_INFO_SUBSTITUTION, **confusions},
        )
        return Channel(errors, confidences=measured.confidences)
    if isinstance(channel, str | Path) and Path(channel).exists():
        return Channel.load(channel)
    raise DialgymError(
        f"unknown channel {channel!r}: give 'towninfo', 'dstc2', 'perfect', a Channel, "
        "or the folder that fit-user wrote"
    )


def channel_of_user(user: object) -> Channel | None:
    """The channel that was fitted with a user, if `user` is the folder that fit-user wrote."""
    fitted = isinstance(user, str | Path) and user not in BUILT_IN_USERS
    file = Path(str(user), CHANNEL_FILE)
    return Channel.load(file) if fitted and file.is_file() else None


def _checked(fields: object, source: str) -> Channel:
    try:
        return msgspec.convert(fields, Channel)
    except msgspec.ValidationError as error:
        raise DialgymError(f"{source}: {error}") from None


NOISE = np.dtype(
    [
        ("lost", "f8", (2, _KINDS)),  # For the best hypothesis, and for its rivals.
        ("misheard", "f8", (2, _KINDS)),  # Lost or substituted.
        ("insertion", "f8", 2),
        ("another", "f8"),
        ("recovery", "f8"),
        ("confidences", "f4", (3, QUANTILES)),
        ("shares", "f4", QUANTILES),
    ],
    align=True,
)


def compile_channel(channel: Channel) -> Array:
    """A channel as one `NOISE` record."""

    def resampled(spread: Spread) -> Floats:
        return np.array(spread)[(2 * np.arange(QUANTILES) + 1) * len(spread) // (2 * QUANTILES)]

    noise = np.zeros(1, NOISE)
    for row, errors in enumerate((channel.best, channel.rivals)):
        for kind in Kind:
            like = Kind.INFORM if kind in (Kind.SEEK, Kind.SAME) else kind
            lost = errors.deletion.get(like.name.lower(), 0)
            noise["lost"][0, row, kind] = lost
            noise["misheard"][0, row, kind] = lost + errors.substitution.get(kind.name.lower(), 0)
        noise["insertion"][0, row] = errors.insertion
    noise["another"], noise["recovery"] = channel.another, channel.recovery
    noise["confidences"] = [resampled(spread) for spread in channel.confidences]
    noise["shares"] = resampled(channel.shares)
    return noise


@inlined
def transmit(
    source: Record,
    noise: Record,
    catalogue: Catalogue,
    said: Ints,
    heard: Ints,
    bounds: Ints,
    confidences: Floats,
) -> int:
    """Write an N-best list as the tracker reads one, and return its length."""
    count, recovered, left = 0, False, np.float32(1)
    for attempt in range(MAX_HYPOTHESES):
        start, rival = bounds[count], min(attempt, 1)
        faithful = attempt > 0 and not recovered and uniform(source) < noise.recovery
        end, fidelity = _mishear(source, noise, catalogue, rival, faithful, said, heard, start)
        pick = below(source, QUANTILES)
        if attempt == 0:
            confidence = noise.confidences[fidelity, pick]
        else:
            confidence = min(left * noise.shares[pick], confidences[count - 1])
        if not _is_listed(heard, bounds, count, end):
            confidences[count], left = confidence, left - confidence
            recovered |= fidelity == EXACT
            count += 1
            bounds[count] = end
        if noise.another == 0 or left <= 0 or uniform(source) >= noise.another:
            break
    return count


@inlined
def _mishear(
    source: Record,
    noise: Record,
    catalogue: Catalogue,
    rival: int,
    faithful: bool,
    said: Ints,
    heard: Ints,
    start: int,
) -> tuple[int, int]:
    """Write one hypothesis from `start`; return where it ends, and how it stands to the truth."""
    end, fidelity = start, EXACT
    for index in range(len(said)):
        code, luck = said[index], 1.0 if faithful else uniform(source)
        kind = unpack(code)[0]
        kept = luck >= noise.lost[rival, kind]
        if kept & (luck < noise.misheard[rival, kind]):
            code = _confuse(source, catalogue, code)
        heard[end] = code
        end += kept
        fidelity = max(fidelity, FALSE * (code != said[index]), PARTIAL * (not kept))
    if noise.insertion[rival] > 0 and not faithful and uniform(source) < noise.insertion[rival]:
        slot = below(source, len(catalogue.first_rows) - 1)
        value = ANY_VALUE + below(source, value_count(catalogue, slot) + 1)
        for index in range(len(said)):
            if unpack(said[index])[1] == slot:
                return end, fidelity
        heard[end] = pack(Kind.INFORM, slot, value)
        return end + 1, FALSE
    return end, fidelity


@inlined
def _confuse(source: Record, catalogue: Catalogue, code: int) -> int:
    kind, slot, value = unpack(code)
    if kind == Kind.INFORM:
        other = ANY_VALUE + below(source, value_count(catalogue, slot))
        last = FIRST_VALUE + value_count(catalogue, slot) - 1
        return pack(Kind.INFORM, slot, min(other + (other >= value), last))
    if kind == Kind.REQUEST:
        requestable = catalogue.requestable
        other = requestable[below(source, len(requestable) - 1)]
        return pack(Kind.REQUEST, requestable[-1] if other == slot else other, value)
    return pack(Kind.NEGATE if kind == Kind.AFFIRM else Kind.AFFIRM, slot, value)


@inlined
def _is_listed(heard: Ints, bounds: Ints, count: int, end: int) -> bool:
    """Whether the hypothesis after the first `count` repeats one of them."""
    for earlier in range(count):
        difference = 0
        for index in range(bounds[earlier], bounds[earlier + 1]):
            difference += fingerprint(heard[index])
        for index in range(bounds[count], end):
            difference -= fingerprint(heard[index])
        if difference == 0:
            return True
    return False
