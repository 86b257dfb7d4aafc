"""Register two photographs straight from their pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from analysis.anatomy.layout import find_layout
from analysis.arrays import Floats, Image, Points
from analysis.imaging.field import Frame, find_frame
from analysis.imaging.landmarks import DETAIL_SIZE, Landmarks, find_landmarks
from analysis.quality.admission import refusal
from analysis.quality.gradability import judge_quality
from analysis.quality.verdicts import ask_quality_network
from analysis.registration.link import Link, find_link
from analysis.registration.mismatch import Aim, explain_mismatch


@dataclass(frozen=True)
class Transform:
    """Maps N×2 points (x, y) from the moving photograph's pixels to the fixed one's."""

    fixed: Frame
    moving: Frame
    link: Link

    def __call__(self, points: ArrayLike) -> Points:
        return self.fixed.to_photograph(self.link(self._working(points)))

    def inverse(self) -> Transform:
        return Transform(self.moving, self.fixed, self.link.reversed())

    def error(self, points: ArrayLike) -> Floats:
        """The error to expect at each moving point, in the fixed photograph's pixels.

        It grows beyond the overlap, and is infinite where the vessels nearby disagree.
        """
        return self.link.follow(self._working(points))[1] / self.fixed.scale

    def _working(self, points: ArrayLike) -> Points:
        array = np.asarray(points, float)
        if array.size and (array.ndim != 2 or array.shape[1] != 2):
            raise ValueError(f"points must be N×2 as (x, y), not of shape {array.shape}")
        return self.moving.to_working(array.reshape(-1, 2))


def register(fixed_rgb: Image, moving_rgb: Image) -> Transform:
    """Lay `moving_rgb` on `fixed_rgb`, each H×W×3 uint8 of any size. Raises NoMatch rather than guess."""
    (fixed, fixed_landmarks), (moving, moving_landmarks) = survey(fixed_rgb), survey(moving_rgb)
    link = find_link(moving_landmarks, fixed_landmarks)
    if link is None:
        raise explain_mismatch(_glance(fixed_rgb, fixed), _glance(moving_rgb, moving))
    return Transform(fixed, moving, link)


def survey(rgb: Image) -> tuple[Frame, Landmarks]:
    """The little that registration needs of a photograph."""
    frame = find_frame(rgb)
    return frame, find_landmarks(frame.crop(cv2.extractChannel(rgb, 1), DETAIL_SIZE), frame)


def _glance(rgb: Image, frame: Frame) -> list[Aim]:
    """The photograph's aim if it is gradable, without the cost of examining it."""
    pixels = frame.crop(rgb)
    if refusal(rgb, frame, pixels):
        return []
    layout = find_layout(pixels, frame)
    quality = judge_quality(ask_quality_network(pixels, frame), frame, layout.field_centre)
    return [Aim(layout.disc, layout.fovea, layout.eye if layout.eye_is_clear else None)] if quality.gradable else []
