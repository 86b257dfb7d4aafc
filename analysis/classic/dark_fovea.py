"""The fovea as the dark place without vessels beside the disc."""

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask, Points
from analysis.imaging.field import WORKING_SIZE, Frame

_SIZE = 128
_DISTANCES = 0.27, 0.46  # field diameters from the disc, for cameras of 30 to 50 degrees
_SLOPES = -0.2, 0.45  # of the line from the disc, downwards
_LEAST_DARKNESS = 0.0  # against the retina around, after the charge for vessels


def find_dark_fovea(pixels: Image, frame: Frame, vessels: Mask, disc: Points) -> Points | None:
    """In working pixels, as is `disc`. None where no place on either side of the disc will do."""
    field = frame.field_mask(_SIZE, 0.02).astype(np.float32)
    green, density = (
        cv2.resize(layer, field.shape, interpolation=cv2.INTER_AREA).astype(np.float32)
        for layer in (cv2.extractChannel(pixels, 1), vessels.view(np.uint8) * 255)
    )

    def around(layer: Floats, sigma: float) -> Floats:
        total, weight = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (layer * field, field))
        return np.asarray(total / (weight + 1e-6))

    darkness = 1 - around(green, 2.5) / (around(green, 10) + 1) - around(density / 255, 6)
    down, across = (np.indices(field.shape) + 0.5) / _SIZE - disc[::-1, None, None] / WORKING_SIZE
    distance, slope = np.hypot(across, down), down / (abs(across) + 1e-6)
    allowed = (distance == distance.clip(*_DISTANCES)) & (slope == slope.clip(*_SLOPES)) & frame.field_mask(_SIZE, 0.08)
    darkness[~allowed] = -np.inf
    if darkness.max() < _LEAST_DARKNESS:
        return None
    darkest = np.array(np.unravel_index(darkness.argmax(), darkness.shape))[::-1]
    return np.asarray((darkest + 0.5) * WORKING_SIZE / _SIZE - 0.5)
