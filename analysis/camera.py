"""A camera's own dirt and reflections, told from lesions by its recent photographs of other patients.

Retinas differ from patient to patient, and the camera does not. Only a candidate can be called dirt, and nothing is
subtracted from the pixels, so a lens that has just been cleaned leaves no ghosts.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import dist

import cv2
import numpy as np

from analysis.arrays import Floats, Mask, Points
from analysis.dirt import Dirt
from analysis.findings import RED_LESIONS, Lesion, Photo
from analysis.grading.graders import weighed
from analysis.imaging.landmarks import DETAIL_ZERO
from analysis.registration.warp import values_at

MOST_WITNESSES = 16
_MOST_FROM_ONE_PATIENT = 2
_REMEMBERED = 40  # photographs of a batch, at 6 MB each
_SAME_DEPTH = 0.35
"""The share of a candidate's contrast that a witness must show at the same place."""
_LEAST_CONTRAST = 0.02  # about that of the retina's own texture
_WIDE = 8  # a radius in working pixels
_MAJORITY = 2.5  # witnesses beyond half, so that fewer than five prove nothing
_SAME_RETINA = 0.4  # correlation
_FOVEA_REACH = 30.0  # working pixels
_SIDE = 15  # samples across a candidate and its surround
_LEAST_SCORE = 0.2


def witnesses_among[Item](latest_first: Iterable[tuple[Hashable, Item]], patient: Hashable) -> list[Item]:
    """Which of one camera's photographs, each given with its patient, speak for it."""

    def admitted() -> Iterator[Item]:
        taken = Counter[Hashable]()
        for theirs, item in latest_first:
            taken[theirs] += 1
            if theirs != patient and taken[theirs] <= _MOST_FROM_ONE_PATIENT:
                yield item

    return list(islice(admitted(), MOST_WITNESSES))


def find_dirt(photo: Photo, recent: Iterable[Photo]) -> tuple[Dirt, ...]:
    """The candidates that most of the latest few witnesses, or of any longer run, show too. The latest comes first."""
    suspects = [candidate for candidate in photo.candidates if candidate.score >= _LEAST_SCORE]
    if not (photo.evidence and suspects):
        return ()
    if not (witnesses := [each for each in recent if each.gradable and not _is_same_retina(photo, each)]):
        return ()
    grids, shapes = map(np.array, zip(*(_probe(photo, suspect) for suspect in suspects), strict=True))
    centres = photo.frame.to_working([(suspect.x, suspect.y) for suspect in suspects])
    radii = np.array([suspect.radius for suspect in suspects]) * photo.frame.scale
    signs = np.array([-1 if suspect.kind in RED_LESIONS else 1 for suspect in suspects])
    own = signs * _contrasts(photo, grids, shapes)
    theirs = np.array([signs * _contrasts(each, _on_sensor(grids, photo, each), shapes) for each in witnesses])
    # Over a wide area, the camera's uneven light gives every photograph some contrast.
    least = np.maximum(_SAME_DEPTH * own, _LEAST_CONTRAST * np.maximum(radii / _WIDE, 1))
    heard = np.array([_can_speak(each, _on_sensor(centres, photo, each), radii) for each in witnesses])
    agree = heard & (least < theirs) & (theirs < own / _SAME_DEPTH)
    # Any run of the latest witnesses may convict, unless they showed before it that the lens was cleaned.
    lead = agree.cumsum(axis=0) - heard.cumsum(axis=0) / 2
    is_dirt = ((lead >= _MAJORITY) & (np.minimum.accumulate(lead) > -_MAJORITY)).any(axis=0)
    return tuple(Dirt(each.x, each.y, round(each.radius, 2)) for each, it in zip(suspects, is_dirt, strict=True) if it)


def without_dirt(photo: Photo, dirt: Sequence[Dirt]) -> Photo:
    """Graded again, without the candidates that these marks account for."""

    def is_dirt(lesion: Lesion) -> bool:
        sizes = ((mark, mark.radius / lesion.radius) for mark in dirt)
        return any(
            dist((mark.x, mark.y), (lesion.x, lesion.y)) < mark.radius and 0.5 < size < 2 for mark, size in sizes
        )

    if not dirt or not photo.evidence:
        return photo
    return weighed(
        replace(photo, candidates=tuple(each for each in photo.candidates if not is_dirt(each)), dirt=tuple(dirt))
    )


