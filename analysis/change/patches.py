"""Patches of several photographs, cut so that they lie on one another."""

from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np

from analysis.arrays import Floats, Points
from analysis.findings import Photo
from analysis.registration.mosaic import View

_LARGEST_RADIUS = 7.0  # patch pixels: a larger lesion is shrunk to fit


def patch_zoom(radius: float) -> float:
    """Working pixels per patch pixel."""
    return max(1.0, radius / _LARGEST_RADIUS)


def cut_patch(planes: Floats, point: Points, linear: Floats, size: int, radius: float = 0) -> Floats:
    """A square about `point`, whose axes are `linear`'s columns, showing the whole of a lesion of `radius`."""
    zoom = patch_zoom(radius)
    fine = size * round(zoom)  # sampled finely and then averaged, against aliasing
    axes = linear * zoom * size / fine
    matrix = np.column_stack([axes, point - axes.sum(axis=1) * (fine - 1) / 2])
    patch = cv2.warpAffine(planes, matrix, (fine, fine), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA)


def cut_views(radii: dict[View, float], planes_of: Callable[[Photo], Floats], size: int) -> dict[View, Floats]:
    """A patch for each view, holding only one photograph's planes at a time."""
    by_photo = defaultdict(list)
    for view in radii:
        by_photo[view.photo].append(view)
    patches = {}
    for photo, views in by_photo.items():
        planes = planes_of(photo)
        patches.update({view: cut_patch(planes, view.point, view.linear, size, radii[view]) for view in views})
    return patches
