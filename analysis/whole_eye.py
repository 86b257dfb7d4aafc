"""One reading of an eye from all its fields together."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

import numpy as np

from analysis.arrays import Floats, Mask, Points
from analysis.findings import RED_LESIONS, Lesion, Photo
from analysis.grading.graders import weighed
from analysis.lesions.listing import LIKELY, listed
from analysis.registration.mosaic import Mosaic, View, best_first
from analysis.risks import CHOSEN_THRESHOLDS, Risks, RiskThresholds

SURE_RISK = 0.8
"""What one photograph shows this surely stands, whatever the others show."""
_SURE_LESION = 0.9
_SAME_PLACE = 10  # working pixels
_AS_SHARP = 0.15  # the most by which a photograph's sharpness may fall short, for it to contradict another
_JUDGED_BY: dict[str, Callable[[Photo], object]] = {
    "glaucoma": lambda photo: photo.vertical_cdr is not None,
    "amd": lambda photo: photo.fovea,
    "macular_exudate": lambda photo: photo.fovea,
}
"""A field that does not show the place has no say on these."""


def read_fields(
    photos: Sequence[Photo], mosaic: Mosaic, thresholds: RiskThresholds = CHOSEN_THRESHOLDS
) -> tuple[Risks, list[Photo]]:
    """The risks of one eye's gradable photographs, and each of them with the lesions that go with those."""
    distinct = best_first(photos)
    checked = {photo.landmarks.digest: _cross_checked(photo, distinct, mosaic) for photo in distinct}
    risks = pooled(list(checked.values()), distinct)
    agreed = listed([checked[photo.landmarks.digest] for photo in photos], risks, thresholds)
    return risks, [replace(photo, lesions=each.lesions) for photo, each in zip(photos, agreed, strict=True)]


def pooled(photos: Sequence[Photo], alone: Sequence[Photo] = ()) -> Risks:
    """The mean of the fields' odds. Unlike the greatest, it does not creep up as healthy fields are added.

    `alone` are the same photographs before they were checked against each other.
    """
    risks: dict[str, float] = {}
    for name in (field.name for field in fields(Risks) if field.name in photos[0].scores):
        judges = list(filter(_JUDGED_BY.get(name), photos)) or photos
        chances = np.clip([photo.scores[name] for photo in judges], 0, 1 - 1e-9)
        odds = np.mean(chances / (1 - chances))
        sure = [photo.scores[name] for photo in (*photos, *alone) if photo.scores[name] >= SURE_RISK]
        risks[name] = max([round(float(odds / (1 + odds)), 9), *sure])
    return Risks(**risks)


def _cross_checked(photo: Photo, photos: Sequence[Photo], mosaic: Mosaic) -> Photo:
    """Without the doubtful lesions that other photographs, as sharp and showing that retina well, all lack."""
    doubtful = [candidate for candidate in photo.candidates if LIKELY <= candidate.score < _SURE_LESION]
    if not photo.evidence or not doubtful:
        return photo
    least = photo.evidence["sharpness"] - _AS_SHARP
    others = [each for each in photos if each is not photo and each.evidence["sharpness"] >= least]
    points = photo.frame.to_working([(each.x, each.y) for each in doubtful])
    views = mosaic.views(photo, points, others, clear=True)
    marks = {each: _marks(each) for each in others}

    def shows(view: View, lesion: Lesion) -> bool:
        places, radii, is_red = marks[view.photo]
        reach = _SAME_PLACE + radii + lesion.radius * photo.frame.scale
        return bool(
            ((np.linalg.norm(places - view.point, axis=1) < reach) & (is_red == (lesion.kind in RED_LESIONS))).any()
        )

    denied = {
        each for each, seen in zip(doubtful, views, strict=True) if seen and not any(shows(v, each) for v in seen)
    }
    kept = tuple(each for each in photo.candidates if each not in denied)
    return weighed(replace(photo, candidates=kept)) if denied else photo


def _marks(photo: Photo) -> tuple[Points, Floats, Mask]:
    """Its candidates' places and radii in working pixels, and which are red."""
    table = np.reshape([(each.x, each.y, each.radius, each.kind in RED_LESIONS) for each in photo.candidates], (-1, 4))
    return photo.frame.to_working(table[:, :2]), table[:, 2] * photo.frame.scale, table[:, 3] > 0