class Cameras:
    """The recent photographs of each camera, for a batch of files."""

    def __init__(self) -> None:
        self._recent: list[tuple[Hashable, Hashable, Photo]] = []

    def cleaned(self, photo: Photo, camera: Hashable, patient: Hashable) -> Photo:
        """`photo` without its camera's dirt. It then speaks for that camera itself."""
        recent = [(whose, each) for source, whose, each in reversed(self._recent) if source == camera]
        self._recent = [*self._recent[-_REMEMBERED:], (camera, patient, replace(photo, working_masks={}))]
        return without_dirt(photo, find_dirt(photo, witnesses_among(recent, patient)))


def _probe(photo: Photo, lesion: Lesion) -> tuple[Floats, Floats]:
    """A grid of working points over a candidate and its surround, and how far each lies within it."""
    outline = photo.frame.to_working(lesion.outline)
    centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
    step = (np.ptp(outline, axis=0).max() * 1.7 + 9) / _SIDE
    grid = centre + step * (np.indices((_SIDE, _SIDE)).T - _SIDE // 2)
    corners = np.round(((outline - centre) / step + _SIDE // 2) * 16).astype(np.int32)
    shape = cv2.GaussianBlur(cv2.fillPoly(np.zeros((_SIDE, _SIDE), np.float32), [corners], [1], shift=4), (3, 3), 0)
    return grid.reshape(-1, 2).astype(np.float32), shape.ravel()


def _on_sensor(points: Points, photo: Photo, witness: Photo) -> Points:
    """The same places in the witness's working pixels. Dust stays on the sensor while the field's circle wanders."""
    scale = witness.frame.width / photo.frame.width
    return witness.frame.to_working((photo.frame.to_photograph(points) + 0.5) * scale - 0.5).astype(np.float32)


def _contrasts(photo: Photo, grids: Floats, shapes: Floats) -> Floats:
    """How much brighter the green is within each shape than around it, as a logarithm.

    The field's edge is left out: it is at the same place in every photograph, and would convict any lesion near it.
    """
    green = np.log(cv2.remap(photo.pixels, grids[..., 0], grids[..., 1], cv2.INTER_LINEAR)[..., 1] + np.float32(12))
    lit = values_at(photo.landmarks.detail, grids.reshape(-1, 2)).reshape(shapes.shape) > 0
    weights = (shapes - (shapes * lit).sum(axis=1, keepdims=True) / (lit.sum(axis=1, keepdims=True) + 1e-6)) * lit
    return np.asarray((green * weights).sum(axis=1) / ((weights**2).sum(axis=1) + 1e-3))


def _can_speak(witness: Photo, centres: Points, radii: Floats) -> Mask:
    """Not beyond its field, nor at its own fovea and disc, which lie at much the same place in every patient."""
    speaks: Mask = values_at(witness.landmarks.detail, centres) > 0
    landmarks = [(witness.fovea, _FOVEA_REACH)] if witness.fovea else []
    if disc := witness.disc:
        landmarks.append(((disc.x, disc.y), 0.7 * disc.diameter * witness.frame.scale))
    for place, reach in landmarks:
        speaks &= np.linalg.norm(centres - witness.frame.to_working(place), axis=1) > reach + radii
    return speaks


def _is_same_retina(photo: Photo, other: Photo) -> bool:
    """One eye, sent again under other names, would otherwise vouch against its own lesions."""
    ours, theirs = (each.landmarks.detail[::3, ::3] for each in (photo, other))
    shared = (ours > 0) & (theirs > 0)
    first, second = (each[shared] - np.float32(DETAIL_ZERO) for each in (ours, theirs))
    return bool(first @ second > _SAME_RETINA * np.linalg.norm(first) * np.linalg.norm(second))
