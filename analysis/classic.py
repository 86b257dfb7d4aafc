"""The papers' chain for one photograph, with no convolutional network."""

import numpy as np

from analysis.anatomy.ring_vessels import find_ring_vessels
from analysis.arrays import Image
from analysis.findings import Lesion, Photo
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.relief import RIM
from analysis.lesions import double_ring
from analysis.quality.simple_measures import measure_quality
from analysis.registration.landmarks import find_landmarks

MODELS: tuple[str, ...] = (double_ring.MODEL,)


def examine_classic(frame: Frame, pixels: Image, version: str) -> Photo:
    """`pixels` is the working square. Microaneurysms are the only lesions looked for."""
    field = frame.field_mask(margin=RIM)
    corrected = double_ring.correct(pixels, field)
    vessels = find_ring_vessels(corrected[..., 1], field)
    quality = measure_quality(frame, pixels, field, vessels)
    is_fundus = not {"not_fundus", "swapped_colours"} & set(quality.defects)
    found = double_ring.find_candidates(corrected, field, vessels) if is_fundus else []
    candidates = double_ring.score_candidates(found, frame)

    lesions: list[Lesion] = []
    outlined = np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8)
    for candidate, lesion in zip(found, candidates, strict=True):
        if lesion.score >= double_ring.THRESHOLD:
            lesions.append(lesion)
            (left, top), (height, width) = candidate.origin, candidate.region.shape
            outlined[top : top + height, left : left + width][candidate.region] = 255
    return Photo(
        method="classic",
        version=version,
        frame=frame,
        pixels=pixels,
        quality=quality,
        landmarks=find_landmarks(pixels, frame),
        lesions=tuple(lesions),
        candidates=tuple(lesion for lesion in candidates if lesion.score >= double_ring.DOUBTFUL),
        working_masks={"vessels": vessels.view(np.uint8) * 255, "microaneurysm": outlined},
    )
