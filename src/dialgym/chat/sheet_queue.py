"""The queue of a corpus's dialogues, whose answers are kept in a rating sheet."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dialgym.chat.database import StorageError, claimed
from dialgym.chat.priority_sample import Answer, Pool, PrioritySample
from dialgym.chat.rating_queue import RatingQueue
from dialgym.chat.scales import SCALES, YES_NO, RatingScale
from dialgym.corpus import Corpus
from dialgym.corpus.ids import IdFinder
from dialgym.corpus.ratings import NOT_RANDOM
from dialgym.errors import DialgymError, note
from dialgym.experiments.estimation import sampling
from dialgym.experiments.estimation.survey import Forecast, Survey
from dialgym.files import check_free_file, new_file, write_csv
from dialgym.rewards.offline.reader import transcript_features
from dialgym.tables.cells import fold
from dialgym.tables.reading import open_table
from dialgym.threads import one_thread

_COLUMNS = ["id", "rating", "rater", "chance"]


class _Row(NamedTuple):
    rating: int | None
    rater: str


class SheetQueue(RatingQueue):
    """Goes on from the sheet, if it exists. A row without a rating is a dialogue that was skipped.

    The order follows from the corpus and the seed, so the sheet is all that has to be kept. Every
    answer raises the chances of all the earlier ones, so it is written whole each time.

    Args:
        source: The corpus's name.
        encoder: As for `Bayesian`. It serves to find the doubtful dialogues.
        scale: By default the sheet's own, or else yes and no.
    """

    def __init__(
        self,
        corpus: Corpus,
        source: str,
        sheet: Path,
        *,
        encoder: str | None = None,
        scale: RatingScale | None = None,
        rater: str = "",
        seed: int = 0,
    ) -> None:
        self._corpus, self.source, self._sheet, self._rater = corpus, source, sheet, rater
        self._rows, found = _read_rows(sheet, corpus)
        if scale and found and scale != found:
            raise DialgymError(
                f"{sheet} has {found.name} ratings: leave out --scale, or choose another --out"
            )
        self.scale = scale or found or YES_NO
        predicted, doubts = _forecast(corpus, encoder)
        # The corpus's own ratings, on which the predictions rest, may be on another scale.
        guesses = np.interp(predicted, (predicted.min(), predicted.max()), self.scale.ends)
        u, w = np.array([_uniform(f"{seed} {id}") for id in corpus.ids]), sampling.weights(doubts)
        self._pool = Pool(guesses, w, u / w)
        if strays := len(self._rows.keys() - self.sample().chances().keys()):
            note(
                f"{sheet}: {strays:,} answers were drawn from other logs or with other options. "
                "They are kept, and count towards estimates once the queue reaches them"
            )

    @classmethod
    @contextmanager
    def open(cls, corpus: Corpus, source: str, sheet: Path, **options: Any) -> Iterator[Self]:
        """The queue, as the sheet's only writer."""
        if sheet.suffix.lower() != ".csv":
            raise DialgymError(f"{sheet}: this sheet's name must end in .csv")
        check_free_file(sheet, overwrite=True)
        sheet.parent.mkdir(parents=True, exist_ok=True)
        with claimed(sheet, "dialgym rate"):
            yield cls(corpus, source, sheet, **options)

    def __len__(self) -> int:
        return len(self._corpus)

    async def admit(self) -> None:
        """A corpus does not grow."""

    def sample(self) -> PrioritySample:
        return self._sample_of(self._rows)

    def withdraw(self, dialogue: int) -> None:
        self._write({other: row for other, row in self._rows.items() if other != dialogue})

    def _keep(self, answer: Answer, rating: int | None) -> None:
        self._write(self._rows | {answer.dialogue: _Row(rating, self._rater)})

    def _describe(self, dialogue: int) -> tuple[str, list[tuple[str, str]]]:
        parts = (line.partition(": ") for line in self._corpus.transcript(dialogue))
        lines = [("system" if who == "System" else "caller", text) for who, _, text in parts]
        return str(self._corpus.ids[dialogue]), lines

    def _sample_of(self, rows: dict[int, _Row]) -> PrioritySample:
        threshold = float(np.delete(self._pool.keys, list(rows)).min(initial=np.inf))
        answers = [Answer(dialogue, len(self), threshold) for dialogue in rows]
        ratings = {dialogue: row.rating for dialogue, row in rows.items() if row.rating is not None}
        return PrioritySample(self._pool, answers, ratings)

    def _write(self, rows: dict[int, _Row]) -> None:
        chances = self._sample_of(rows).chances()
        words = dict[int | None, str](zip(self.scale.ratings, self.scale.words, strict=True))
        cells = [
            (str(self._corpus.ids[d]), words.get(rating), rater, chances.get(d) or NOT_RANDOM)
            for d, (rating, rater) in rows.items()
        ]
        try:
            if cells:
                with new_file(self._sheet, overwrite=True) as draft:
                    write_csv(draft, (dict(zip(_COLUMNS, row, strict=True)) for row in cells))
                    with draft.open("r+b") as file:
                        os.fsync(file)
            else:
                self._sheet.unlink()
        except (DialgymError, OSError) as error:
            raise StorageError(str(error)) from None
        self._rows = rows


def _read_rows(sheet: Path, corpus: Corpus) -> tuple[dict[int, _Row], RatingScale | None]:
    """A sheet's rows by dialogue, and their scale. What writing it again would lose is refused."""
    rows: dict[int, _Row] = {}
    if not sheet.exists():
        return rows, None
    finder, scales, rated = IdFinder(map(str, corpus.ids)), [*SCALES.values()], False
    with open_table(sheet, [["id"]]) as table:
        if table.columns != _COLUMNS:
            raise DialgymError(
                f"{sheet} was not written by dialgym rate, whose columns are "
                f"{', '.join(_COLUMNS)}: choose another --out"
            )
        for number, (name, cell, rater, _) in table.rows:
            dialogue, word, rating = finder.find(name), fold(cell), None
            if dialogue is None or dialogue in rows:
                cause = "is not in the corpus" if dialogue is None else "has a row already"
                raise DialgymError(f"{table.place(number)}: the dialogue {name[:60]!r} {cause}")
            if word:
                if not (scales := [scale for scale in scales if word in scale.words]):
                    raise DialgymError(
                        f"{table.place(number)}: the ratings must all be yes or no, or all be "
                        f"from 1 to 5, unlike {cell[:60]!r}"
                    )
                rating, rated = scales[0].ratings[scales[0].words.index(word)], True
            rows[dialogue] = _Row(rating, rater)
    return rows, scales[0] if rated else None


@one_thread()
def _forecast(corpus: Corpus, encoder: str | None) -> Forecast:
    try:
        features = transcript_features(corpus.visible(), encoder)
    except DialgymError as error:  # Any text can be rated, even if no model can read it.
        note(f"every dialogue has the same chance of being drawn: {error}")
        features = None
    return Survey(corpus, features).forecast(corpus)


def _uniform(name: str) -> float:
    """A draw from (0, 1) that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:6]) / 2**48
