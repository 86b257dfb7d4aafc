"""Vessels by the double-ring filter (Mizutani 2009)."""

import cv2
import numpy as np

from analysis.arrays import Floats, Mask

_RINGS = 7, 21  # diameters in working pixels
_LEAST_RESPONSE = 0.8  # background standard deviations
_LEAST_LENGTH = 45  # working pixels; shorter pieces may be lesions


def double_ring(values: Floats, inner: int, outer: int) -> Floats:
    """How much darker each disc of diameter `inner` is than the ring around it."""
    radii = np.hypot(*np.ogrid[-(outer // 2) : outer // 2 + 1, -(outer // 2) : outer // 2 + 1])
    disc = radii <= inner / 2
    ring = (radii <= outer / 2) & ~disc
    return cv2.filter2D(values, -1, ring / ring.sum() - disc / disc.sum())


def find_ring_vessels(green: Floats, field: Mask) -> Mask:
    """From the normalised green channel of a working square."""
    dark = (double_ring(green, *_RINGS) > _LEAST_RESPONSE) & field
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    is_long = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= _LEAST_LENGTH
    vessels: Mask = is_long[np.asarray(labels, np.int32)] & dark
    return vessels
