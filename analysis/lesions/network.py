"""Lesions by the lesion network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import dist

import cv2
import numpy as np
from scipy import ndimage

from analysis.anatomy.survey import Anatomy
from analysis.arrays import Floats, Image, Mask
from analysis.findings import LESION_KINDS, RED_LESIONS, Lesion, MaskKind
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.inference import run_maps
from analysis.lesions.position import position_lesion
from analysis.lesions.regions import lesion_from_region

_CANDIDATE_PROBABILITY = 0.1
_OUTLINE_PROBABILITY = 0.35
_MOST_CANDIDATES = 1500  # of each colour; only noise has more
_BRIGHT_LESIONS = tuple(kind for kind in LESION_KINDS if kind not in RED_LESIONS)
_FOVEA_REACH = 0.015 * WORKING_SIZE
_FRINGE = 0.018  # field diameters
_DOUBT = 0.8  # scales the score where a healthy eye has marks of its own

Window = tuple[slice, slice]


@dataclass(frozen=True)
class FoundLesions:
    candidates: tuple[Lesion, ...]
    """Best first."""
    masks: dict[MaskKind, Image]


def find_lesions(relief: Floats, field: Mask, frame: Frame, anatomy: Anatomy) -> FoundLesions:
    maps = dict(zip(LESION_KINDS, run_maps("lesions", relief, field), strict=True))
    if (disc := anatomy.masks.get("disc")) is not None:  # the disc is bright by nature
        maps |= {kind: maps[kind] * (disc == 0) for kind in _BRIGHT_LESIONS}
    inner, found = frame.field_mask(margin=_FRINGE), []
    # Kinds of one colour shade into each other, so a spot is found once and then named.
    for kinds in RED_LESIONS, _BRIGHT_LESIONS:
        for window, region, score in _regions(np.maximum(*(maps[kind] for kind in kinds))):
            kind = max(kinds, key=lambda kind: maps[kind][window][region].sum())
            lesion = lesion_from_region(kind, score, region, (window[1].start, window[0].start), frame)
            if _is_foveal(lesion, anatomy, frame) or not inner[window][region].any():
                lesion = replace(lesion, score=score * _DOUBT)
            found.append(position_lesion(lesion, anatomy.fovea, anatomy.disc, anatomy.layout.eye, frame))
    masks: dict[MaskKind, Image] = {kind: cv2.convertScaleAbs(maps[kind], alpha=255) for kind in LESION_KINDS}
    return FoundLesions(tuple(sorted(found, key=lambda lesion: -lesion.score)), masks)


def _is_foveal(lesion: Lesion, anatomy: Anatomy, frame: Frame) -> bool:
    """The fovea's dark pit passes for a haemorrhage, and its reflex for an exudate."""
    if anatomy.fovea is None or lesion.kind == "microaneurysm":
        return False
    return dist((lesion.x, lesion.y), anatomy.fovea) * frame.scale < _FOVEA_REACH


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
