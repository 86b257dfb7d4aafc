"""Make a change whose truth is known: set a real lesion into a photograph, or paint one out."""

from collections.abc import Iterable

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Points
from training.cameras import any_pose, warp
from training.grafts import Graft, lift_grafts
from training.photographs import Square

PLAINLY_DEEP = 0.04
"""The share of green that a lesion must take away before a grader could be sure of it."""


def red_grafts(squares: Iterable[Square], rng: np.random.Generator) -> list[Graft]:
    """Small red lesions from squares whose labels are microaneurysms and then haemorrhages."""
    grafts = [graft for square in squares for kind in (0, 1) for graft in lift_grafts(square, kind, rng)]
    return [graft for graft in grafts if depth(graft.ratio) >= PLAINLY_DEEP and graft.labels.sum() < 200]


def depth(ratio: Floats) -> float:
    """How dark a lesion is at its darkest, once the grain is smoothed away."""
    return -float(cv2.GaussianBlur(ratio[..., 1], (0, 0), 1.2).min())


def posed(ratio: Floats, rng: np.random.Generator, zoom: float) -> Floats:
    """A graft's ratio, turned any way."""
    size = len(ratio)
    return warp(ratio, any_pose(rng, (size / 2, size / 2), size, zoom), size)


def set_lesion(pixels: Image, point: Points, ratio: Floats) -> None:
    """In place, centred on `point`."""
    window, centre = _window(point, len(ratio) // 2)
    shift = np.column_stack([np.eye(2), centre - (len(ratio) - 1) / 2])
    pixels[window] = np.clip(
        pixels[window] * (1 + cv2.warpAffine(ratio, shift, pixels[window].shape[1::-1])) + 0.5, 0, 255
    )


def paint_out(pixels: Image, point: Points, radius: float, rng: np.random.Generator) -> float:
    """Fill a disc from the retina around it, in place. Returns the depth of what it covered."""
    window, centre = _window(point, round(radius) + 10)
    before = pixels[window].copy()
    rows, columns = np.ogrid[: before.shape[0], : before.shape[1]]
    hole = np.hypot(columns - centre[0], rows - centre[1]) <= radius
    smooth = cv2.inpaint(before, hole.view(np.uint8), 3, (cv2.INPAINT_NS, cv2.INPAINT_TELEA)[rng.integers(2)])
    noise = np.std((before[..., 1] - cv2.blur(before[..., 1].astype(np.float32), (3, 3)))[~hole])
    grain = cv2.GaussianBlur(rng.normal(0, noise * rng.uniform(0, 2), hole.shape), (3, 3), 0.6) * hole
    pixels[window] = np.clip(smooth + grain[..., None] + 0.5, 0, 255)
    return depth((before + np.float32(1)) / (smooth + np.float32(1)) - 1)


def paint_if_plain(pixels: Image, point: Points, rng: np.random.Generator) -> None:
    """Paint where there is nothing to hide, so that paint is no sign of change."""
    window, centre = _window(point, 24)
    trial = pixels[window].copy()
    if paint_out(trial, centre, rng.uniform(4, 10), rng) < 0.6 * PLAINLY_DEEP:
        pixels[window] = trial


def _window(point: Points, reach: int) -> tuple[tuple[slice, slice], Points]:
    """The part of a picture about a point, and the point within it."""
    x, y = (round(axis) for axis in point)
    left, top = max(x - reach, 0), max(y - reach, 0)
    return (slice(top, y + reach + 1), slice(left, x + reach + 1)), np.subtract(point, (left, top))
