"""A photograph's lesion masks, as the whole eye's reading and its readers left them."""

from dataclasses import replace

import numpy as np

from analysis import Lesion, Photo
from assessment import EyeAssessment, Source, Spot

_DOT_RADIUS = 0.003  # field diameters: a reader gives a point and no outline


def corrected_photo(eye: EyeAssessment, source: Source, photo: Photo) -> Photo:
    """Listing the eye's findings and no others. An ungradable photograph keeps only what a reader added."""
    if not any(item.gradable and item.source == source for item in eye.photographs):
        photo = replace(photo, lesions=(), candidates=(), working_masks={})
    found = {(each.x, each.y): each for each in photo.candidates}
    lesions = []
    for finding in eye.findings:
        for spot in (spot for spot in finding.views if spot.source_uid == source.uid):
            if finding.verdict == "added":
                lesions.append(Lesion(finding.kind, spot.x, spot.y, finding.score, 0, dot_outline(spot, photo)))
            elif lesion := found.get((spot.x, spot.y)):
                lesions.append(replace(lesion, kind=finding.kind))
    return replace(photo, lesions=tuple(lesions))


def dot_outline(spot: Spot, photo: Photo) -> tuple[tuple[float, float], ...]:
    radius, angles = _DOT_RADIUS * photo.frame.diameter, np.linspace(0, 2 * np.pi, 12, endpoint=False)
    return tuple(zip(spot.x + radius * np.cos(angles), spot.y + radius * np.sin(angles), strict=True))
