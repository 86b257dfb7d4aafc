"""Simulated visits, made from scikit-image's public-domain photograph of a healthy left eye."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
from skimage import data

from analysis import Floats, Image, Points
from assessment import Eye

LESIONS = np.array([[900, 680], [900, 760], [570, 850], [1010, 690], [555, 555], [850, 950]], float)
"""Places between the vessels, in the pixels of the original."""
_LESION_RADIUS = 4.5
_LESION_ABSORPTION = np.array([0.17, 0.45, 0.35], np.float32)  # of red, green and blue
_FIELD_RADIUS = 650  # inside the original's own rim, which would otherwise move with the pose


@cache
def _original() -> Image:
    return np.asarray(data.retina())


def photograph(eye: Eye, lesions: Iterable[int], seed: int) -> tuple[Image, Points]:
    """The eye with some of `LESIONS`, in a pose and light set by `seed`, and where those lesions now lie.

    The right eye is the left in a mirror.
    """
    rng, places = np.random.default_rng(seed), LESIONS[list(lesions)]
    retina = _original().astype(np.float32)
    size = len(retina)
    rows, columns = np.ogrid[:size, :size]
    for x, y in places.round().astype(int):
        down, across = np.ogrid[-12:13, -12:13]
        depth = np.exp(-(((across**2 + down**2) / _LESION_RADIUS**2) ** 1.5))
        retina[y - 12 : y + 13, x - 12 : x + 13] *= 1 - depth[..., None] * _LESION_ABSORPTION

    pose: Floats = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(-4, 4), rng.uniform(0.99, 1.02))
    pose[:, 2] += rng.uniform(-20, 20, 2)
    if eye == "R":
        pose = np.array([[-1, 0, size - 1], [0, 1, 0]]) @ np.vstack([pose, [0, 0, 1]])
    tilt = rng.uniform(-0.15, 0.15, 2)
    light = rng.uniform(0.85, 1.0) + tilt[0] * (columns / size - 0.5) + tilt[1] * (rows / size - 0.5)
    field = np.hypot(columns - size / 2, rows - size / 2) < _FIELD_RADIUS
    seen: Floats = cv2.warpAffine(retina, pose, (size, size), flags=cv2.INTER_CUBIC)
    seen += rng.standard_normal(seen.shape, np.float32)
    rgb = np.clip(seen * (light * field).astype(np.float32)[..., None], 0, 255).astype(np.uint8)
    return rgb, places @ pose[:, :2].T + pose[:, 2]
