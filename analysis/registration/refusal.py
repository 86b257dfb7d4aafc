"""Why two sets of photographs could not be laid on each other."""

from collections.abc import Sequence
from typing import Literal

from analysis.findings import Photo

Reason = Literal["different_eye", "little_overlap", "poor_quality"]

_MESSAGES: dict[Reason, str] = {
    "different_eye": "The vessels do not match: check patient and eye.",
    "little_overlap": "The photographs show too little of the same retina to compare.",
    "poor_quality": "The photographs do not show the retina well enough to compare.",
}


class NoMatch(Exception):
    """The photographs could not be shown to be of one retina."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return _MESSAGES[self.reason]


def explain_mismatch(first: Sequence[Photo], second: Sequence[Photo]) -> NoMatch:
    """The refusal for two sets of photographs of which no pair matched."""
    first, second = ([photo for photo in photos if photo.gradable] for photos in (first, second))
    if not first or not second:
        return NoMatch("poor_quality")
    return NoMatch("different_eye")
