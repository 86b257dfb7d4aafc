"""Any number of one eye's photographs, of one visit or several, placed in one frame."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from analysis.arrays import Floats, Mask, Points
from analysis.findings import Photo
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.landmarks import Landmarks
from analysis.registration.fields import Field, sort_into_fields
from analysis.registration.link import Link, Route, find_link
from analysis.registration.mismatch import Aim
from analysis.registration.refinement import Relief
from analysis.registration.warp import Warp, cell_centres, values_at

MOST_VIEWS = 3
"""A spot is judged in its best few photographs, so that retakes cost time in proportion to their number."""

_MOST_ERROR = 3.0  # working pixels; beyond it one microaneurysm could be taken for its neighbour
_GOOD = 0.1  # quality score; a photograph that is barely gradable may match nothing
_RELIEFS_HELD = 16
_GRID = cell_centres(24)


@dataclass(frozen=True, eq=False)
class View:
    """One spot of retina in one photograph."""

    photo: Photo
    point: Points
    """(x, y) in working pixels."""
    linear: Floats
    """The 2×2 rotation and scale from the photograph in which the spot was first given."""


@dataclass(frozen=True)
class Placement:
    group: str
    """Photographs joined by a chain of matches share a group, and a frame."""
    field: Field
    warp: Warp
    """From the photograph's working pixels to the group's."""
    to_key: tuple[Link, ...] = ()
    """The link to its field's key photograph, unless it is that one."""

    def is_near(self, placed: Points) -> Mask:
        """Whether points of the group's frame may lie in the photograph."""
        offsets = (placed - self.warp.coefficients[0]) @ self._undo
        near: Mask = np.hypot(*offsets.T) < 0.55 * WORKING_SIZE
        return near

    @cached_property
    def _undo(self) -> Floats:
        return np.linalg.inv(self.warp.linear).T


def best_first(photos: Iterable[Photo]) -> list[Photo]:
    """Without copies, in an order that does not depend on the one given."""
    ranked = sorted(photos, key=lambda photo: (-photo.quality.score, photo.landmarks.digest))
    distinct: dict[str, Photo] = {}
    for photo in ranked:
        distinct.setdefault(photo.landmarks.digest, photo)
    return list(distinct.values())


