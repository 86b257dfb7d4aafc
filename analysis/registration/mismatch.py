"""Why two sets of photographs could not be laid on each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from analysis.arrays import Points
from analysis.findings import Eye, Photo
from analysis.imaging.field import WORKING_SIZE

Mismatch = Literal["different_eye", "little_overlap", "poor_quality"]

_SAME_REGION = 0.5 * WORKING_SIZE  # between two fields' centres: they then share two fifths of their area

_MESSAGES: dict[Mismatch, str] = {
    "different_eye": "The vessels do not match: check patient and eye.",
    "little_overlap": "The photographs show too little of the same retina to compare.",
    "poor_quality": "The photographs do not show the retina well enough to compare.",
}


class NoMatch(Exception):
    """The photographs could not be shown to be of one retina."""

    def __init__(self, reason: Mismatch) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return _MESSAGES[self.reason]


@dataclass(frozen=True)
class Aim:
    """What the camera was pointed at, in working pixels."""

    disc: Points | None
    fovea: Points | None
    eye: Eye | None
    """None unless it is clear."""

    @classmethod
    def of(cls, photo: Photo) -> Aim:
        places = (photo.disc.x, photo.disc.y) if photo.disc else None, photo.fovea
        disc, fovea = (None if place is None else photo.frame.to_working(place) for place in places)
        return cls(disc, fovea, photo.eye if photo.eye_is_clear else None)

    def should_match(self, other: Aim) -> bool:
        """Whether the two, were they of one eye, would share enough retina or at least agree on its side."""
        pairs = (self.disc, other.disc), (self.fovea, other.fovea)
        gaps = [np.linalg.norm(mine - theirs) for mine, theirs in pairs if mine is not None and theirs is not None]
        return {self.eye, other.eye} == {"L", "R"} or any(gap < _SAME_REGION for gap in gaps)


def explain_mismatch(first: Sequence[Aim], second: Sequence[Aim]) -> NoMatch:
    """The refusal for two sets of photographs of which no pair matched, from the aims of the gradable ones."""
    if not first or not second:
        return NoMatch("poor_quality")
    is_suspect = any(one.should_match(other) for one, other in product(first, second))
    return NoMatch("different_eye" if is_suspect else "little_overlap")
