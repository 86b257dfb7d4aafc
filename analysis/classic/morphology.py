"""Lesions by thresholds and shape, once morphology has removed the vessels.

As in the staging paper (Biomedical Research, doi:10.4066/biomedicalresearch.29-17-480).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask, Points
from analysis.findings import LesionKind
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.relief import RIM, estimate_background

SIZE = WORKING_SIZE // 2
"""The side of the square in which lengths and areas here are measured."""

_LEAST_CONTRAST: dict[LesionKind, float] = {
    "microaneurysm": 0.12,
    "haemorrhage": 0.18,
    "hard_exudate": 0.19,
    "cotton_wool_spot": 0.2,
}
"""The share of the background's green that a lesion adds or takes, as against a mere candidate."""

_EDGE_CONTRAST = 0.08  # where a region ends
_BACKGROUND = 51  # the median filter's side
_LONGEST_LESION = 41  # whatever holds a line this long is a vessel, or the sheen along one
_PIT = 20  # the radius about the fovea in which nothing dark counts
_LARGEST_DOT = 33  # pixels: about 125 µm across
_LEAST_ROUNDNESS = 0.3
_LEAST_WOOL_AREA = 40
_SOFT_EDGE = 0.3  # the steepest slope a pixel, as a share of the peak
_MOST_REGIONS = 300  # of each colour


@dataclass(frozen=True)
class Region:
    kind: LesionKind
    score: float
    mask: Mask
    origin: tuple[int, int]
    """Of the mask's top left corner in the working square."""


@dataclass(frozen=True)
class Retina:
    """Squares of `SIZE`."""

    contrast: Floats
    """The green channel against its background."""
    inside: Mask
    """Without the disc and the field's rim."""
    vessels: Mask


def shade_correct(pixels: Image, frame: Frame, vessels: Mask, disc: Image | None, fovea: Points | None) -> Retina:
    """From working squares, and a working point."""
    field = frame.field_mask(SIZE, RIM)
    green = cv2.resize(cv2.extractChannel(pixels, 1), (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    beyond = cv2.resize(estimate_background(pixels, frame.field_mask(margin=RIM))[..., 1], (SIZE, SIZE))
    green = np.where(field, green, beyond)
    medians = cv2.medianBlur(green[::2, ::2].round().astype(np.uint8), _BACKGROUND // 2).astype(np.float32)
    background = cv2.resize(cv2.blur(medians, (5, 5)), (SIZE, SIZE))
    inside = frame.field_mask(SIZE, 0.025)
    if disc is not None:  # with the pale crescent that often borders it
        inside &= cv2.dilate(disc[::2, ::2], np.ones((31, 31), np.uint8)) == 0
    contrast = (cv2.GaussianBlur(green, (0, 0), 0.7) - background) / (background + 15)
    if fovea is not None:  # dark and round by nature
        pit = cv2.circle(np.zeros(field.shape, np.uint8), (fovea // 2).astype(int).tolist(), _PIT, [1], cv2.FILLED)
        inside &= (pit == 0) | (contrast > 0)
    return Retina(contrast, inside, vessels[::2, ::2].copy())


def find_regions(retina: Retina) -> list[Region]:
    contrast, vessels = retina.contrast, retina.vessels
    steepness = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / 2
    regions = []
    for window, mask, peak in _blots(-contrast, retina.inside):
        (outline,), _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        perimeter = cv2.arcLength(outline, True) + np.pi
        if 4 * np.pi * mask.sum() / perimeter**2 >= _LEAST_ROUNDNESS and vessels[window][mask].mean() < 0.3:
            kind: LesionKind = "microaneurysm" if mask.sum() <= _LARGEST_DOT else "haemorrhage"
            regions.append(_region(kind, peak, mask, window))
    # The ring filter takes the retina around a bright spot for a vessel, though it is not dark.
    beside_vessels = cv2.dilate((vessels & (contrast < -_EDGE_CONTRAST / 2)).view(np.uint8), np.ones((7, 7), np.uint8))
    for window, mask, peak in _blots(contrast, retina.inside):
        if beside_vessels[window][mask].mean() < 0.3:
            is_wool = mask.sum() >= _LEAST_WOOL_AREA and steepness[window][mask].max() < _SOFT_EDGE * peak
            kind = "cotton_wool_spot" if is_wool else "hard_exudate"
            regions.append(_region(kind, peak, mask, window))
    return regions


def _region(kind: LesionKind, contrast: float, mask: Mask, window: tuple[slice, slice]) -> Region:
    """Its score is a half at the kind's threshold. That ranks regions, and is no probability."""
    score = contrast**4 / (contrast**4 + _LEAST_CONTRAST[kind] ** 4)
    return Region(kind, score, mask.repeat(2, axis=0).repeat(2, axis=1), (2 * window[1].start, 2 * window[0].start))


def _blots(contrast: Floats, inside: Mask) -> Iterator[tuple[tuple[slice, slice], Mask, float]]:
    """The largest raised regions that are not lines, each with its peak."""
    levels = cv2.convertScaleAbs(np.maximum(contrast, 0), alpha=255)
    lines = np.max([cv2.morphologyEx(levels, cv2.MORPH_OPEN, line) for line in _lines()], axis=0)
    raised = cv2.subtract(levels, lines) / np.float32(255)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(((raised >= _EDGE_CONTRAST) & inside).view(np.uint8))
    for label in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_REGIONS]:
        left, top, width, height, area = boxes[label].tolist()
        window = slice(top, top + height), slice(left, left + width)
        if area >= 3:
            yield window, (mask := labels[window] == label), float(raised[window][mask].max())


def _lines() -> Iterator[Image]:
    reach = _LONGEST_LESION // 2
    for angle in np.arange(12) * np.pi / 12:
        x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
        yield cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach - x, reach - y), (reach + x, reach + y), [1])
