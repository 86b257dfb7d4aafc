"""Refine a rough pose on the vessels themselves, coarse to fine, and measure how well they then agree."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Mask, Points
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.landmarks import DETAIL_SIZE, DETAIL_ZERO, Landmarks
from analysis.registration.warp import ORDERS, Warp, cell_centres, terms, values_at

_CELLS = 40
_CELL_TERMS = terms(cell_centres(_CELLS))
_STEPS = {DETAIL_SIZE // 4: 5, DETAIL_SIZE // 2: 3, DETAIL_SIZE: 2}  # at each size
_BAND = 0.8, 3.0  # Gaussian sigmas in pixels at each size: the scale of the vessels it shows best
_TERM_SPREAD = np.array([1e4, 1e4, 15.0, 4.0, 0.7, 0.3])[ORDERS]  # working pixels at the field's rim, by order
_CELL_ERROR = 0.25  # pixels at each size: no cell is trusted further, however sharp
_PIXELS_PER_SAMPLE = 8.0  # neighbouring pixels are not independent
_OUTLYING = 6.0  # squared standard errors at which a cell's weight halves
_AGREEING, _DISAGREEING = 0.5, 0.2  # correlations
_ASTRAY_VOTE = 0.1  # the local share of disagreeing cells, less twice that of agreeing ones
_HOPELESS_SHARE = 0.2
_MOST_STRETCH = 1.25  # of one axis against the other


@dataclass(frozen=True, eq=False)
class Relief:
    """A photograph's vessels at each size, coarsest first."""

    layers: tuple[Floats, ...]
    field: Floats
    """1 inside and 0 outside, at the coarsest size."""

    @classmethod
    def of(cls, landmarks: Landmarks) -> Relief:
        inside = (landmarks.detail > 0).astype(np.float32)
        detail = (landmarks.detail.astype(np.float32) - DETAIL_ZERO) * inside
        layers = []
        for size in _STEPS:
            layer = cv2.resize(detail, (size, size), interpolation=cv2.INTER_AREA)
            fine, broad = (cv2.GaussianBlur(layer, (0, 0), sigma) for sigma in _BAND)
            layers.append(fine - broad)
        return cls(tuple(layers), cv2.resize(inside, layers[0].shape, interpolation=cv2.INTER_AREA))


@dataclass(frozen=True, eq=False)
class Fit:
    warp: Warp
    agreeing_share: float
    """Of the cells in the overlap that show most detail, the part in which both photographs agree."""
    agreeing_cells: int
    residual: float
    """The root mean square distance between the two photographs' vessels, in the target's working pixels."""
    covariance: Floats
    astray: Mask
    """A coarse square: where the vessels around disagree, as over a retina that has swollen or puckered."""

    def error_at(self, points: Points) -> Floats:
        """The expected error at source points, in the target's working pixels.

        It grows away from the vessels that both show, and is infinite where those disagree.
        """
        powers, count = terms(points), len(ORDERS)
        spread = self.covariance[:count, :count] + self.covariance[count:, count:]
        error = np.sqrt(((powers @ spread) * powers).sum(axis=1) + self.residual**2)
        trusted: Floats = np.where(values_at(self.astray, points), np.inf, error)
        return trusted


@dataclass(frozen=True)
class _Cells:
    """The overlap's cells, each with what it says about a shift of the target, in working pixels."""

    inside: Mask
    correlation: Floats
    energy: Floats
    shift: Points
    information: Floats
    """N×2×2. A straight vessel fixes only the shift across itself."""


