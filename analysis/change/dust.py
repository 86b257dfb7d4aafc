"""Dust in the camera stays put while the retina moves."""

from collections.abc import Sequence
from math import dist

import cv2
import numpy as np

from analysis.arrays import Floats
from analysis.change.detections import Detection
from analysis.change.patches import cut_patch
from analysis.findings import RED_LESIONS, Photo
from analysis.registration.mosaic import Mosaic, View

_MOST_WITNESSES = 8  # other photographs
_LEAST_MOVE = 5.0  # working pixels that the retina must have moved, beyond the spot's own radius
_SLACK = 2  # working pixels, for the error in finding each field
_DRIFT = 2  # working pixels that a speck's detected centre may wander
_WITNESS_SCORE = 0.2
_SAME_SHAPE = 0.7  # correlation
_SAME_DEPTH = 0.4  # of the spot's own contrast


def is_dust(mosaic: Mosaic, spot: Detection, photos: Sequence[Photo]) -> bool:
    """Whether another photograph has the same speck at the same place in the camera, over other retina."""
    frame, reach = spot.photo.frame, round(np.clip(2 * spot.radius + 3, 8, 24))
    speck = _contrast(View(spot.photo, spot.point, np.eye(2)), reach)
    on_retina = mosaic.placement(spot.photo).warp(spot.point[None])
    same_camera = [photo for photo in photos if (photo.frame.width, photo.frame.height) == (frame.width, frame.height)]
    for photo in same_camera[:_MOST_WITNESSES]:
        point = photo.frame.to_working((spot.lesion.x, spot.lesion.y))
        moved = np.linalg.norm(mosaic.placement(photo).warp(point[None]) - on_retina)
        if moved < _LEAST_MOVE + spot.radius:
            continue
        if _is_detected(photo, spot):
            return True
        there = _contrast(View(photo, point, np.eye(2)), reach + _SLACK)
        # A vessel can hide a speck. The spot's own photograph may show that vessel bare, to be taken away.
        (bare,) = mosaic.views(photo, point[None], [spot.photo], clear=True)
        if _holds(there, speck) or any(_holds(there - _contrast(view, reach + _SLACK), speck) for view in bare):
            return True
    return False


def _holds(patch: Floats, speck: Floats) -> bool:
    shape = cv2.matchTemplate(patch, speck, cv2.TM_CCOEFF_NORMED)
    depth = cv2.matchTemplate(patch, speck, cv2.TM_CCOEFF) / (speck.var() * speck.size + 1e-9)
    return bool(((shape >= _SAME_SHAPE) & (depth >= _SAME_DEPTH)).any())


def _is_detected(photo: Photo, spot: Detection) -> bool:
    """Grain spoils a faint speck's shape, but the detector still marks it."""
    reach = (_DRIFT + spot.radius / 2) / photo.frame.scale
    return any(
        dist((each.x, each.y), (spot.lesion.x, spot.lesion.y)) < reach
        for each in photo.candidates
        if each.score >= _WITNESS_SCORE and each.kind in RED_LESIONS
    )


def _contrast(view: View, reach: int) -> Floats:
    """The green channel about a point, without its grain or its slope."""
    margin = 8
    side = 2 * (reach + margin) + 1
    green = np.log(cut_patch(view.photo.pixels, view.point, view.linear, side)[..., 1] + np.float32(4))
    detail: Floats = cv2.GaussianBlur(green, (0, 0), 1.2) - cv2.blur(green, (2 * margin + 1, 2 * margin + 1))
    return detail[margin:-margin, margin:-margin]
