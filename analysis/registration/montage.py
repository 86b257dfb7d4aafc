"""A mosaic as one picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.findings import Photo
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import cell_centres, values_at

_NODES = 64
_GRID = cell_centres(32)


def draw_montage(mosaic: Mosaic, photos: Sequence[Photo], size: int = 1600) -> Image:
    """Blend photographs of one of the mosaic's groups into a square, each fading out towards its rim."""
    if len({mosaic.placement(photo).group for photo in photos}) != 1:
        raise ValueError("a montage needs one or more photographs that are joined in the mosaic")
    extent = np.vstack([mosaic.placement(p).warp(_GRID[values_at(p.landmarks.detail, _GRID) > 0]) for p in photos])
    centre, side = (extent.max(axis=0) + extent.min(axis=0)) / 2, 1.08 * np.ptp(extent, axis=0).max()
    axis = ((np.arange(_NODES) + 0.5) / _NODES - 0.5) * side
    nodes = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2) + centre
    total, weights = np.zeros((size, size, 3), np.float32), np.full((size, size, 1), 1e-6, np.float32)
    for photo in photos:
        coarse = mosaic.placement(photo).warp.invert(nodes).reshape(_NODES, _NODES, 2).astype(np.float32)
        across, down = cv2.split(cv2.resize(coarse, (size, size)))
        inside = np.pad(photo.frame.field_mask(margin=0.01)[1:-1, 1:-1], 1)
        depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
        weight = cv2.remap(depth, across, down, cv2.INTER_LINEAR)[..., None] ** 4  # steep, so that seams do not ghost
        total += weight * cv2.remap(photo.pixels, across, down, cv2.INTER_LINEAR)
        weights += weight
    return cv2.convertScaleAbs(total / weights)
