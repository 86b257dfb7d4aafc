"""A smooth map from one working square to another."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Points
from analysis.imaging.field import WORKING_SIZE

DEGREE = 4
"""The eye's curvature makes the map quadratic; the lenses' distortion adds the rest."""

_ACROSS, _DOWN = np.transpose([(total - down, down) for total in range(DEGREE + 1) for down in range(total + 1)])
ORDERS = _ACROSS + _DOWN
"""The order of each term."""

_CENTRE, _RADIUS = (WORKING_SIZE - 1) / 2, WORKING_SIZE / 2
_REACH = 1.3  # field radii, past which the polynomial means nothing
_STIFFNESS = 1e-3
_GRID = 40


def terms(points: Points) -> Floats:
    """N×T powers of the coordinates, which are scaled to make the field the unit disc."""
    ladder = np.empty((DEGREE + 1, 2, len(points)))
    ladder[0], ladder[1:] = 1, (points.T - _CENTRE) / _RADIUS
    np.multiply.accumulate(ladder, out=ladder)
    powers: Floats = (ladder[_ACROSS, 0] * ladder[_DOWN, 1]).T
    return powers


def cell_centres(cells: int) -> Points:
    """The centres of a `cells`×`cells` grid over the working square, row by row."""
    axis = (np.arange(cells) + 0.5) * WORKING_SIZE / cells - 0.5
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def values_at(square: Floats, points: Points) -> Floats:
    """The nearest values of a working square of any size; zero beyond it."""
    cells = np.floor((points + 0.5) * len(square) / WORKING_SIZE).astype(int)
    inside = ((cells >= 0) & (cells < len(square))).all(axis=1)
    columns, rows = (cells * np.expand_dims(inside, 1)).T
    values: Floats = square[rows, columns] * inside
    return values


# One cell beyond each edge, so that enlarging the grid interpolates all the way out.
_GRID_TERMS = terms((cell_centres(_GRID + 2) - _CENTRE) * (_GRID + 2) / _GRID + _CENTRE)


@dataclass(frozen=True, eq=False)
class Warp:
    coefficients: Floats
    """T×2, in working pixels."""

    @classmethod
    def from_affine(cls, matrix: Floats) -> Warp:
        coefficients = np.zeros((len(ORDERS), 2))
        coefficients[0] = matrix @ (_CENTRE, _CENTRE, 1)
        coefficients[1:3] = matrix[:2, :2].T * _RADIUS
        return cls(coefficients)

    @classmethod
    def through(cls, points: Points, targets: Points) -> Warp:
        """The gentle quadratic that takes `points` near `targets`, and stays sensible far from them."""
        powers = terms(points) * (ORDERS <= 2)
        stiffness = np.diag(np.where(ORDERS < 2, 1e-9, _STIFFNESS * len(points)))
        return cls(np.linalg.solve(powers.T @ powers + stiffness, powers.T @ targets))

    def __call__(self, points: Points) -> Points:
        near = _within_reach(points)
        moved: Points = terms(near) @ self.coefficients + (points - near) @ self.linear.T
        return moved

    @property
    def linear(self) -> Floats:
        """The 2×2 rotation and scale at the field's centre."""
        return self.coefficients[1:3].T / _RADIUS

    def invert(self, targets: Points) -> Points:
        """The points that map onto `targets`."""
        undo = np.linalg.inv(self.linear).T
        points: Points = (targets - self.coefficients[0]) @ undo + _CENTRE
        for _ in range(30):
            miss = targets - self(points)
            points = points + miss @ undo
            if np.abs(miss).max(initial=0) < 1e-3:
                break
        return points

    def pull(self, target: Image) -> Image:
        """Resample a target square of any size onto the source's pixels."""
        size = len(target)
        nodes = ((_GRID_TERMS @ self.coefficients + 0.5) * size / WORKING_SIZE - 0.5).astype(np.float32)
        cell = size // _GRID
        places = cv2.resize(nodes.reshape(_GRID + 2, _GRID + 2, 2), None, fx=cell, fy=cell)[cell:-cell, cell:-cell]
        return cv2.remap(target, places, None, cv2.INTER_LINEAR)


def _within_reach(points: Points) -> Points:
    offsets = points - _CENTRE
    radii = np.hypot(offsets[:, :1], offsets[:, 1:]) / (_REACH * _RADIUS)
    near: Points = _CENTRE + offsets / np.maximum(radii, 1)
    return near