class Links:
    """The registrations tried so far. Mosaics that share one register no pair twice."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Link] = {}
        self._failed: set[tuple[frozenset[str], bool]] = set()
        self._relief_of = lru_cache(_RELIEFS_HELD)(Relief.of)

    def between(self, start: Landmarks, end: Landmarks, guess: Floats | None = None) -> Link | None:
        pair = start.digest, end.digest
        attempt = frozenset(pair), guess is None
        if pair not in self._found and attempt not in self._failed:
            if link := find_link(start, end, guess, self._relief_of):
                self._found |= {pair: link, (end.digest, start.digest): link.reversed()}
            else:
                self._failed.add(attempt)
        return self._found.get(pair)


class Mosaic:
    """The frame only says which photographs overlap. Spots go from one to another by links.

    Only the fields' key photographs are linked in pairs. A retake goes by way of its key, which is
    as good as a link of its own to within a pixel.
    """

    def __init__(self, photos: Iterable[Photo], links: Links | None = None) -> None:
        self._tried = links or Links()
        self._links: dict[tuple[str, str], Link | None] = {}
        self._placements: dict[str, Placement] = {}
        fields = sort_into_fields([photo.landmarks for photo in best_first(photos)], self._link)
        # The pairs that failed get another try once there is a frame to guess their pose from.
        self._links = {pair: link for pair, link in self._links.items() if link}
        for root in sorted(fields, key=lambda field: -len(field.neighbours)):
            if root.key.digest not in self._placements:
                self._place(Placement(root.key.digest, root, Warp.from_affine(np.eye(2, 3))))

    def placement(self, photo: Photo) -> Placement:
        return self._placements[photo.landmarks.digest]

    def has_strangers(self, photos: Iterable[Photo]) -> bool:
        """Whether two good photographs aim at the same region and yet are not joined, so are not of one eye."""
        good = [(self.placement(photo).group, Aim.of(photo)) for photo in photos if photo.quality.score >= _GOOD]
        return any(ours != theirs and aim.should_match(other) for (ours, aim), (theirs, other) in combinations(good, 2))

    def leading(self, photos: Iterable[Photo], most: int = MOST_VIEWS) -> list[Photo]:
        """The first few photographs of each field."""
        counts, leading = Counter[Field](), []
        for photo in photos:
            counts[field := self.placement(photo).field] += 1
            if counts[field] <= most:
                leading.append(photo)
        return leading

    def views(
        self, source: Photo, points: Points, among: Sequence[Photo], *, clear: bool, most: int = MOST_VIEWS
    ) -> list[list[View]]:
        """For each point of `source`, the first photographs of `among` that cover it, or with `clear` show it well."""
        found: list[list[View]] = [[] for _ in points]
        counts, origin = np.zeros(len(points), int), self.placement(source)
        placed = origin.warp(points)

        def look(photo: Photo, route: Route, wanted: Floats) -> Floats:
            """Returns those of the points that only the route's error kept out."""
            landed, error = route.follow(points[wanted])
            shown = values_at(photo.landmarks.detail, landed) > 0
            if clear:
                shown &= values_at(photo.quality.visible, landed)
            is_sure = error <= _MOST_ERROR if clear or len(route.links) > 1 else np.ones_like(shown)
            counts[wanted[shown & is_sure]] += 1
            for index, point in zip(wanted[shown & is_sure], landed[shown & is_sure], strict=True):
                found[index].append(View(photo, point, route.linear))
            unsure: Floats = wanted[shown & ~is_sure]
            return unsure

        doubts = []
        for photo in self.leading(among, max(most, MOST_VIEWS)):
            if (target := self.placement(photo)).group != origin.group:
                continue
            wanted = np.flatnonzero((counts < most) & target.is_near(placed))
            if len(wanted) and (route := self._route(origin, target)):
                unsure = look(photo, route, wanted)
                if len(route.links) > 1:
                    doubts.append((photo, unsure))
        # The key may be blurred or changed just there, so the two are linked directly if nothing else will do.
        for photo, unsure in doubts:
            wanted = unsure[counts[unsure] == 0] if clear else unsure[counts[unsure] < most]
            if len(wanted) and (link := self._overlap_link(source.landmarks, photo.landmarks)):
                look(photo, Route((link,)), wanted)
        return found

    def _route(self, start: Placement, end: Placement) -> Route | None:
        if start is end:
            return Route(())
        onward = tuple(link.reversed() for link in end.to_key)
        if start.field is end.field:
            return Route((*start.to_key, *onward))
        across = self._overlap_link(start.field.key, end.field.key)
        return Route((*start.to_key, across, *onward)) if across else None

    def _overlap_link(self, source: Landmarks, target: Landmarks) -> Link | None:
        guess = None
        if (source.digest, target.digest) not in self._links:
            start, end = self._placements[source.digest], self._placements[target.digest]
            placed = start.warp(_GRID)
            shared = end.is_near(placed) & (values_at(source.detail, _GRID) > 0)
            if shared.sum() >= 6:
                landed = end.warp.invert(placed[shared])
                guess = np.linalg.lstsq(np.column_stack([_GRID[shared], np.ones(shared.sum())]), landed)[0].T
        return self._link(source, target, guess)

    def _link(self, start: Landmarks, end: Landmarks, guess: Floats | None = None) -> Link | None:
        if (start.digest, end.digest) not in self._links:
            link = self._links[start.digest, end.digest] = self._tried.between(start, end, guess)
            self._links[end.digest, start.digest] = link.reversed() if link else None
        return self._links[start.digest, end.digest]

    def _place(self, key: Placement) -> None:
        """A field's key photograph, and then all that is joined to it."""
        field = key.field
        self._placements[field.key.digest] = key
        for retake, link in field.retakes.items():
            self._placements[retake.digest] = Placement(key.group, field, _carried(retake, link, key), (link,))
        for other, link in field.neighbours.items():
            if other.key.digest not in self._placements:
                self._place(Placement(key.group, other, _carried(other.key, link, key)))


def _carried(landmarks: Landmarks, link: Link, key: Placement) -> Warp:
    """The warp to the group's frame, for a photograph that is linked to a placed key."""
    landed = link(_GRID)
    shared = (values_at(landmarks.detail, _GRID) > 0) & (values_at(key.field.key.detail, landed) > 0)
    return Warp.through(_GRID[shared], key.warp(landed[shared]))


def same_eye(first: Photo, second: Photo, links: Links | None = None) -> bool:
    """Whether two photographs' vessels match. False also for fields of one eye that do not overlap."""
    return (links or Links()).between(first.landmarks, second.landmarks) is not None
