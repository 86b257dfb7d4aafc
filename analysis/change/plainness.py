"""Whether a dot that one visit shows stands out from what grain, compression and blur make by themselves."""

from collections.abc import Mapping, Sequence
from itertools import product

import cv2
import numpy as np

from analysis.arrays import Floats
from analysis.change.patches import cut_patch
from analysis.findings import Photo
from analysis.registration.mosaic import View

_PATCH = 64
_CORE = np.s_[:, _PATCH // 2 - 2 : _PATCH // 2 + 2, _PATCH // 2 - 2 : _PATCH // 2 + 2]
_SIGMAS = 1.2, 1.8, 2.7, 4.0
_PLAIN_DIFFERENCE = 2.5  # standard deviations of the two visits' difference nearby
_GRAININESS = 0.115, 0.145
_PLAIN_DEPTH = 9.0, 3.0
"""Grey levels, at each `_GRAININESS`. A codec that has flattened the grain leaves dots where it kept some."""
_TEXTURE_SCALE = _SIGMAS.index(1.8)  # a microaneurysm's
_LEGIBLE_TEXTURE = 0.2, 0.45  # of the other visit's: where a view starts to count, and counts in full


def plainness(shown: Sequence[View], lacking: Sequence[View], radius: float, grain: Mapping[Photo, float]) -> float:
    """0 to 1, over every pairing of a spot's views. `grain` holds each photograph's `graininess`."""
    here, there = ([_blobs(view, radius) for view in views] for views in (shown, lacking))
    merits = []
    for (photo, depths, own), (other_photo, _, other) in product(here, there):
        difference = own - other
        deviations = difference[_CORE] / (difference.std(axis=(1, 2), keepdims=True) + 1e-6)
        scale = deviations.max(axis=(1, 2)).argmax()
        needed = np.interp(min(grain[photo], grain[other_photo]), _GRAININESS, _PLAIN_DEPTH)
        shares = deviations[scale].max() / _PLAIN_DIFFERENCE, depths[_CORE][scale].max() / needed
        merits.append(np.clip(shares, 0, 1).prod())
    return float(np.mean(merits))


def legibility(shown: Sequence[View], lacking: Sequence[View], radius: float) -> float:
    """0 to 1: whether the best of `lacking` keeps enough of the texture around a spot to have shown the spot too."""
    here, there = (
        [np.median(abs(_blobs(view, radius)[2][_TEXTURE_SCALE])) for view in views] for views in (shown, lacking)
    )
    return float(np.interp(np.max(there) / (np.mean(here) + 1e-6), _LEGIBLE_TEXTURE, (0, 1)))


def graininess(photo: Photo) -> float:
    """The finest detail in the plainer parts over that in the busier: 0.19 for pure grain, 0 where there is none."""
    middle = slice(len(photo.pixels) // 4, -len(photo.pixels) // 4)
    green = photo.pixels[middle, middle, 1].astype(np.float32)
    plain, busy = np.percentile(abs(green - cv2.GaussianBlur(green, (0, 0), _SIGMAS[0]))[::3, ::3], (25, 90))
    return float(plain / (busy + 1e-6))


def _blobs(view: View, radius: float) -> tuple[Photo, Floats, Floats]:
    """Differences of Gaussians at each scale: in grey levels, and as shares of the light."""
    green = cut_patch(view.photo.pixels, view.point, view.linear, _PATCH, radius)[..., 1].astype(np.float32)
    both = cv2.merge([green, np.log(green + 8)])
    blobs = np.array([cv2.GaussianBlur(both, (0, 0), 2 * s) - cv2.GaussianBlur(both, (0, 0), s) for s in _SIGMAS])
    return view.photo, blobs[..., 0], blobs[..., 1]
