"""Even out luminosity and contrast, as estimated on background retina (Foracchia 2005, Adal 2018)."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask

BLOB_SIGMAS = 0.7 * 2 ** (np.arange(6) / 2)
"""The scales at which a small red lesion shows, as in Adal et al."""
_SURVEY_SIZE = 320
_COARSE_SIZE = 80
_LUMINOSITY_REACH = 0.015  # Gaussian sigma, in field diameters
_CONTRAST_REACH = 0.05
_BACKGROUND_SPREAD = 1.5  # standard deviations; beyond lie vessels, the disc and lesions
_LEAST_CONTRAST = 0.4  # grey levels, so that rounding in a flat area is not blown up


@dataclass(frozen=True)
class Normalised:
    values: Floats
    """Standard deviations from the background retina; 0 outside the field."""
    luminosity: Floats
    contrast: Floats
    """Both in grey levels."""


def normalise(channel: Image, field: Mask) -> Normalised:
    """Normalise one channel of a working square of any size."""
    survey = _resized(channel, _SURVEY_SIZE).astype(np.float32)
    inside = (_resized(field.view(np.uint8) * np.uint8(255), _SURVEY_SIZE) == 255).astype(np.float32)
    background = inside
    for _ in range(2):
        luminosity = _local_mean(survey, background, _LUMINOSITY_REACH)
        squares = (survey - luminosity) ** 2
        variance = _local_mean(squares, background, _CONTRAST_REACH)
        # The small remainder keeps the estimate defined inside a large lesion.
        background = inside * np.where(squares <= _BACKGROUND_SPREAD**2 * variance, np.float32(1), np.float32(0.01))
    luminosity = _resized(luminosity, len(channel))
    contrast = _resized(np.sqrt(variance + _LEAST_CONTRAST**2), len(channel))
    return Normalised((channel - luminosity) / contrast * field, luminosity, contrast)


def _local_mean(values: Floats, weights: Floats, reach: float) -> Floats:
    """Normalised convolution: a Gaussian mean over the weighted pixels alone."""
    total, weight = (
        cv2.GaussianBlur(_resized(layer, _COARSE_SIZE), (0, 0), reach * _COARSE_SIZE)
        for layer in (values * weights, weights)
    )
    return _resized(total / (weight + 1e-6), len(values))


def _resized(square: Floats, size: int) -> Floats:
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if size < len(square) else cv2.INTER_LINEAR)
