"""From a region of working pixels to a lesion in the photograph's."""

import cv2
import numpy as np

from analysis.arrays import Mask, Points
from analysis.findings import Lesion, LesionKind
from analysis.imaging.field import Frame


def lesion_from_region(kind: LesionKind, score: float, region: Mask, origin: tuple[int, int], frame: Frame) -> Lesion:
    """`region` is a connected window of the working square whose top left pixel is at `origin` (x, y)."""
    inside = np.argwhere(region)[:, ::-1]
    centre: Points = inside.mean(axis=0)
    if not region[round(centre[1]), round(centre[0])]:  # a crescent's centre lies off it
        centre = inside[np.linalg.norm(inside - centre, axis=1).argmin()]
    # Tracing at double size gives even one pixel an outline with an area.
    doubled = region.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contour = max(cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    if len(contour) > 12:
        contour = cv2.approxPolyDP(contour, 1.0, closed=True)
    points = frame.to_photograph(np.vstack([centre, contour[:, 0] / 2 - 0.25]) + origin)
    (x, y), *outline = np.clip(points, 0, (frame.width - 1, frame.height - 1)).round(2).tolist()
    return Lesion(kind, x, y, float(score), len(inside) / frame.scale**2, tuple(map(tuple, outline)))
