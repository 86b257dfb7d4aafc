"""Which photographs to show of an eye, and its findings drawn on them."""

from collections import Counter, defaultdict

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from analysis import WORKING_SIZE, Image, Photo, Points
from assessment import EyeAssessment, Finding, PhotographSummary
from reports.pictures.marks import MARKS, draw, mark_of, strokes
from reports.pictures.masks import corrected_photo

MOST_KEY_PHOTOGRAPHS = 4

_MARK_RADIUS, _LARGEST_RADIUS = 0.012, 0.03  # field diameters
_CLEARANCE = 5  # working pixels between a lesion and its mark


def main_photograph(eye: EyeAssessment) -> PhotographSummary | None:
    """The best view of the macula."""

    def merit(item: PhotographSummary) -> tuple[bool, bool, bool, bool, float]:
        is_fundus = "not_fundus" not in item.defects
        return item.gradable, is_fundus, item.macula_seen, item.field_centre == "macula", item.quality

    return max(eye.photographs, key=merit, default=None)


def key_photographs(eye: EyeAssessment) -> list[PhotographSummary]:
    """The main one, then those that add most to it: changes first, then other lesions, then the disc."""
    chosen = [main] if (main := main_photograph(eye)) else []
    while 0 < len(chosen) < MOST_KEY_PHOTOGRAPHS:
        left_out = not_shown(eye, chosen)
        changes = [finding for finding in left_out if finding.status in ("new", "resolved")]
        gains = Counter(uid for f in changes or left_out for uid in {spot.source_uid for spot in f.views})
        if not any(item.disc for item in chosen):
            gains.update(item.source.uid for item in eye.photographs if item.disc)
        best = max(eye.photographs, key=lambda item: (gains[item.source.uid], item.quality))
        if not gains[best.source.uid]:
            break
        chosen.append(best)
    return chosen


def not_shown(eye: EyeAssessment, photographs: list[PhotographSummary]) -> list[Finding]:
    uids = {item.source.uid for item in photographs}
    return [f for f in (*eye.findings, *eye.resolved) if not any(spot.source_uid in uids for spot in f.views)]


def legend(*eyes: EyeAssessment) -> list[str]:
    """The names of the marks in use."""
    used = {mark_of(finding) for eye in eyes for finding in (*eye.findings, *eye.resolved)}
    used |= {name for eye in eyes for item in eye.photographs for name in ("disc", "fovea") if getattr(item, name)}
    return [name for name in MARKS if name in used]


def draw_overlay(eye: EyeAssessment, photograph: PhotographSummary, photo: Photo, size: int = 1024) -> Image:
    """The field in a square of `size`, with all that the assessment places in it."""
    photo = corrected_photo(eye, photograph.source, photo)
    lines = _lesion_lines(eye, photograph, photo)
    if photograph.disc:
        squares = (photo.working_masks[kind] for kind in ("disc", "cup") if kind in photo.working_masks)
        lines["disc"] = [line for square in squares for line in _outlines(square)]
    if photograph.fovea:
        lines["fovea"] = strokes("cross", photo.frame.to_working(photograph.fovea), 0.7 * _MARK_RADIUS * WORKING_SIZE)
    picture = photo.pixels.copy()
    for name in reversed(MARKS):  # what is new goes on top
        draw(picture, lines[name], MARKS[name], width=2 if 2 * size > WORKING_SIZE else 4)
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)


def _lesion_lines(eye: EyeAssessment, photograph: PhotographSummary, photo: Photo) -> dict[str, list[Points]]:
    """By mark, in working pixels."""
    lines: dict[str, list[Points]] = defaultdict(list)
    outlines = {(round(lesion.x, 2), round(lesion.y, 2)): lesion.outline for lesion in photo.lesions}
    # Exudates come in hundreds, so a cluster gets one outline.
    exudates = photo.working_mask("hard_exudate")
    for finding in *eye.findings, *eye.resolved:
        spots = [spot for spot in finding.views if spot.source_uid == photograph.source.uid]
        if not spots:
            continue
        name, centre = mark_of(finding), photo.frame.to_working((spots[0].x, spots[0].y))
        if name == "hard_exudate":
            cv2.circle(exudates, centre.round().astype(int).tolist(), 1, [255], cv2.FILLED)
            continue
        corners = [corner for spot in spots for corner in outlines.get((spot.x, spot.y), ())]
        reach = np.linalg.norm(photo.frame.to_working(corners) - centre, axis=1).max() if corners else 0
        radius = np.clip(reach + _CLEARANCE, _MARK_RADIUS * WORKING_SIZE, _LARGEST_RADIUS * WORKING_SIZE)
        lines[name] += strokes(MARKS[name].shape, centre, radius)
    if eye.count("hard_exudate"):
        margin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _CLEARANCE + 3,) * 2)
        lines["hard_exudate"] = _outlines(cv2.dilate(exudates, margin))
    return lines


def _outlines(square: Image) -> list[Points]:
    contours, _ = cv2.findContours((square >= 128).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [gaussian_filter1d(contour[:, 0].astype(float), 2, axis=0, mode="wrap")[::2] for contour in contours]
