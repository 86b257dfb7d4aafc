"""The networks' view of a photograph: each pixel against the retina around it."""

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask

_BACKGROUND_SIZE = 160
_BACKGROUND_SIGMA = 1 / 32  # of the field's diameter
RIM = 0.006
"""Field diameters at the edge that are too dim or fringed to trust."""


def estimate_background(pixels: Image, field: Mask) -> Floats:
    """The smooth local colour of a working square, as a small square that also reaches past the field."""
    shape = _BACKGROUND_SIZE, _BACKGROUND_SIZE
    weight = (cv2.resize(field.view(np.uint8) * 255, shape, interpolation=cv2.INTER_AREA) == 255).astype(np.float32)
    small = cv2.resize(pixels, shape, interpolation=cv2.INTER_AREA).astype(np.float32)
    sigma = _BACKGROUND_SIGMA * _BACKGROUND_SIZE
    total = cv2.GaussianBlur(small * weight[..., None], (0, 0), sigma)
    count = cv2.GaussianBlur(weight, (0, 0), sigma)[..., None]
    mean = total.sum(axis=(0, 1)) / max(count.sum(), 1e-6)
    background: Floats = (total + 1e-4 * mean) / (count + 1e-4)
    return background


def relief(pixels: Image, background: Floats, field: Mask) -> Floats:
    """4×H×W: red, green and blue contrast with the background, then its brightness; zero outside the field.

    `background` is stretched over `pixels`.
    """
    height, width = field.shape
    # Leaning on the mean keeps a camera's nearly black blue channel from being all noise.
    level = background.mean(axis=2)
    planes = np.empty((4, height, width), np.float32)
    for channel, plane in enumerate(cv2.split(pixels)):
        gain = 12 / (background[..., channel] + level + 8)
        planes[channel] = plane - cv2.resize(background[..., channel], (width, height))
        planes[channel] *= cv2.resize(gain, (width, height))
    planes[3] = cv2.resize(np.log((level + 4) / 100) / 2, (width, height))
    planes *= field
    return np.clip(planes, -4, 4, out=planes)


def field_relief(pixels: Image, field: Mask) -> Floats:
    """`relief` of a whole working square, at the size of `field`."""
    resized = cv2.resize(pixels, field.shape, interpolation=cv2.INTER_AREA)
    return relief(resized, estimate_background(resized, field), field)


def whole_view(pixels: Image, field: Mask) -> Floats:
    """`field_relief` and three planes of plain colour, for networks that judge the whole picture."""
    resized = cv2.resize(pixels, field.shape, interpolation=cv2.INTER_AREA)
    colour = (resized.transpose(2, 0, 1) * np.float32(1 / 80) - 1) * field
    return np.concatenate([field_relief(resized, field), colour])
