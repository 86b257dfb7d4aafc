"""Spots of retina found in single photographs, and which of them are the same spot."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from analysis.arrays import Points
from analysis.change.findings import Place
from analysis.findings import RED_LESIONS, Lesion, Photo
from analysis.registration.mosaic import MOST_VIEWS, Mosaic, View, best_first

_SAME_SPOT = 6.0  # working pixels, or the lesion's radius if that is more


@dataclass(frozen=True, eq=False)
class Detection:
    photo: Photo
    lesion: Lesion
    reported: bool
    """Whether it is one of the photograph's lesions, and not a mere candidate."""

    @property
    def point(self) -> Points:
        """In working pixels, as is `radius`."""
        return self.photo.frame.to_working((self.lesion.x, self.lesion.y))

    @property
    def radius(self) -> float:
        return self.lesion.radius * self.photo.frame.scale

    @property
    def place(self) -> Place:
        return Place(self.photo, self.lesion.x, self.lesion.y)


def place_of(view: View) -> Place:
    frame = view.photo.frame
    x, y = np.clip(frame.to_photograph(view.point), 0, (frame.width - 1, frame.height - 1))
    return Place(view.photo, float(x), float(y))


def views_of(
    mosaic: Mosaic, spots: Sequence[Detection], among: Sequence[Photo], *, clear: bool, most: int = MOST_VIEWS
) -> list[list[View]]:
    """`Mosaic.views` for spots from any photographs."""
    by_photo = defaultdict(list)
    for spot in spots:
        by_photo[spot.photo].append(spot)
    views: dict[Detection, list[View]] = {}
    for photo, own in by_photo.items():
        points = np.array([spot.point for spot in own])
        views.update(zip(own, mosaic.views(photo, points, among, clear=clear, most=most), strict=True))
    return [views[spot] for spot in spots]


def merge_detections(mosaic: Mosaic, spots: Iterable[Detection]) -> list[list[Detection]]:
    """Gather the spots that are one place of retina. Each group's surest spot comes first."""
    ranked = sorted(spots, key=_precedence)
    covers = views_of(mosaic, ranked, best_first({spot.photo for spot in ranked}), clear=False)
    seen: dict[str, list[tuple[int, Points]]] = defaultdict(list)
    places = [
        {spot.photo.landmarks.digest: spot.point} | {view.photo.landmarks.digest: view.point for view in views}
        for spot, views in zip(ranked, covers, strict=True)
    ]
    for index, points in enumerate(places):
        for digest, point in points.items():
            seen[digest].append((index, point))
    trees = {digest: KDTree([point for _, point in entries]) for digest, entries in seen.items()}

    groups, taken = [], set[int]()
    for index, spot in enumerate(ranked):
        if index in taken:
            continue
        reach = max(_SAME_SPOT, spot.radius)
        near = {
            seen[digest][entry][0]
            for digest, point in places[index].items()
            for entry in trees[digest].query_ball_point(point, reach)
        }
        members = [index, *sorted(other for other in near - taken - {index} if _may_join(spot, ranked[other]))]
        taken.update(members)
        groups.append([ranked[member] for member in members])
    return groups


def _precedence(spot: Detection) -> tuple[bool, float, str, float, float]:
    return not spot.reported, -spot.lesion.score, spot.photo.landmarks.digest, spot.lesion.x, spot.lesion.y


def _may_join(spot: Detection, other: Detection) -> bool:
    if other.reported and other.photo.landmarks.digest == spot.photo.landmarks.digest:
        return other.lesion == spot.lesion  # one photograph has already told them apart
    kinds = {spot.lesion.kind, other.lesion.kind}
    return len(kinds) == 1 or kinds <= set(RED_LESIONS)


def lesion_views(photos: Sequence[Photo], mosaic: Mosaic | None = None) -> tuple[tuple[Lesion, tuple[Place, ...]], ...]:
    """One eye's lesions at one visit, each once, with its place in its own photograph and then in others.

    The others are those in which it was also found, and the best few that cover it.
    """
    ranked = best_first(photos)
    spots = [Detection(photo, lesion, True) for photo in ranked for lesion in photo.lesions]
    if len(ranked) == 1 or not spots:
        return tuple((spot.lesion, (spot.place,)) for spot in spots)
    mosaic = mosaic or Mosaic(ranked)
    groups = merge_detections(mosaic, spots)
    covers = views_of(mosaic, [group[0] for group in groups], ranked, clear=False, most=2 * MOST_VIEWS)
    lesions = []
    for group, views in zip(groups, covers, strict=True):
        places: dict[Photo, Place] = {}
        for place in [spot.place for spot in group] + [place_of(view) for view in views]:
            places.setdefault(place.photo, place)
        lesions.append((group[0].lesion, tuple(places.values())))
    return tuple(lesions)
