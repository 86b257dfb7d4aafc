"""Free-response curves: lesions found against false alarms per image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis import Floats

SCORE_RATES = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)


@dataclass(frozen=True)
class Marks:
    """One image's detections, judged against its labels."""

    found: Floats
    """For each true lesion, the best score that hit it; -inf if none did."""
    false: Floats
    """The scores of detections that hit nothing."""


def judge(points: ArrayLike, scores: ArrayLike, truth: ArrayLike, radius: ArrayLike) -> Marks:
    """Match N×2 detections to M×2 true lesions. Each detection can find one lesion, its nearest."""
    detected, labelled = np.reshape(points, (-1, 2)), np.reshape(truth, (-1, 2))
    confidence = np.asarray(scores, float)
    distance = np.linalg.norm(detected[:, None] - labelled, axis=2)
    distance = np.where(distance <= np.asarray(radius), distance, np.inf)
    found = np.full(len(labelled), -np.inf)
    hit = np.isfinite(distance).any(axis=1)
    for index in sorted(np.flatnonzero(hit), key=lambda index: -confidence[index]):
        open_distance = np.where(np.isinf(found), distance[index], np.inf)
        if np.isfinite(open_distance).any():
            found[open_distance.argmin()] = confidence[index]
    return Marks(found, confidence[~hit])


def curve(marks: Sequence[Marks]) -> tuple[Floats, Floats]:
    """False alarms per image and sensitivity, as the threshold falls through every score."""
    found = np.sort(np.concatenate([image.found for image in marks]))
    false = np.sort(np.concatenate([image.false for image in marks]))
    thresholds = np.unique(np.concatenate([found[np.isfinite(found)], false, [np.inf]]))[::-1]
    rates = (len(false) - np.searchsorted(false, thresholds)) / len(marks)
    return rates, (len(found) - np.searchsorted(found, thresholds)) / max(len(found), 1)


def sensitivity_at(marks: Sequence[Marks], rates: Sequence[float] = SCORE_RATES) -> float:
    """Mean of the best sensitivity within each false alarm rate; by default, the FROC score."""
    if not any(len(image.found) for image in marks):
        return np.nan
    false, sensitivity = curve(marks)
    return float(sensitivity[np.searchsorted(false, rates, side="right") - 1].mean())
