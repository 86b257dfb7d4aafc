"""Blur or haze over only a part of the field, as from a lash or a fingerprint, which the quality network misses."""

from dataclasses import replace

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.findings import Quality
from analysis.imaging.field import Frame
from analysis.manifest import chosen

LEAST_TEXTURE = chosen("thresholds")["least_texture"]
"""Of the photograph's own median."""
_SIZE = 320
_BAND = 0.5, 1.0  # Gaussian sigmas in pixels at that size: the scale of small vessels
_REACH = 0.044  # Gaussian sigma in field diameters, wide enough to bridge the bare fovea
_RIM = 0.03  # field diameters, whose edge would pass for texture


def without_smears(quality: Quality, pixels: Image, frame: Frame, least: float = LEAST_TEXTURE) -> Quality:
    """Retina that has lost its fine texture is not seen well, however good the rest is."""
    field, shape = frame.field_mask(_SIZE, _RIM), quality.visible.shape
    if not quality.gradable or not field.any():
        return quality
    green = cv2.resize(cv2.extractChannel(pixels, 1), field.shape, interpolation=cv2.INTER_AREA)
    light = np.log(green + np.float32(8))
    fine, broad = (cv2.GaussianBlur(light, (0, 0), sigma) for sigma in _BAND)
    power, weight = (
        cv2.GaussianBlur(cv2.resize(layer, shape, interpolation=cv2.INTER_AREA), (0, 0), _REACH * shape[0])
        for layer in ((fine - broad) ** 2 * field, field.astype(np.float32))
    )
    texture = np.sqrt(power / (weight + 1e-6))
    is_textured = texture >= least * np.median(texture[quality.visible])
    return replace(quality, visible=quality.visible & is_textured)
