"""Any number of one eye's photographs, of one visit or several, placed in one frame."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analysis.arrays import Floats, Points
from analysis.findings import Photo
from analysis.imaging.field import WORKING_SIZE
from analysis.registration.landmarks import Landmarks
from analysis.registration.link import Link, find_link
from analysis.registration.refinement import Relief
from analysis.registration.warp import Warp, cell_centres, values_at

MOST_VIEWS = 3
"""A spot is judged in its best few photographs, so that retakes cost time in proportion to their number."""

_MOST_ERROR = 3.0  # working pixels; beyond it one microaneurysm could be taken for its neighbour
_MOST_KEYS = 24  # distinct fields that a photograph is tried against
_SAME_FIELD = 0.1 * WORKING_SIZE  # between centres
_RELIEFS_HELD = 16
_GRID = cell_centres(24)
_CENTRE = cell_centres(1)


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
    warp: Warp
    """From the photograph's working pixels to the group's."""


def best_first(photos: Iterable[Photo]) -> list[Photo]:
    """Without copies, in an order that does not depend on the one given."""
    ranked = sorted(photos, key=lambda photo: (-photo.quality.score, photo.landmarks.digest))
    distinct: dict[str, Photo] = {}
    for photo in ranked:
        distinct.setdefault(photo.landmarks.digest, photo)
    return list(distinct.values())


class Mosaic:
    """The frame only says which photographs overlap. Spots go from one to another by their own direct link."""

    def __init__(self, photos: Iterable[Photo]) -> None:
        self._links: dict[tuple[str, str], Link | None] = {}
        self._relief_of = lru_cache(_RELIEFS_HELD)(Relief.of)
        self._placements: dict[str, Placement] = {}
        ranked = [photo.landmarks for photo in best_first(photos)]
        neighbours = self._span(ranked)
        for root in sorted(ranked, key=lambda landmarks: -len(neighbours[landmarks])):
            if root.digest not in self._placements:
                self._place_from(root, neighbours)

    def placement(self, photo: Photo) -> Placement:
        return self._placements[photo.landmarks.digest]

    def views(
        self, source: Photo, points: Points, among: Sequence[Photo], *, clear: bool, most: int = MOST_VIEWS
    ) -> list[list[View]]:
        """For each point of `source`, the first photographs of `among` that cover it, or with `clear` show it well."""
        found: list[list[View]] = [[] for _ in points]
        counts, tries = np.zeros((2, len(points)), int)
        placement = self.placement(source)
        placed = placement.warp(points)
        for photo in among:
            if self.placement(photo).group != placement.group:
                continue
            wanted = np.flatnonzero((counts < most) & (tries < most + MOST_VIEWS) & self._near(photo, placed))
            tries[wanted] += 1
            if not len(wanted) or (link := self._overlap_link(source, photo)) is None:
                continue
            landed, error = link.follow(points[wanted])
            shown = values_at(photo.landmarks.detail, landed) > 0
            if clear:
                shown &= values_at(photo.quality.visible, landed) & (error <= _MOST_ERROR)
            counts[wanted[shown]] += 1
            linear = link.linear
            for index, point in zip(wanted[shown], landed[shown], strict=True):
                found[index].append(View(photo, point, linear))
        return found

    def _near(self, photo: Photo, placed: Points) -> Floats:
        """Whether points of the group's frame may lie in a photograph."""
        warp = self.placement(photo).warp
        offsets = (placed - warp(_CENTRE)) @ np.linalg.inv(warp.linear).T
        near: Floats = np.linalg.norm(offsets, axis=1) < 0.55 * WORKING_SIZE
        return near

    def _overlap_link(self, source: Photo, target: Photo) -> Link | None:
        guess = None
        if (source.landmarks.digest, target.landmarks.digest) not in self._links:
            placed = self.placement(source).warp(_GRID)
            shared = self._near(target, placed) & (values_at(source.landmarks.detail, _GRID) > 0)
            if shared.sum() >= 6:
                landed = self.placement(target).warp.invert(placed[shared])
                guess = np.linalg.lstsq(np.column_stack([_GRID[shared], np.ones(shared.sum())]), landed)[0].T
        return self._link(source.landmarks, target.landmarks, guess)

    def _link(self, start: Landmarks, end: Landmarks, guess: Floats | None = None) -> Link | None:
        if (start.digest, end.digest) not in self._links:
            link = self._links[start.digest, end.digest] = find_link(start, end, guess, self._relief_of)
            self._links[end.digest, start.digest] = link.reversed() if link else None
        return self._links[start.digest, end.digest]

    def _span(self, ranked: Sequence[Landmarks]) -> dict[Landmarks, list[tuple[Landmarks, Link]]]:
        """A spanning forest. Each photograph is tried against one key photograph of each field met so far."""
        neighbours: dict[Landmarks, list[tuple[Landmarks, Link]]] = defaultdict(list)
        keys: dict[Landmarks, Landmarks] = {}  # each with a stand-in for its group
        for newcomer in ranked:
            joined, is_new_field = set(), True
            for key, group in list(keys.items())[:_MOST_KEYS]:
                if group not in joined and (link := self._link(newcomer, key)):
                    joined.add(group)
                    neighbours[key].append((newcomer, link))
                    neighbours[newcomer].append((key, link.reversed()))
                    is_new_field &= bool(np.linalg.norm(link(_CENTRE) - _CENTRE) > _SAME_FIELD)
            keys = {key: newcomer if group in joined else group for key, group in keys.items()}
            if is_new_field:
                keys[newcomer] = newcomer
        # These pairs get another try once there is a frame to guess their pose from.
        self._links = {pair: link for pair, link in self._links.items() if link}
        return neighbours

    def _place_from(self, root: Landmarks, neighbours: dict[Landmarks, list[tuple[Landmarks, Link]]]) -> None:
        self._placements[root.digest] = Placement(root.digest, Warp.from_affine(np.eye(2, 3)))
        placed = [root]
        for parent in placed:
            for child, link in neighbours[parent]:
                if child.digest not in self._placements:
                    landed = link(_GRID)
                    shared = (values_at(child.detail, _GRID) > 0) & (values_at(parent.detail, landed) > 0)
                    targets = self._placements[parent.digest].warp(landed[shared])
                    self._placements[child.digest] = Placement(root.digest, Warp.through(_GRID[shared], targets))
                    placed.append(child)


def same_eye(first: Photo, second: Photo) -> bool:
    """Whether two photographs' vessels match. False also for fields of one eye that do not overlap."""
    return find_link(first.landmarks, second.landmarks) is not None
