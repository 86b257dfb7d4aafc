"""The texture of the retina between the vessels: co-occurrence, local binary patterns and thresholded specks.

The first is from the staging paper (Biomedical Research, doi:10.4066/biomedicalresearch.29-17-480), and the
others from Arathy, "Automatic System for Retinal Disease Screening".
"""

import cv2
import numpy as np
from scipy.special import entr
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import threshold_multiotsu

from analysis.arrays import Floats, Image, Mask

_CO_OCCURRENCE_SIZE = 252
_LEVELS = 32
_LEVEL = 0.02  # of contrast
_PATTERN_SIZE = 320
_NEIGHBOURS, _RADII = 8, (1, 2, 3, 5)
_SEVERITY_STEPS = 100, 5000  # specks


def co_occurrence(contrast: Floats, background: Mask) -> Floats:
    """GLCM contrast, correlation, homogeneity, energy and entropy of a shade-corrected square."""
    levels = np.clip(_shrunk(contrast, _CO_OCCURRENCE_SIZE) / _LEVEL + _LEVELS / 2, 1, _LEVELS - 1).astype(np.uint8)
    levels *= _within(background, _CO_OCCURRENCE_SIZE)  # level 0 is then dropped
    counts = graycomatrix(levels, [1, 2], np.arange(4) * np.pi / 4, _LEVELS, symmetric=True)[1:, 1:]
    names = "contrast", "correlation", "homogeneity", "energy", "entropy"
    return np.array([graycoprops(counts, name).mean() for name in names])


def local_patterns(green: Image, background: Mask) -> Floats:
    """Six statistics of LBP and six of VAR at each radius: 48 features."""
    small, inside = _shrunk(cv2.medianBlur(green, 3), _PATTERN_SIZE), _within(background, _PATTERN_SIZE)
    if not inside.any():
        return np.zeros(12 * len(_RADII))
    features = []
    for radius in _RADII:
        patterns, variance = (local_binary_pattern(small, _NEIGHBOURS, radius, how)[inside] for how in ("ror", "var"))
        # Against brightness, so that it does not measure the flash. A flat neighbourhood comes back as NaN.
        relative = np.log(np.nan_to_num(variance) / (small[inside] + 10.0) ** 2 + 1e-5)
        features += _statistics(patterns) + _statistics(relative)
    return np.array(features)


def count_specks(contrast: Floats, background: Mask) -> int:
    """The bright spots in the top class of a three-class Otsu threshold."""
    counts, edges = np.histogram(contrast[background], 64, (-0.3, 0.5))
    if np.count_nonzero(counts) < 3:
        return 0
    bright = (contrast > threshold_multiotsu(hist=(counts, edges[1:]))[1]) & background
    return int(cv2.connectedComponents(bright.view(np.uint8))[0]) - 1


def severity(specks: int) -> int:
    """0 for low, 1 for medium and 2 for high."""
    return (specks >= _SEVERITY_STEPS[0]) + (specks > _SEVERITY_STEPS[1])


def _statistics(values: Floats) -> list[float]:
    mean, spread = values.mean(), values.std()
    standard = (values - mean) / (spread + 1e-6)
    squares = standard * standard
    entropy = entr(np.histogram(values, 64)[0] / values.size).sum()
    return [mean, spread, float(np.median(values)), entropy, (squares * standard).mean(), (squares * squares).mean()]


def _shrunk(square: Floats, size: int) -> Floats:
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)


def _within(mask: Mask, size: int) -> Mask:
    within: Mask = _shrunk(mask.view(np.uint8) * 255, size) == 255
    return within
