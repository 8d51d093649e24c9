"""A simulated dialogue for a person to read, with what the system could not see."""

import numpy as np

from dialgym.arrays import Array
from dialgym.domain import format_acts
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.simulation.turn import Batch
from dialgym.simulation.world import World

RENDER_MODES = ["ansi", "human", "rgb_array"]
_PICTURE_SIZE, _PICTURE_LINES = (800, 480), 26


class Transcript:
    """The turns of a batch's first dialogue. They are put into words only when they are read."""

    def __init__(self, world: World) -> None:
        self._vocabulary = world.vocabulary
        self._turns: list[tuple[bytes, ...]] = []
        self._types: list[np.dtype[np.generic]] = []

    def clear(self) -> None:
        self._turns = []

    def note(self, batch: Batch, aloud: bool) -> None:
        columns = batch.speech, batch.system, batch.said, batch.heard, batch.wishes, batch.ended
        self._types = self._types or [column.dtype for column in (*columns, batch.scores)]
        self._turns.append(tuple(column.tobytes() for column in (*columns, batch.scores)))
        if aloud:
            print(*self._lines(len(self._turns) - 1), sep="\n")

    def __str__(self) -> str:
        return "\n".join(line for turn in range(len(self._turns)) for line in self._lines(turn))

    def picture(self) -> Array:
        from PIL import Image, ImageDraw

        image = Image.new("RGB", _PICTURE_SIZE, "white")
        latest = "\n".join(str(self).splitlines()[-_PICTURE_LINES:])
        ImageDraw.Draw(image).multiline_text((8, 8), latest, fill="black", font_size=13)
        return np.array(image)

    def _columns(self, turn: int) -> list[Array]:
        return [np.frombuffer(*pair) for pair in zip(self._turns[turn], self._types, strict=True)]

    def _goal(self, turn: int) -> str:
        wishes = enumerate(self._columns(turn)[4]["value"].tolist())
        slots, values = self._vocabulary.slots, self._vocabulary.values
        return ", ".join(f"{slots[s]}={values(s)[v]}" for s, v in wishes if v != ANY_VALUE)

    def _lines(self, turn: int) -> list[str]:
        (speech,), system, said, heard, _, (ended,), (score,) = self._columns(turn)

        def words(codes: Array) -> str:
            return format_acts(self._vocabulary.decode_all(codes)) or "(nothing)"

        lines = []
        if turn == 0 or self._goal(turn) != self._goal(turn - 1):
            lines.append(f"Goal:   {self._goal(turn) or 'anything'}")
        if turn > 0 or speech["system_count"]:
            lines.append(f"System: {words(system[: speech['system_count']])}")
        if speech["hypothesis_count"]:
            bounds, confidences = speech["bounds"], speech["confidences"]
            n_best = " | ".join(
                f"{words(heard[bounds[h] : bounds[h + 1]])} {confidences[h]:.2f}"
                for h in range(speech["hypothesis_count"])
            )
            lines += [f"User:   {words(said[: speech['said_count']])}", f"        heard {n_best}"]
        return [*lines, f"Score:  {score:g}"] if ended else lines
