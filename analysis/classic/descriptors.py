"""Adal's intensity, appearance and shape features of a pair of patches."""

from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from analysis.arrays import Floats, Image, Mask
from analysis.findings import Photo
from analysis.imaging.normalisation import BLOB_SIGMAS, normalise
from analysis.imaging.relief import RIM

PATCH = 25
_CELL, _CELLS, _DIRECTIONS = 4, 4, 9  # the paper's 5 pixel cells, in working pixels


def planes(photo: Photo) -> Floats:
    return planes_of(photo.pixels, photo.frame.field_mask(margin=RIM))


def planes_of(pixels: Image, field: Mask) -> Floats:
    """H×W×4: red, green, normalised green, and the background's contrast."""
    red, green, _ = cv2.split(pixels)
    normalised = normalise(green, field)
    return cv2.merge([red.astype(np.float32), green.astype(np.float32), normalised.values, normalised.contrast])


def describe(first: Floats, second: Floats) -> Floats:
    """A row of features for each pair of `PATCH`-sized patches of `planes`."""
    (own, own_blobs), (other, other_blobs) = _own_features(first), _own_features(second)
    difference = first[..., 2] - second[..., 2]
    blobness = own_blobs - other_blobs
    features = [own, other, blobness, _curvatures(difference), *_gradient_cells(difference)]
    return np.column_stack(features).astype(np.float32)


def _own_features(patches: Floats) -> tuple[Floats, Floats]:
    """One visit's intensities, band powers and curvatures; and its blob response."""
    red, green, values, contrast = np.moveaxis(patches, 3, 0)
    core = np.s_[:, PATCH // 2 - 1 : PATCH // 2 + 2, PATCH // 2 - 1 : PATCH // 2 + 2]
    # Colours against the surround, because absolute ones name the camera.
    colours = [(plane[core].mean(axis=(1, 2)) + 1) / (plane.mean(axis=(1, 2)) + 1) for plane in (red, green)]
    luminosity = np.maximum(green - values * contrast, 1).mean(axis=(1, 2))
    light = [values[core].mean(axis=(1, 2)), np.log(luminosity), np.log(contrast.mean(axis=(1, 2)) + 0.1)]
    blurred = [values, *(gaussian_filter(values, sigma, axes=(1, 2)) for sigma in BLOB_SIGMAS[::2])]
    powers = [
        np.log(np.var(fine - broad, axis=(1, 2)) + 1e-3) for fine, broad in zip(blurred, blurred[1:], strict=False)
    ]
    curvatures = _curvatures(values)
    blobs = curvatures.reshape(len(values), 2, -1).sum(axis=1).max(axis=1)
    return np.column_stack([*colours, *light, *powers, curvatures]), blobs


def _curvatures(values: Floats) -> Floats:
    """The scale-normalised Hessian's lesser eigenvalues at the centre, scale by scale, and then its greater ones."""
    xx, yy, xy = np.split(values.reshape(len(values), -1) @ _hessian_kernels(), 3, axis=1)
    spread = np.hypot((xx - yy) / 2, xy)
    eigenvalues: Floats = np.arcsinh(np.hstack([(xx + yy) / 2 - spread, (xx + yy) / 2 + spread]))
    return eigenvalues


@cache
def _hessian_kernels() -> Floats:
    impulse = np.zeros((PATCH, PATCH))
    impulse[PATCH // 2, PATCH // 2] = 1
    orders = (0, 2), (2, 0), (1, 1)
    kernels = np.array(
        [sigma**2 * gaussian_filter(impulse, sigma, order).ravel() for order in orders for sigma in BLOB_SIGMAS]
    )
    balanced: Floats = (kernels - kernels.mean(axis=1, keepdims=True)).T
    return balanced


def _gradient_cells(values: Floats) -> tuple[Floats, Floats]:
    """HOG (144), and upright SURF's sums of signed and absolute gradients (64), which OpenCV's wheels lack."""
    start = (PATCH - _CELL * _CELLS) // 2
    window = np.s_[:, start : start + _CELL * _CELLS, start : start + _CELL * _CELLS]
    down, across = (slope[window] for slope in np.gradient(gaussian_filter(values, 1, axes=(1, 2)), axis=(1, 2)))
    direction = (np.arctan2(down, across) % np.pi * _DIRECTIONS / np.pi).astype(int)
    histograms = np.hypot(down, across)[..., None] * (direction[..., None] == np.arange(_DIRECTIONS))
    return _pooled(histograms), _pooled(np.stack([across, down, abs(across), abs(down)], axis=3))


def _pooled(layers: Floats) -> Floats:
    cells = layers.reshape(len(layers), _CELLS, _CELL, _CELLS, _CELL, -1).sum(axis=(2, 4)).reshape(len(layers), -1)
    unit: Floats = cells / (np.linalg.norm(cells, axis=1, keepdims=True) + 1e-3)
    return unit
