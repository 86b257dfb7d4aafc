"""One spot of retina at two visits, close enough to judge a microaneurysm."""

import cv2
import numpy as np

from analysis import Image, Photo
from assessment import EyeAssessment, Finding, PhotoOf, Spot
from reports.pictures.marks import MARKS, draw, mark_of, strokes

_SPAN = 112  # working pixels: about two thirds of a disc diameter
_TINT = np.array([190, 110, 60])  # both visits get the same colour, so that a change of light does not mislead
_CONTRAST = 1.6
_MOST_GAIN = 3  # a darker channel holds little but noise


def changes(eye: EyeAssessment) -> list[Finding]:
    """New lesions, then resolved ones, the surest first."""
    changed = [finding for finding in (*eye.findings, *eye.resolved) if finding.status in ("new", "resolved")]
    return sorted(changed, key=lambda finding: (finding.status != "new", -finding.score))


def close_up(photo: Photo, spot: Spot, size: int = 160) -> Image:
    """The retina around a spot, with its light evened and its contrast raised by a fixed amount."""
    zoom = size / _SPAN
    x, y = (size - 1) / 2 - zoom * photo.frame.to_working((spot.x, spot.y))
    patch = cv2.warpAffine(photo.pixels, np.array([[zoom, 0, x], [0, zoom, y]]), (size, size), flags=cv2.INTER_CUBIC)
    middle = patch[size // 4 : -size // 4 : 4, size // 4 : -size // 4 : 4]  # clear of the field's rim
    level = np.median(middle, axis=(0, 1))
    gain = _TINT / np.maximum(level, _TINT / _MOST_GAIN)
    evened = _TINT + _CONTRAST * gain * (patch - level)
    return np.asarray(evened.clip(0, 255), np.uint8)


def before_and_after(eye: EyeAssessment, finding: Finding, photo_of: PhotoOf, size: int = 160) -> tuple[Image, Image]:
    """Raises LookupError if the finding has no place in the prior, or a photograph is gone."""
    if not eye.prior or not finding.in_prior:
        raise LookupError("the lesion is not located in a prior photograph")
    sources = {source.uid: source for source in eye.prior.sources}, {p.source.uid: p.source for p in eye.photographs}
    before, after = (
        close_up(photo_of(visit[spot.source_uid]), spot, size)
        for visit, spot in zip(sources, (finding.in_prior, finding.views[0]), strict=True)
    )
    mark = MARKS[mark_of(finding)]
    for picture in before, after:
        draw(picture, strokes(mark.shape, np.full(2, (size - 1) / 2), 0.22 * size), mark, max(1, size // 100))
    return before, after
