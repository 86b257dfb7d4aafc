"""The optic disc's place, by matching blocks against reference blocks in a k-d tree.

As in the glaucoma paper that docs/classic.md describes (Biomedical Research).
"""

from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from analysis.arrays import Floats, Image, Mask, Points
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.relief import estimate_background
from analysis.inference import run_model

MODEL = "disc_blocks"
_SIZE = 160
_BLOCK = 21  # pixels at that size: about one disc diameter
_STEP = 4
_NEIGHBOURS = 15
_LEAST_VOTE = 0.3  # the share of a block's neighbours that are discs
_IN_VIEW = 0.5  # the best block's vote


def describe_blocks(pixels: Image, frame: Frame, vessels: Mask) -> tuple[Points, Floats]:
    """The centres of overlapping blocks in working pixels, and a few measures of each."""
    field = frame.field_mask(_SIZE, 0.015)
    small = cv2.resize(pixels, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
    colours = np.log(np.where(field[..., None], small, estimate_background(small, field)) + 10)
    green = colours[..., 1] - cv2.blur(colours[..., 1], (3 * _BLOCK, 3 * _BLOCK))
    density = cv2.resize(vessels.view(np.uint8) * 255, field.shape, interpolation=cv2.INTER_AREA) / np.float32(255)
    halves = np.sign(np.arange(_BLOCK, dtype=np.float32) - _BLOCK // 2)  # the first Walsh-Hadamard kernel

    def mean(layer: Floats, width: float = 1, height: float = 1) -> Floats:
        return cv2.blur(layer, (round(width * _BLOCK) | 1, round(height * _BLOCK) | 1))

    layers = [
        *cv2.split(mean(colours, 0.7, 0.7) - mean(colours, 2, 2)),
        *(mean(abs(cv2.Sobel(green, -1, dx, 1 - dx))) for dx in (1, 0)),
        *(abs(cv2.sepFilter2D(green, -1, *pair)) for pair in [(halves, abs(halves)), (abs(halves), halves)]),
        cv2.dilate(green, np.ones((_BLOCK // 2, _BLOCK // 2), np.uint8)),
        mean(density, 0.7, 2.5),
    ]
    rows, columns = (np.argwhere(field[::_STEP, ::_STEP]) * _STEP).T
    features = np.stack(layers, axis=2)[rows, columns]
    # Scaling by the photograph's own spread does the work of the paper's histogram matching.
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    return (np.column_stack([columns, rows]) + 0.5) * WORKING_SIZE / _SIZE - 0.5, features


def locate_disc(pixels: Image, frame: Frame, vessels: Mask) -> Points | None:
    """The disc's centre in working pixels; None if no block looks like one."""
    centres, features = describe_blocks(pixels, frame, vessels)
    tree, is_disc = _references()
    votes = is_disc[tree.query(features, _NEIGHBOURS, eps=1)[1]].mean(axis=1)
    if votes.max(initial=0) < _IN_VIEW:
        return None
    likely = votes >= _LEAST_VOTE
    centres, votes = centres[likely], votes[likely]
    support = (np.linalg.norm(centres[:, None] - centres, axis=2) < _BLOCK / 2 * WORKING_SIZE / _SIZE) * votes**2
    centre: Points = np.average(centres, axis=0, weights=support[support.sum(axis=1).argmax()])
    return centre


@cache
def _references() -> tuple[KDTree, Mask]:
    features, is_disc = run_model(MODEL)
    return KDTree(features), is_disc
