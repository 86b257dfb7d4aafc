"""Rough poses of one photograph on another, from matching keypoints."""

from collections.abc import Iterator

import cv2
import numpy as np

from analysis.arrays import Floats
from analysis.imaging.landmarks import Landmarks

_MOST_MATCHES = 200
_SEED_MATCHES = 70
_MOST_POSES = 3
_LEAST_SUPPORT = 4  # matches
_TOLERANCE = 14.0  # working pixels: the curvature that a similarity leaves out
_POSE_TOLERANCE = 0.5  # radians of turn, and natural logarithm of scale
_LEAST_BASELINE = 30.0  # working pixels
_MOST_ZOOM = 3.0  # a 20 degree field against a 60 degree one


def rough_poses(source: Landmarks, target: Landmarks) -> Iterator[Floats]:
    """2×3 similarities from source to target, best supported first. Each is only a guess."""
    if min(len(source.points), len(target.points)) < _LEAST_SUPPORT:
        return
    mine, theirs = _match(source, target)
    # As complex numbers a similarity is z → turn·z + shift.
    here, there = source.points[mine] @ (1, 1j), target.points[theirs] @ (1, 1j)
    (size, direction), (new_size, new_direction) = source.poses[mine].T, target.poses[theirs].T
    own_turn = new_size / size * np.exp(1j * (new_direction - direction))

    first, second = np.triu_indices(min(len(mine), _SEED_MATCHES), 1)
    apart = np.minimum(abs(here[first] - here[second]), abs(there[first] - there[second])) > _LEAST_BASELINE
    first, second = first[apart], second[apart]
    turn = (there[first] - there[second]) / (here[first] - here[second])
    likely = (
        _alike(turn, own_turn[first]) & _alike(turn, own_turn[second]) & (abs(np.log(abs(turn))) < np.log(_MOST_ZOOM))
    )
    turn, first = turn[likely][::-1][-300:, None], first[likely][::-1][-300:, None]
    support = abs(turn * (here - here[first]) + there[first] - there) < _TOLERANCE
    seeds, matches = support.nonzero()
    support[seeds, matches] = _alike(turn[seeds, 0], own_turn[matches])

    for _ in range(_MOST_POSES):
        votes = support.sum(axis=1)
        if votes.max(initial=0) < _LEAST_SUPPORT:
            return
        best = support[votes.argmax()]
        (factor, shift), *_ = np.linalg.lstsq(np.column_stack([here[best], np.ones(best.sum())]), there[best])
        yield np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
        support = support & ~best


def _alike(turn: Floats, other: Floats) -> Floats:
    ratio = turn / other  # NumPy's complex logarithm is ten times slower than its two parts
    alike: Floats = np.log(abs(ratio)) ** 2 + np.angle(ratio) ** 2 < _POSE_TOLERANCE**2
    return alike


def _match(source: Landmarks, target: Landmarks) -> tuple[Floats, Floats]:
    """Indices of mutual nearest neighbours, the least ambiguous first."""
    mine, theirs = (cv2.multiply(side.descriptors, 1 / 512, dtype=cv2.CV_32F) for side in (source, target))
    likeness = mine @ theirs.T
    rows, nearest = np.arange(len(mine)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = -1
    ambiguity = (1 - best) / (1 - likeness.max(axis=1))
    kept = rows[mutual][np.argsort(ambiguity[mutual], kind="stable")[:_MOST_MATCHES]]
    return kept, nearest[kept]
