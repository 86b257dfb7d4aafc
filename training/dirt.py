"""Real cameras' dirt and reflections, lifted from their photographs to be laid over others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Points
from training.cameras import Patch, any_pose, log_uniform, warp
from training.course import Course
from training.photographs import Square

_SIZE = 640
_RUN = 20  # consecutive photographs, whose retinas cancel in their median
_MOST_RUNS = 4  # from one set
_MARKS = 25


@dataclass(frozen=True)
class DirtMap:
    shade: Floats
    """A small working square: the light that reached the sensor over what should have, less one."""
    marks: Points


def lift_dirt(cameras: Iterable[Sequence[Square]], course: Course) -> list[DirtMap]:
    """From each camera's photographs, in the order they were taken."""
    runs = [squares[start : start + _RUN] for squares in cameras for start in range(0, _RUN * _MOST_RUNS, _RUN)]
    return course.each(_dirt_of, [run for run in runs if len(run) == _RUN])


def _dirt_of(run: Sequence[Square]) -> DirtMap:
    shade = np.median([_contrast(square) for square in run], axis=0)
    strength = np.abs(cv2.GaussianBlur(shade[..., 1], (0, 0), 1.5))
    peaks = np.argwhere(strength == cv2.dilate(strength, np.ones((21, 21))))
    return DirtMap(shade, peaks[np.argsort(-strength[tuple(peaks.T)])[:_MARKS], ::-1])


def _contrast(square: Square) -> Floats:
    pixels = cv2.resize(square.pixels, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
    background = cv2.resize(square.background, (_SIZE, _SIZE))
    contrast = (pixels - background) / (background + 16) * square.frame.field_mask(_SIZE, 0.03)[..., None]
    return np.asarray(contrast, np.float32)


def lay_dirt(patch: Patch, dirt: DirtMap, rng: np.random.Generator, field_size: int) -> None:
    """`field_size` is the field's diameter in the patch's pixels."""
    size, zoom = len(patch.field), field_size / _SIZE * log_uniform(rng, 0.7, 1.3)
    is_whole = size == field_size
    centre = np.full(2, _SIZE / 2) if is_whole else rng.choice(dirt.marks) + rng.uniform(-0.35, 0.35, 2) * size / zoom
    shade = warp(dirt.shade, any_pose(rng, centre, size, zoom), size)
    patch.pixels += shade * np.float32(log_uniform(rng, 0.8, 2)) * (patch.pixels + 16)
