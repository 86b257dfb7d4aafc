"""Photographs for the lesion network: outlined, known to be free of lesions, or labelled by an earlier network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask, Points
from analysis.imaging.field import WORKING_SIZE
from evaluation.dataset import Sample
from training.photographs import Square, label_centres, load_square, on_disk

COLUMNS = "mask_ma", "mask_he", "mask_ex", "mask_se"
_RING_COLUMNS = "near_ma", "near_he", "near_ex", "near_se"
_SURE, _OUTLINE, _POSSIBLE = 0.8, 0.45, 0.1  # the labeller's probabilities
_FALSE_ALARM = 0.25
_UNMARKED_TRUST = 0.15  # in retina where the labeller sees nothing, since a diseased eye holds lesions that it misses

type Labeller = Callable[[Square], Floats]
"""An earlier network's probability maps, H×W×kinds at the square's size."""


@dataclass(frozen=True)
class Source:
    square: Square
    labelled: Floats
    """For each kind, 1 if its lesions are labelled or known to be absent."""
    lesions: list[Points]
    """For each kind, places to centre a patch on. All places are in working pixels."""
    spots: Points
    """Dark and bright dots that might pass for lesions."""
    false_alarms: Points
    trust: Image | None = None
    """0 to 255 at each pixel, where the labels are not all sure."""


def outlined(sample: Sample, labeller: Labeller | None) -> Source | None:
    """None for loose rings with no labeller to find the lesions in them."""
    if _RING_COLUMNS[0] not in sample.row:
        return _source(load_square(sample, COLUMNS), [column in sample.row for column in COLUMNS])
    if labeller is None:
        return None
    square = load_square(sample, _RING_COLUMNS)
    ringed = np.asarray(square.labels) > 0
    # Graders name a small red lesion either way.
    allowed = np.dstack([ringed[..., :2].any(axis=2)] * 2 + [ringed[..., 2:]])
    labels = _sure_lesions(labeller(square) * allowed)
    return _taught(square, labels, ~ringed.any(axis=2) | _near(labels, 5), [True] * 4)


def lesion_free(sample: Sample, labeller: Labeller | None) -> Source:
    source = _source(load_square(sample, size=None), [True] * 4)
    if labeller is None:
        return source
    alarms = label_centres((labeller(source.square).max(axis=2) > _FALSE_ALARM) * np.uint8(255))
    return replace(source, false_alarms=alarms * WORKING_SIZE / len(source.square.pixels))


def self_taught(sample: Sample, labeller: Labeller) -> Source:
    """A diseased eye with model-labelled lesions. Flare fools the labeller, so cotton-wool spots stay unlabelled."""
    square = load_square(sample, size=None)
    maps = labeller(square)
    labels = _sure_lesions(maps * np.float32([1, 1, 1, 0]))
    reach = len(labels) // 128 | 1
    trust = np.where(_near(labels, 2 * reach + 1), 1, _UNMARKED_TRUST) * (
        ~_near(maps > _POSSIBLE, 3) | _near(labels, 5)
    )
    return _taught(square, labels, trust, [True, True, True, False])


def _sure_lesions(maps: Floats) -> Image:
    labels = np.zeros(maps.shape, np.uint8)
    for kind, probability in enumerate(cv2.split(maps)):
        count, regions = cv2.connectedComponents((probability > _OUTLINE).view(np.uint8))
        is_sure = np.bincount(regions[probability > _SURE], minlength=count) > 0
        labels[..., kind] = np.take(is_sure, regions.astype(int)) * 255
    return labels


def _near(marks: Image, reach: int) -> Mask:
    return cv2.dilate(np.maximum.reduce(cv2.split(marks.view(np.uint8))), np.ones((reach, reach))) > 0


def _taught(square: Square, labels: Image, trust: Floats, labelled: list[bool]) -> Source:
    source = _source(replace(square, labels=on_disk(labels)), labelled)
    return replace(source, trust=on_disk((trust * 255).astype(np.uint8)))


def _source(square: Square, labelled: list[bool]) -> Source:
    scale = WORKING_SIZE / len(square.pixels)
    # Large lesions get more patches than their count alone would give them.
    lesions = [
        np.vstack([label_centres(label), np.argwhere(label > 127)[::200, ::-1]]) * scale
        for label in (() if square.labels is None else cv2.split(square.labels))
    ]
    return Source(square, np.array(labelled, np.float32), lesions, _spots(square) * scale, np.zeros((0, 2)))


def _spots(square: Square, count: int = 300) -> Points:
    green = cv2.GaussianBlur(square.pixels[..., 1], (0, 0), 1.5).astype(np.float32)
    curvature = np.abs(cv2.cornerMinEigenVal(green, 5)) * square.field
    peaks = np.argwhere((curvature == cv2.dilate(curvature, np.ones((25, 25)))) & square.field)
    return peaks[np.argsort(-curvature[tuple(peaks.T)])[:count], ::-1]
