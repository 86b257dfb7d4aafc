from dataclasses import replace

import cv2
import numpy as np
import pytest

from analysis.findings import LESION_KINDS, MASK_KINDS, Disc, Lesion, Quality
from analysis.imaging.field import WORKING_SIZE
from tests.support import visits


@pytest.fixture(scope="session")
def photo(examine_once):
    """Makes a real photograph's `Photo` with the findings that a test dictates, whatever the models find."""

    def make(eye="L", kinds=(), rgb=None, **changes):
        examined = examine_once(visits.pixels(eye) if rgb is None else rgb)
        masks = {kind: np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8) for kind in MASK_KINDS}
        cv2.circle(masks["disc"], (200, 600), 90, 255, cv2.FILLED)
        cv2.circle(masks["cup"], (200, 600), 40, 255, cv2.FILLED)
        lesions = []
        for index, kind in enumerate(kinds):
            x, y = 400.0 + 30 * (index % 20), 400.0 + 30 * (index // 20)
            outline = ((x - 3, y - 3), (x + 3, y - 3), (x + 3, y + 3), (x - 3, y + 3))
            lesions.append(Lesion(kind, x, y, 0.9, 36.0, outline, "superior_temporal", 1.25))
            cv2.circle(masks[kind], examined.frame.to_working((x, y)).round().astype(int).tolist(), 3, 255, cv2.FILLED)
        findings = {
            "quality": Quality(True, 0.9, (), examined.quality.visible),
            "eye": eye,
            "eye_is_clear": True,
            "field_centre": "macula",
            "disc": Disc(220.0, 650.0, 180.0, 0.44),
            "fovea": (700.0, 700.0),
            "lesions": tuple(lesions),
            "candidates": tuple(lesions),
            "working_masks": masks,
        }
        return replace(examined, **findings | changes)

    return make


@pytest.fixture(scope="session")
def diseased(photo):
    return photo("L", LESION_KINDS)
