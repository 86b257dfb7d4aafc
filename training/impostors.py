"""Simulated pictures that are not colour fundus photographs, for the quality network to refuse."""

from functools import cache

import cv2
import numpy as np
import skimage.data

from analysis.arrays import Floats, Image
from training.cameras import any_pose, warp


def impostor(fundus: Floats, rng: np.random.Generator) -> Floats:
    """A square picture of the fundus's size, made from it or from nothing."""
    size = len(fundus)
    draw = rng.random()
    if draw < 0.25:
        return _monochrome(fundus, rng)
    if draw < 0.4:
        return fundus[..., rng.choice([(2, 1, 0), (1, 0, 2), (1, 2, 0), (2, 0, 1)])]
    if draw < 0.65:
        return draw_external_eye(size, rng)
    if draw < 0.7:
        return draw_scan(size, rng)
    return _scene(size, rng)


def _monochrome(fundus: Floats, rng: np.random.Generator) -> Floats:
    """Red-free, infrared or, inverted, an angiogram; grey or green."""
    grey = fundus[..., rng.choice(2, p=(0.3, 0.7))]
    if rng.random() < 0.35:
        grey = 60 + 4 * (cv2.GaussianBlur(grey, (0, 0), 8) - grey)
    tint = (1, 1, 1) if rng.random() < 0.6 else (rng.uniform(0, 0.6), 1, rng.uniform(0, 0.9))
    tinted: Floats = grey[..., None] * np.array(tint, np.float32)
    return tinted


@cache
def _scenes() -> list[Image]:
    names = (
        "astronaut",
        "coffee",
        "chelsea",
        "rocket",
        "immunohistochemistry",
        "page",
        "text",
        "grass",
        "gravel",
        "moon",
    )
    pictures = [getattr(skimage.data, name)() for name in names]
    return [picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) for picture in pictures]


def _scene(size: int, rng: np.random.Generator) -> Floats:
    """Part of an everyday picture, half the time in a retina's colours."""
    picture = _scenes()[rng.integers(len(_scenes()))]
    matrix = any_pose(rng, rng.uniform(0.2, 0.8, 2) * picture.shape[1::-1], size, rng.uniform(0.8, 3))
    scene: Floats = warp(picture, matrix, size, cv2.BORDER_REFLECT).astype(np.float32)
    if rng.random() < 0.5:
        scene = (scene * rng.uniform(0.4, 1) + 50) * (1, rng.uniform(0.4, 0.7), rng.uniform(0.1, 0.5))
    return scene.astype(np.float32)


def draw_scan(size: int, rng: np.random.Generator) -> Floats:
    """An OCT section: speckled bands with a pit, in grey or false colour."""
    rows, columns = np.indices((size, size)) / size
    depth = rows - rng.uniform(0.3, 0.5) - 0.08 * np.exp(-(((columns - 0.5) / 0.08) ** 2)) + 0.3 * (columns - 0.5) ** 2
    bands = np.interp(depth, np.linspace(0, 0.3, 12), rng.uniform(40, 230, 12), left=15, right=25)
    grey = np.clip(bands * rng.gamma(6, 1 / 6, bands.shape), 0, 255).astype(np.uint8)
    palette = cv2.COLORMAP_HOT if rng.random() < 0.5 else cv2.COLORMAP_JET
    picture = cv2.applyColorMap(grey, palette)[..., ::-1] if rng.random() < 0.6 else np.dstack([grey] * 3)
    return picture.astype(np.float32)


def draw_external_eye(size: int, rng: np.random.Generator) -> Floats:
    """Skin, lids, lashes, a veined white, an iris and a black or red-reflex pupil."""

    def textured(colour: Floats, depth: float) -> Floats:
        noise = sum(cv2.resize(rng.normal(0, depth, (cells, cells)), (size, size)) for cells in (4, 16, 96))
        return np.asarray(np.exp(np.atleast_3d(noise)) * colour, np.float32)

    def disc(centre: Floats, radius: float, squash: float = 1) -> Floats:
        distance = np.hypot((columns - centre[0]) / radius, (rows - centre[1]) / (radius * squash))
        cover: Floats = np.clip((1 - distance) * radius / softness + 0.5, 0, 1)[..., None]
        return cover

    def strands(picture: Floats, colour: Floats, count: int, wander: float) -> Floats:
        for _ in range(count):
            path = rng.uniform(0, size, 2) + np.cumsum(rng.normal(rng.normal(0, 5, 2), wander, (10, 2)), axis=0)
            cv2.polylines(picture, [path.astype(np.int32)], False, colour.tolist(), 1)
        return picture

    rows, columns = np.indices((size, size), np.float32)
    centre, iris, softness = rng.normal(0.5, 0.07, 2) * size, rng.uniform(0.14, 0.46) * size, rng.uniform(2, 10)
    skin = np.array([1, rng.uniform(0.5, 0.8), rng.uniform(0.25, 0.65)]) * rng.uniform(70, 240)
    white = np.array([1, rng.uniform(0.7, 1), rng.uniform(0.5, 0.95)]) * rng.uniform(150, 250)
    pupil = np.array([1, rng.uniform(0.25, 0.6), 0.15]) * (rng.uniform(100, 250) if rng.random() < 0.5 else 12)
    eye = strands(textured(white, 0.04), white * (0.9, 0.55, 0.5), int(rng.integers(40)), 4)
    for layer, radius in (
        (textured(rng.uniform(20, 110) * rng.uniform((0.8, 0.5, 0.2), (1.4, 1, 1.1)), 0.15), iris),
        (textured(pupil, 0.04), iris * rng.uniform(0.25, 0.8)),
        (np.float32(255), rng.uniform(3, 10)),
    ):
        eye = eye + (layer - eye) * disc(centre + rng.normal(0, 3, 2), radius)
    lids = strands(textured(skin, 0.06), skin * 0.2, int(rng.integers(50)), 1)
    picture = lids + (eye - lids) * disc(centre, iris * rng.uniform(1.8, 2.8), rng.uniform(0.33, 0.6))
    softened: Floats = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), rng.uniform(0.4, 2.5))
    return softened
