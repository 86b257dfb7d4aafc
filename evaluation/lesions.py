"""Measures of lesion finding."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from analysis import RED_LESIONS, Floats, Image, Lesion, LesionKind, Points
from evaluation import froc
from evaluation.dataset import Sample, read_table
from evaluation.drawing import FALSE, MISSED, disagreement, ringed
from evaluation.intervals import bootstrap, proportion
from evaluation.measure import Case, Measure, failed, mean
from evaluation.results import Curve

MASK_COLUMNS: dict[LesionKind, str] = {
    "microaneurysm": "mask_ma",
    "haemorrhage": "mask_he",
    "hard_exudate": "mask_ex",
    "cotton_wool_spot": "mask_se",
}
HIT_RADIUS = 0.005  # of the field's diameter
_PAPER_RATE = 27  # false positives per image at which Mizutani et al. report


def _level_counts(kind: LesionKind, case: Case) -> Floats | None:
    """2×256: how many pixels outside and inside true lesions reach each level of the found mask."""
    square = case.photo.working_masks.get(kind)
    if (truth := case.truth(MASK_COLUMNS[kind])) is None:
        return None
    levels = np.zeros(truth.shape, np.uint8) if square is None else case.photo.frame.uncrop(square)
    inside = np.bincount(levels[truth], minlength=256)
    return np.array([np.bincount(levels.ravel(), minlength=256) - inside, inside])


def average_precision(counts: Sequence[Floats]) -> float:
    false, true = np.sum(counts, axis=0)[:, ::-1]
    if not true.any():
        return np.nan
    return float(true @ (true.cumsum() / np.maximum((true + false).cumsum(), 1)) / true.sum())


def _mask_measure(kind: LesionKind) -> Measure[Case, Floats]:
    def draw(case: Case) -> Image:
        truth = case.truth(MASK_COLUMNS[kind])
        assert truth is not None
        return disagreement(case.photo, case.photo.mask(kind), truth)

    return Measure(
        f"{kind.replace('_', ' ').capitalize()} average precision",
        partial(_level_counts, kind),
        partial(bootstrap, statistic=average_precision),
        lambda counts: float(counts[0, 128:].sum() + counts[1, :128].sum()),
        draw,
    )


@cache
def _marked_points(table: Path) -> dict[str, list[list[float]]]:
    points = defaultdict(list)
    for row in read_table(table, "id", "x", "y"):
        point = Sample(table.parent, row)
        points[point.id].append([point.number(column) or 0 for column in ("x", "y", "radius")])
    return points


def _true_microaneurysms(case: Case) -> tuple[Points, Floats] | None:
    """Centres and radii, from a mask or a table of points."""
    if (mask := case.truth("mask_ma")) is not None:
        centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))[3][1:]
        return centres, np.zeros(len(centres))
    if (table := case.sample.folder / "points_ma.csv").exists():
        points = np.reshape(_marked_points(table).get(case.sample.id, []), (-1, 3))
        return points[:, :2], points[:, 2]
    return None


def _centres(lesions: Sequence[Lesion], *kinds: LesionKind) -> list[tuple[float, float]]:
    return [(lesion.x, lesion.y) for lesion in lesions if lesion.kind in kinds]


def _judge_microaneurysms(case: Case) -> froc.Marks | None:
    if (truth := _true_microaneurysms(case)) is None:
        return None
    found = [candidate for candidate in case.photo.candidates if candidate.kind == "microaneurysm"]
    radius = np.maximum(truth[1], HIT_RADIUS * case.photo.frame.diameter)
    return froc.judge(_centres(found, "microaneurysm"), [each.score for each in found], truth[0], radius)


def _draw_microaneurysms(case: Case) -> Image:
    truth = _true_microaneurysms(case)
    assert truth is not None
    return ringed(case.photo, (_centres(case.photo.lesions, "microaneurysm"), FALSE), (truth[0], MISSED))


def is_healthy(sample: Sample) -> bool:
    """Graded free of retinopathy and of anything else that the set records, or one of a set of healthy repeats."""
    return "shot" in sample.row or (sample.number("dr_grade") == 0 and sample.row.get("disease", "normal") == "normal")


def _shows_retinopathy(case: Case) -> bool:
    return case.photo.gradable and (case.sample.number("dr_grade") or 0) >= 2


LESION_MEASURES: list[Measure[Case, Any]] = [
    *map(_mask_measure, MASK_COLUMNS),
    Measure(
        "Microaneurysm FROC score",
        _judge_microaneurysms,
        partial(bootstrap, statistic=froc.sensitivity_at),
        lambda marks: float((marks.found < 0.5).sum() + (marks.false >= 0.5).sum()),
        _draw_microaneurysms,
        lambda marks: Curve("froc", *froc.curve(marks)),
    ),
    Measure(
        f"Microaneurysms found at {_PAPER_RATE} false per photograph",
        _judge_microaneurysms,
        partial(bootstrap, statistic=partial(froc.sensitivity_at, rates=[_PAPER_RATE])),
        lambda marks: 0,
    ),
    Measure(
        "False red lesions per healthy photograph",
        lambda case: len(_centres(case.photo.lesions, *RED_LESIONS)) if is_healthy(case.sample) else None,
        mean,
        float,
        lambda case: ringed(case.photo, (_centres(case.photo.lesions, *RED_LESIONS), FALSE)),
    ),
    Measure(
        "Gradable, of grade 2 or more, with a red lesion reported",
        lambda case: bool(_centres(case.photo.lesions, *RED_LESIONS)) if _shows_retinopathy(case) else None,
        proportion,
        failed,
    ),
]
