"""Real lesions lifted from their photographs, to be set into healthy ones.

Healthy eyes come from other cameras than diseased ones. Without grafts, a network could learn
that those cameras never show a lesion.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats
from training.cameras import Patch, any_pose, log_uniform, warp
from training.photographs import Square, label_centres

_SIZE = 64
_MOST_PER_PHOTOGRAPH = 12


@dataclass(frozen=True)
class Graft:
    ratio: Floats
    """The lesion's light over that of the retina beneath it, less one."""
    labels: Floats


def lift_grafts(square: Square, kind: int, rng: np.random.Generator) -> list[Graft]:
    """Lesions of one kind that fit a small window and lie on plain retina."""
    assert square.labels is not None
    grafts = []
    for x, y in rng.permutation(label_centres(square.labels[..., kind])).round().astype(int)[:_MOST_PER_PHOTOGRAPH]:
        window = np.s_[y - _SIZE // 2 : y + _SIZE // 2, x - _SIZE // 2 : x + _SIZE // 2]
        if square.field[window].sum() < _SIZE**2:
            continue
        pixels, labels = square.pixels[window], square.labels[window]
        _, regions = cv2.connectedComponents(cv2.dilate((labels.max(axis=2) > 64).view(np.uint8), np.ones((5, 5))))
        own = regions[_SIZE // 2, _SIZE // 2]
        hole = (regions == own).view(np.uint8)
        if own == 0 or hole.sum() > hole[4:-4, 4:-4].sum():
            continue
        border = pixels[..., 1][cv2.dilate(hole, np.ones((3, 3))) > hole]
        if border.std() > 0.06 * border.mean():  # a vessel runs by, and would come along
            continue
        beneath = cv2.inpaint(pixels, hole, 3, cv2.INPAINT_NS) + np.float32(8)
        grafts.append(Graft((pixels + np.float32(8)) / beneath - 1, labels * hole[..., None] / np.float32(255)))
    return grafts


def set_graft(patch: Patch, graft: Graft, rng: np.random.Generator, blur: float) -> None:
    """Put a lesion anywhere in a patch, softened by `blur` pixels to suit the host's resolution."""
    left, top = rng.integers(len(patch.field) - _SIZE, size=2)
    window = np.s_[top : top + _SIZE, left : left + _SIZE]
    matrix = any_pose(rng, (_SIZE / 2, _SIZE / 2), _SIZE, log_uniform(rng, 0.9, 1.25))
    ratio = cv2.GaussianBlur(warp(graft.ratio, matrix, _SIZE), (0, 0), blur) * np.float32(rng.uniform(0.9, 1.4))
    patch.pixels[window] *= 1 + ratio
    patch.labels[window] = np.maximum(patch.labels[window], warp(graft.labels, matrix, _SIZE))
