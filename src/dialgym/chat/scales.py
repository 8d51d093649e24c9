"""What raters are asked for: yes or no, or stars."""

from http import HTTPStatus
from typing import NamedTuple

from dialgym.chat.limits import RefusalError


class RatingScale(NamedTuple):
    """Whole-numbered ratings, of which the higher are better.

    Attributes:
        field: The name under which a request gives a rating.
        words: How a sheet writes each rating.
    """

    name: str
    field: str
    ratings: range
    words: tuple[str, ...]

    @property
    def ends(self) -> tuple[int, int]:
        return self.ratings[0], self.ratings[-1]

    def read(self, success: bool | None, stars: int | None) -> int:
        """The rating in a request, which must give this scale's field and no other."""
        given, other = (success, stars) if self == YES_NO else (stars, success)
        if other is not None or given is None or given not in self.ratings:
            values = "true or false" if self == YES_NO else "from 1 to 5"
            reason = f"ratings here are {self.name}: give `{self.field}`, {values}"
            raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
        return int(given)

    def shown(self, rating: int | None) -> bool | int | None:
        """A rating as a request gives it."""
        return bool(rating) if self == YES_NO and rating is not None else rating


YES_NO = RatingScale("yes-no", "success", range(2), ("no", "yes"))
STARS = RatingScale("stars", "stars", range(1, 6), tuple("12345"))
SCALES = {scale.name: scale for scale in (YES_NO, STARS)}