def refine(source: Relief, target: Relief, pose: Floats) -> Fit | None:
    """Gauss-Newton on the two reliefs from a 2×3 pose. None if they plainly do not fit."""
    warp = Warp.from_affine(pose)
    for fixed, moving, steps in zip(source.layers, target.layers, _STEPS.values(), strict=True):
        for _ in range(steps):
            inside = _cell_means(source.field * warp.pull(target.field)).ravel() > 0.9
            if inside.sum() < len(ORDERS):
                return None
            cells = _measure(fixed, warp.pull(moving), inside, warp.linear)
            warp, covariance, misfit = _solve(warp, cells, _CELL_ERROR * WORKING_SIZE / len(fixed))
            longest, shortest = np.linalg.svd(warp.linear, compute_uv=False)
            if longest > _MOST_STRETCH * shortest or np.linalg.det(warp.linear) <= 0:
                return None
        detailed = cells.energy >= np.median(cells.energy)
        agreeing = detailed & (cells.correlation > _AGREEING)
        share = agreeing.sum() / detailed.sum()
        if share < _HOPELESS_SHARE:
            return None
    across_vessels = _squared(misfit, cells.information) / np.trace(cells.information, axis1=1, axis2=2)
    residual = float(np.sqrt(np.mean(across_vessels[agreeing])))
    votes = np.zeros(_CELLS**2)
    votes[inside] = (detailed & (cells.correlation < _DISAGREEING)) - 2.0 * agreeing
    astray = cv2.GaussianBlur(votes.reshape(_CELLS, _CELLS), (0, 0), 2) > _ASTRAY_VOTE
    return Fit(warp, float(share), int(agreeing.sum()), residual, covariance, astray)


def _squared(shifts: Points, information: Floats) -> Floats:
    """Squared Mahalanobis lengths."""
    lengths: Floats = np.einsum("ni,nij,nj->n", shifts, information, shifts)
    return lengths


def _cell_means(layer: Floats) -> Floats:
    return cv2.resize(layer, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _measure(fixed: Floats, moved: Floats, inside: Mask, linear: Floats) -> _Cells:
    size = len(fixed)
    both, difference = fixed + moved, fixed - moved
    # The mean of both gradients converges faster than either, and favours neither photograph.
    across, down = (cv2.Sobel(both, -1, dx, 1 - dx, ksize=1, scale=size / WORKING_SIZE / 4) for dx in (1, 0))
    products = (across, across), (across, down), (down, down), (across, difference), (down, difference)
    xx, xy, yy, xd, yd = (_cell_means(one * other).ravel()[inside].astype(float) for one, other in products)
    own, theirs, unlike = (_cell_means(layer * layer) for layer in (fixed, moved, difference))
    shared = (own + theirs - unlike) / 2
    # A coarse cell holds too few pixels for a correlation of its own.
    window = (1, 1) if size == DETAIL_SIZE else (3, 3)
    own, theirs, shared = (cv2.blur(mean, window).ravel()[inside] for mean in (own, theirs, shared))
    energy = np.sqrt(own * theirs) + 1e-3

    weight = (size / _CELLS) ** 2 / _PIXELS_PER_SAMPLE / (unlike.ravel()[inside].astype(float) + 0.02 * energy + 0.1)
    undo = np.linalg.inv(linear)
    information = undo.T @ (np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2) * weight[:, None, None]) @ undo
    information += 1e-4 * np.eye(2)
    pull = (np.column_stack([xd, yd]) * weight[:, None]) @ undo
    return _Cells(inside, shared / energy, energy, (_inverse(information) @ pull[..., None])[..., 0], information)


def _solve(warp: Warp, cells: _Cells, least_error: float) -> tuple[Warp, Floats, Points]:
    """The warp that best follows the cells' shifts, its covariance, and what is left of each shift."""
    powers = _CELL_TERMS[cells.inside]
    information = _inverse(_inverse(cells.information) + least_error**2 * np.eye(2))
    trust = np.clip((cells.correlation - 0.2) / 0.5, 0, 1) ** 2
    prior = np.tile(_TERM_SPREAD**-2.0, 2)
    misfit = cells.shift
    for _ in range(2):
        weighted = information * (trust / (1 + _squared(misfit, information) / _OUTLYING))[:, None, None]
        normal = np.block([[(powers.T * weighted[:, i, j]) @ powers for j in (0, 1)] for i in (0, 1)])
        covariance = np.linalg.inv(normal + np.diag(prior + 1e-4))
        pull = (weighted @ cells.shift[..., None])[..., 0].T @ powers
        step = (covariance @ (pull.ravel() - prior * warp.coefficients.T.ravel())).reshape(2, -1).T
        misfit = cells.shift - powers @ step
    return Warp(warp.coefficients + step), covariance, misfit


def _inverse(matrices: Floats) -> Floats:
    """Of N×2×2 symmetric matrices, several times faster than LAPACK."""
    a, b, _, d = matrices.reshape(-1, 4).T
    inverses: Floats = (np.stack([d, -b, -b, a], axis=1) / (a * d - b * b)[:, None]).reshape(-1, 2, 2)
    return inverses
