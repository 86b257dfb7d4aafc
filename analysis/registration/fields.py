"""Sort one eye's photographs into fields, and join the fields that overlap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from analysis.arrays import Floats
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.landmarks import DETAIL_ZERO, Landmarks
from analysis.registration.link import Link
from analysis.registration.warp import cell_centres

_MOST_TRIES = 24  # fields that a photograph is tried against
_SAME_AIM = 0.15 * WORKING_SIZE  # between centres
_SAME_AREA = 0.3  # natural logarithm
_SKETCH_SIZE = 16
_CENTRE = cell_centres(1)


@dataclass(eq=False)
class Field:
    """Photographs of nearly the same retina, of whichever visit."""

    key: Landmarks
    """The best of them."""
    retakes: dict[Landmarks, Link] = field(default_factory=dict)
    """The others, each with its link to the key."""
    neighbours: dict[Field, Link] = field(default_factory=dict)
    """Enough of the overlapping fields to join them all, each with its link to this one."""


def sort_into_fields(ranked: Sequence[Landmarks], link: Callable[[Landmarks, Landmarks], Link | None]) -> list[Field]:
    """`ranked` has the best photograph first. Most retakes cost one registration."""
    groups: dict[Field, Field] = {}  # each field with a stand-in for all that are joined to it
    sketches = {landmarks: _sketch(landmarks) for landmarks in ranked}
    for newcomer in ranked:
        matches: dict[Field, tuple[Field, Link]] = {}  # the likeliest of each group
        for other in sorted(groups, key=lambda each: -sketches[each.key] @ sketches[newcomer])[:_MOST_TRIES]:
            if groups[other] not in matches and (found := link(newcomer, other.key)):
                matches[groups[other]] = other, found
        match list(matches.values()):
            case [(other, found)] if _is_retake(found):
                other.retakes[newcomer] = found
            case joins:
                own = Field(newcomer)
                for other, found in joins:
                    own.neighbours[other], other.neighbours[own] = found.reversed(), found
                groups = {each: own if group in matches else group for each, group in groups.items()} | {own: own}
    return list(groups)


def _is_retake(link: Link) -> bool:
    moved, area = np.linalg.norm(link(_CENTRE) - _CENTRE), np.linalg.det(link.linear)
    return bool(moved < _SAME_AIM and abs(np.log(area)) < _SAME_AREA)


def _sketch(landmarks: Landmarks) -> Floats:
    """Where the disc and the large vessels lie, as a unit vector. It only orders the tries."""
    strength = cv2.absdiff(landmarks.detail, np.array([DETAIL_ZERO], float)) * (landmarks.detail > 0)
    coarse = cv2.resize(strength, (_SKETCH_SIZE, _SKETCH_SIZE), interpolation=cv2.INTER_AREA).ravel()
    centred = (coarse - coarse.sum() / max(int(np.count_nonzero(coarse)), 1)) * (coarse > 0)
    sketch: Floats = centred / (np.linalg.norm(centred) + 1e-6)
    return sketch
