"""Whether a dot that one visit shows stands out from what grain, compression and blur make by themselves."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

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


class _Blobs(NamedTuple):
    """A patch's differences of Gaussians at each scale."""

    photo: Photo
    depths: Floats
    """In grey levels."""
    shares: Floats
    """As shares of the light."""


class Plainness(NamedTuple):
    """Each from 0 to 1."""

    difference: float
    """Whether the visits differ at the spot by more than they do around it, over every pairing of its views."""
    legibility: float
    """Whether the best view that lacks the spot keeps enough of the texture around it to have shown it too."""


def plainness(
    shown: Sequence[View], lacking: Sequence[View], radius: float, grain_of: Callable[[Photo], float]
) -> Plainness:
    """`grain_of` gives a photograph's `graininess`."""
    here, there = ([_blobs(view, radius) for view in views] for views in (shown, lacking))
    merits = [
        _merit(own, other, min(grain_of(own.photo), grain_of(other.photo))) for own, other in product(here, there)
    ]
    own_texture, other_texture = (
        [np.median(abs(blobs.shares[_TEXTURE_SCALE])) for blobs in side] for side in (here, there)
    )
    legibility = np.interp(np.max(other_texture) / (np.mean(own_texture) + 1e-6), _LEGIBLE_TEXTURE, (0, 1))
    return Plainness(float(np.mean(merits)), float(legibility))


def graininess(photo: Photo) -> float:
    """The finest detail in the plainer parts over that in the busier: 0.19 for pure grain, 0 where there is none."""
    middle = slice(len(photo.pixels) // 4, -len(photo.pixels) // 4)
    green = photo.pixels[middle, middle, 1].astype(np.float32)
    plain, busy = np.percentile(abs(green - cv2.GaussianBlur(green, (0, 0), _SIGMAS[0]))[::3, ::3], (25, 90))
    return float(plain / (busy + 1e-6))


def _merit(own: _Blobs, other: _Blobs, grain: float) -> float:
    difference = own.shares - other.shares
    deviations = difference[_CORE] / (difference.std(axis=(1, 2), keepdims=True) + 1e-6)
    scale = deviations.max(axis=(1, 2)).argmax()
    needed = np.interp(grain, _GRAININESS, _PLAIN_DEPTH)
    shares = deviations[scale].max() / _PLAIN_DIFFERENCE, own.depths[_CORE][scale].max() / needed
    return float(np.clip(shares, 0, 1).prod())


def _blobs(view: View, radius: float) -> _Blobs:
    green = cut_patch(view.photo.pixels, view.point, view.linear, _PATCH, radius)[..., 1].astype(np.float32)
    both = cv2.merge([green, np.log(green + 8)])
    blobs = np.array([cv2.GaussianBlur(both, (0, 0), 2 * s) - cv2.GaussianBlur(both, (0, 0), s) for s in _SIGMAS])
    return _Blobs(view.photo, blobs[..., 0], blobs[..., 1])
