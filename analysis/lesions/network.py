"""Lesions by the lesion network."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from analysis.arrays import Floats, Image, Mask
from analysis.findings import LESION_KINDS, RED_LESIONS, Lesion, LesionKind
from analysis.imaging.field import Frame
from analysis.inference import run_maps
from analysis.lesions.regions import lesion_from_region

REPORTED_SCORE: dict[LesionKind, float] = {
    "microaneurysm": 0.8,
    "haemorrhage": 0.9,
    "hard_exudate": 0.9,
    "cotton_wool_spot": 0.9,
}
"""The least score of a lesion, as against a mere candidate; chosen by training/thresholds.py."""
_CANDIDATE_PROBABILITY = 0.03
_OUTLINE_PROBABILITY = 0.35
_MOST_CANDIDATES = 1500  # of each colour; only noise has more
_BRIGHT_LESIONS = tuple(kind for kind in LESION_KINDS if kind not in RED_LESIONS)

Window = tuple[slice, slice]


@dataclass(frozen=True)
class FoundLesions:
    candidates: tuple[Lesion, ...]
    masks: dict[LesionKind, Image]
    """128 and over inside lesions. Within each half the values rank pixels by probability."""


def find_lesions(relief: Floats, field: Mask, frame: Frame, disc: Image | None) -> FoundLesions:
    maps = dict(zip(LESION_KINDS, run_maps("lesions", relief, field), strict=True))
    if disc is not None:  # the disc is bright by nature
        maps |= {kind: maps[kind] * (disc == 0) for kind in _BRIGHT_LESIONS}
    masks = {kind: cv2.convertScaleAbs(maps[kind], alpha=127) for kind in LESION_KINDS}
    candidates = []
    # Kinds of one colour shade into each other, so a spot is found once and then named.
    for kinds in RED_LESIONS, _BRIGHT_LESIONS:
        either = np.maximum(*(maps[kind] for kind in kinds))
        for window, region, score in _regions(either):
            kind = max(kinds, key=lambda kind: maps[kind][window][region].sum())
            candidates.append(lesion_from_region(kind, score, region, (window[1].start, window[0].start), frame))
            if is_reported(candidates[-1]):
                masks[kind][window][region] += 128
    return FoundLesions(tuple(sorted(candidates, key=lambda lesion: -lesion.score)), masks)


def is_reported(candidate: Lesion) -> bool:
    return candidate.score >= REPORTED_SCORE[candidate.kind]


def _regions(probability: Floats) -> list[tuple[Window, Mask, float]]:
    """Likely regions, and the faint ones that hold no likely one, each with its score."""
    smooth = cv2.GaussianBlur(probability, (3, 3), 0)  # a lone pixel should not score as a lesion does
    faint = (
        (window, region)
        for window, region in _components(probability >= _CANDIDATE_PROBABILITY)
        if probability[window][region].max() < _OUTLINE_PROBABILITY
    )
    regions = [*_components(probability >= _OUTLINE_PROBABILITY), *faint]
    scored = [(window, region, min(1.0, float(smooth[window][region].max()))) for window, region in regions]
    return sorted(scored, key=lambda each: -each[2])[:_MOST_CANDIDATES]


def _components(mask: Mask) -> Iterator[tuple[Window, Mask]]:
    _, labels = cv2.connectedComponents(mask.view(np.uint8))
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        yield window, labels[window] == label
