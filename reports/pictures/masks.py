"""A photograph's lesion masks, as readers have corrected them."""

from dataclasses import replace

import cv2
import numpy as np

from analysis import WORKING_SIZE, Lesion, Photo
from assessment import EyeAssessment, Source, Spot

_DOT_RADIUS = 0.003  # field diameters: a reader gives a point and no outline


def corrected_photo(eye: EyeAssessment, source: Source, photo: Photo) -> Photo:
    """Without the rejected lesions and with the added ones. An ungradable photograph keeps only the latter."""
    if not any(item.gradable and item.source == source for item in eye.photographs):
        photo = replace(photo, lesions=(), working_masks={})
    rejected = {(spot.x, spot.y) for f in eye.rejected for spot in f.views if spot.source_uid == source.uid}
    added = [f for f in eye.findings if f.verdict == "added" and f.views[0].source_uid == source.uid]
    if not rejected and not added:
        return photo
    masks, lesions = {kind: mask.copy() for kind, mask in photo.working_masks.items()}, []
    for lesion in photo.lesions:
        if (round(lesion.x, 2), round(lesion.y, 2)) not in rejected:
            lesions.append(lesion)
            continue
        mask = masks[lesion.kind]
        x, y = photo.frame.to_working((lesion.x, lesion.y)).round().clip(0, WORKING_SIZE - 1).astype(int).tolist()
        if (level := int(mask[y, x])) >= 128:
            cv2.floodFill(mask, None, (x, y), [0], [level - 128], [255], 8 | cv2.FLOODFILL_FIXED_RANGE)
    for finding in added:
        spot, outline = finding.views[0], dot_outline(finding.views[0], photo)
        lesions.append(Lesion(finding.kind, spot.x, spot.y, finding.score, 0, outline))
        mask = masks.setdefault(finding.kind, np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8))
        cv2.fillPoly(mask, [photo.frame.to_working(outline).round().astype(np.int32)], [255])
    return replace(photo, lesions=tuple(lesions), working_masks=masks)


def dot_outline(spot: Spot, photo: Photo) -> tuple[tuple[float, float], ...]:
    radius, angles = _DOT_RADIUS * photo.frame.diameter, np.linspace(0, 2 * np.pi, 12, endpoint=False)
    return tuple(zip(spot.x + radius * np.cos(angles), spot.y + radius * np.sin(angles), strict=True))
