"""A mosaic as one picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import Image, Points
from analysis.findings import Photo
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import cell_centres, values_at

_NODES = 64
_GRID = cell_centres(32)


class Montage:
    """A square that holds photographs of one of the mosaic's groups."""

    def __init__(self, mosaic: Mosaic, photos: Sequence[Photo], size: int = 1600) -> None:
        if len({mosaic.placement(photo).group for photo in photos}) != 1:
            raise ValueError("a montage needs one or more photographs that are joined in the mosaic")
        extent = np.vstack([mosaic.placement(p).warp(_GRID[values_at(p.landmarks.detail, _GRID) > 0]) for p in photos])
        self._mosaic, self._size = mosaic, size
        self._centre, self._side = (extent.max(axis=0) + extent.min(axis=0)) / 2, 1.08 * np.ptp(extent, axis=0).max()

    def locate(self, photo: Photo, points: ArrayLike) -> Points:
        """From N×2 points in a photograph's own pixels to the square's."""
        placed = self._mosaic.placement(photo).warp(photo.frame.to_working(np.reshape(points, (-1, 2))))
        located: Points = ((placed - self._centre) / self._side + 0.5) * self._size - 0.5
        return located

    def draw(self, photos: Sequence[Photo]) -> Image:
        """Blend some of the photographs, each fading out towards its rim."""
        shape = self._size, self._size
        axis = ((np.arange(_NODES) + 0.5) / _NODES - 0.5) * self._side
        nodes = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2) + self._centre
        total, weights = np.zeros((*shape, 3), np.float32), np.full((*shape, 1), 1e-6, np.float32)
        for photo in photos:
            coarse = self._mosaic.placement(photo).warp.invert(nodes).reshape(_NODES, _NODES, 2).astype(np.float32)
            across, down = cv2.split(cv2.resize(coarse, shape))
            inside = np.pad(photo.frame.field_mask(margin=0.01)[1:-1, 1:-1], 1)
            depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
            weight = cv2.remap(depth, across, down, cv2.INTER_LINEAR)[..., None] ** 4  # steep, or seams would ghost
            total += weight * cv2.remap(photo.pixels, across, down, cv2.INTER_LINEAR)
            weights += weight
        return cv2.convertScaleAbs(total / weights)
