"""Random poses and simulated cameras, so that a network meets more optics than the data holds."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import Floats, Image, Mask
from analysis.imaging.relief import RIM, relief
from training.photographs import Square


@dataclass
class Patch:
    pixels: Floats
    background: Floats
    field: Mask
    labels: Floats
    """H×W×maps, 0 to 1."""


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pose(centre: ArrayLike, size: int, zoom: float, angle: float, mirror: bool) -> Floats:
    """The 2×3 matrix from a patch's pixels to those of the picture it is cut from."""
    cos, sin = np.cos(angle) / zoom, np.sin(angle) / zoom
    linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if mirror else 1, 1)
    return np.column_stack([linear, np.asarray(centre) - linear.sum(axis=1) * (size - 1) / 2])


def any_pose(rng: np.random.Generator, centre: ArrayLike, size: int, zoom: float) -> Floats:
    return pose(centre, size, zoom, rng.uniform(0, 2 * np.pi), rng.random() < 0.5)


def warp(image: Image, matrix: Floats, size: int, border: int = cv2.BORDER_CONSTANT) -> Image:
    return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


def cut(square: Square, matrix: Floats, size: int, maps: int) -> Patch:
    shrink = len(square.background) / len(square.pixels)
    to_background = matrix * shrink + np.array([[0, 0, shrink / 2 - 0.5]] * 2)
    labels = np.zeros((size, size, maps), np.uint8) if square.labels is None else warp(square.labels, matrix, size)
    # Cubic, because bilinear sampling would leave every training patch softer than a real photograph.
    pixels = cv2.warpAffine(square.pixels, matrix, (size, size), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return Patch(
        pixels.astype(np.float32),
        warp(square.background, to_background, size, cv2.BORDER_REPLICATE),
        warp(square.field.view(np.uint8), matrix, size) > 0,
        labels.reshape(size, size, maps).astype(np.float32) / 255,
    )


def compress(pixels: Floats, quality: int) -> Image:
    """Through JPEG and back."""
    bgr = np.clip(pixels[..., ::-1] + 0.5, 0, 255).astype(np.uint8)
    decoded = cv2.imdecode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR_RGB)
    assert decoded is not None
    return decoded


def recolour(patch: Patch, rng: np.random.Generator) -> None:
    """Another camera's contrast, crosstalk, white balance and exposure."""
    contrast = log_uniform(rng, 0.65, 1.5) * np.exp(rng.normal(0, (0.2, 0.05, 0.25)))
    mixing = np.eye(3) + rng.uniform(-0.04, 0.12, (3, 3)) * rng.random()
    mixing[2, 1] += 0.6 * rng.random() ** 3  # some cameras record much more blue
    gains = log_uniform(rng, 0.55, 1.3) * np.exp(rng.normal(0, (0.1, 0.08, 0.2)))
    colour = (gains / mixing.sum(axis=1))[:, None] * mixing
    detail = cv2.transform(patch.pixels - patch.background, colour * contrast)
    patch.background = np.clip(cv2.transform(patch.background, colour), 0, 255)
    patch.pixels = patch.background + detail


def record(pixels: Floats, rng: np.random.Generator, coarsest: float, softest: float = 1.4) -> Image:
    """Another camera's focus, sensor and compression. `coarsest` is a ratio of sizes, `softest` in pixels."""
    size = pixels.shape[1::-1]
    if (draw := rng.random()) < 0.15:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, softest))
    elif draw < 0.35:
        amount = rng.uniform(0.3, 1.5)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), rng.uniform(1, 2)), -amount, 0)
    if rng.random() < 0.35:
        ratio = rng.uniform(coarsest, 0.95)
        pixels = cv2.resize(pixels, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        grain = rng.standard_normal((*pixels.shape[:2], rng.choice((1, 3))), np.float32)
        pixels = pixels + np.float32(rng.uniform(0.3, 3)) * grain
    stored = compress(pixels, int(rng.integers(45, 96))) if rng.random() < 0.4 else np.clip(pixels + 0.5, 0, 255)
    return cv2.resize(stored.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def add_dust(patch: Patch, rng: np.random.Generator) -> None:
    """A speck on the sensor or the lens. It dims every colour alike, where blood spares the red."""
    size = len(patch.field)
    (x, y), radius = rng.uniform(0.1, 0.9, 2) * size, log_uniform(rng, 1.2, 16)
    rows, columns = np.ogrid[:size, :size]
    distance = np.hypot((columns - x) * log_uniform(rng, 0.8, 1.25), rows - y) / radius
    shade = log_uniform(rng, 0.05, 0.35) * np.exp(-(distance ** rng.uniform(2, 4)))
    patch.pixels *= 1 - shade[..., None] * rng.uniform(0.85, 1.15, 3)


def through_a_camera(patch: Patch, rng: np.random.Generator, coarsest: float = 0.4) -> Floats:
    """The network's input for a patch as some other camera might have taken it."""
    recolour(patch, rng)
    return relief(record(patch.pixels, rng, coarsest), patch.background, patch.field)


def round_field(size: int, rng: np.random.Generator) -> Mask:
    """A camera's round mask, sometimes cut off above and below."""
    axis = (np.arange(size) + 0.5) / size - 0.5
    height = rng.uniform(0.34, 0.5) if rng.random() < 0.25 else 0.5
    field: Mask = (axis[:, None] ** 2 + axis**2 < (0.5 - RIM) ** 2) & (np.abs(axis) < height)[:, None]
    return field
