"""Two photographs shown to be of one retina, and the map between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain

import numpy as np

from analysis.arrays import Floats, Points
from analysis.imaging.landmarks import Landmarks
from analysis.registration.keypoints import rough_poses
from analysis.registration.refinement import Fit, Relief, refine

LEAST_AGREEING_SHARE = 0.3
LEAST_AGREEING_CELLS = 25
"""The identity guard: how much of the two vessel trees must coincide. A cell is 1/40 of the field across."""


@dataclass(frozen=True)
class Link:
    """Maps working pixels from one photograph to the other."""

    fit: Fit
    backward: bool = False
    """Whether this runs from the fit's target to its source."""

    def __call__(self, points: Points) -> Points:
        return self.fit.warp.invert(points) if self.backward else self.fit.warp(points)

    def reversed(self) -> Link:
        return Link(self.fit, not self.backward)

    @property
    def linear(self) -> Floats:
        """The 2×2 rotation and scale."""
        return np.linalg.inv(self.fit.warp.linear) if self.backward else self.fit.warp.linear

    def follow(self, points: Points) -> tuple[Points, Floats]:
        """Where the points land, and the error to expect there in working pixels."""
        landed = self(points)
        if self.backward:
            return landed, self.fit.error_at(landed) * np.sqrt(np.linalg.det(self.linear))
        return landed, self.fit.error_at(points)


@dataclass(frozen=True)
class Route:
    """Links followed in turn."""

    links: tuple[Link, ...]

    @cached_property
    def linear(self) -> Floats:
        return reduce(lambda so_far, link: link.linear @ so_far, self.links, np.eye(2))

    def follow(self, points: Points) -> tuple[Points, Floats]:
        """As `Link.follow`. The links' errors are independent."""
        error = np.zeros(len(points))
        for link in self.links:
            points, added = link.follow(points)
            error = np.hypot(error * np.sqrt(np.linalg.det(link.linear)), added)
        return points, error


def find_link(
    start: Landmarks, end: Landmarks, guess: Floats | None = None, relief_of: Callable[[Landmarks], Relief] = Relief.of
) -> Link | None:
    """None unless the vessel trees match. `guess` is a 2×3 pose to try before those that keypoints give."""
    if start.digest > end.digest:  # one fit serves both directions, so swapping the two changes nothing
        undone = None if guess is None else np.linalg.inv(np.vstack([guess, (0, 0, 1)]))[:2]
        link = find_link(end, start, undone, relief_of)
        return link.reversed() if link else None
    poses = [np.eye(2, 3)] if start.digest == end.digest else rough_poses(start, end)
    for pose in chain([] if guess is None else [guess], poses):
        fit = refine(relief_of(start), relief_of(end), pose)
        if fit and fit.agreeing_share >= LEAST_AGREEING_SHARE and fit.agreeing_cells >= LEAST_AGREEING_CELLS:
            return Link(fit)
    return None
