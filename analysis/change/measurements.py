"""How much retina two visits share, and how its measurements moved."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from analysis.arrays import Mask, Points
from analysis.change.findings import Shift
from analysis.findings import Photo
from analysis.manifest import chosen
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import cell_centres, values_at

CDR_REPEATABILITY = chosen("change_threshold")["cdr_repeatability"]
EXUDATE_REPEATABILITY = 0.02, chosen("change_threshold")["exudate_repeatability"]
"""Disc areas, plus this share of the larger area."""

_GRID = cell_centres(32)


def compared_share(mosaic: Mosaic, priors: Sequence[Photo], currents: Sequence[Photo]) -> float:
    """Of the retina in `currents`, the part that both visits show well. Overlaps count once."""
    photographed = compared = 0.0
    for rank, photo in enumerate(currents):
        points = _GRID[values_at(photo.landmarks.detail, _GRID) > 0]
        points = points[~_shown(mosaic, photo, points, currents[:rank], clear=False)]
        area = np.linalg.det(mosaic.placement(photo).warp.linear)
        photographed += area * len(points)
        compared += area * (_shown(mosaic, photo, points, priors) & _shown(mosaic, photo, points, currents)).sum()
    return float(compared / photographed)


def exudate_shift(mosaic: Mosaic, priors: Sequence[Photo], currents: Sequence[Photo]) -> Shift | None:
    photos = [*priors, *currents]
    discs = [(photo, photo.disc.diameter) for photo in photos if photo.disc]
    if not discs or any("hard_exudate" not in photo.working_masks for photo in photos):
        return None
    disc_area = median(np.pi * (diameter / 2) ** 2 * _pixel_area(mosaic, photo) for photo, diameter in discs)
    prior = _exudate_area(mosaic, priors, currents) / disc_area
    current = _exudate_area(mosaic, currents, priors) / disc_area
    floor, share = EXUDATE_REPEATABILITY
    return Shift(prior, current, floor + share * max(prior, current))


def cdr_shift(priors: Sequence[Photo], currents: Sequence[Photo]) -> Shift | None:
    before, after = ([p.vertical_cdr for p in photos if p.vertical_cdr is not None] for photos in (priors, currents))
    return Shift(median(before), median(after), CDR_REPEATABILITY) if before and after else None


def _exudate_area(mosaic: Mosaic, photos: Sequence[Photo], others: Sequence[Photo]) -> float:
    """Each place is measured in its best photograph, if `others` show it too."""
    total = 0.0
    for rank, photo in enumerate(photos):
        exudates = np.reshape([(e.x, e.y, e.area) for e in photo.lesions if e.kind == "hard_exudate"], (-1, 3))
        points = photo.frame.to_working(exudates[:, :2])
        counted = values_at(photo.quality.visible, points) & ~_shown(mosaic, photo, points, photos[:rank])
        total += exudates[counted & _shown(mosaic, photo, points, others), 2].sum() * _pixel_area(mosaic, photo)
    return float(total)


def _pixel_area(mosaic: Mosaic, photo: Photo) -> float:
    """One of the photograph's own pixels, in the mosaic's."""
    return float(np.linalg.det(mosaic.placement(photo).warp.linear)) * photo.frame.scale**2


def _shown(mosaic: Mosaic, photo: Photo, points: Points, among: Sequence[Photo], clear: bool = True) -> Mask:
    return np.array([bool(views) for views in mosaic.views(photo, points, among, clear=clear, most=1)], bool)
