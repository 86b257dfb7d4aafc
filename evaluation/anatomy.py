"""Measures of vessels, disc, cup, fovea, eye and field."""

from functools import partial
from math import dist
from typing import Any, get_args

import numpy as np

from analysis import Eye, FieldCentre, Image, Mask, Structure
from evaluation.drawing import FALSE, MISSED, disagreement, ringed
from evaluation.intervals import proportion
from evaluation.measure import Case, Measure, failed, mean

_MASK_COLUMNS: dict[Structure, tuple[str, ...]] = {
    "vessels": ("mask_vessel",),
    "disc": ("mask_disc", "mask_od"),
    "cup": ("mask_cup",),
}
_DISC_TO_FOVEA = 2.5  # disc diameters; gives a scale where only the two centres are marked

Point = tuple[float, float]


def _masks(kind: Structure, case: Case) -> tuple[Mask, Mask] | None:
    """Found and true, inside the field where the set outlines it."""
    if (truth := case.truth(*_MASK_COLUMNS[kind])) is None:
        return None
    field = case.truth("mask_fov")
    found = case.photo.mask(kind)
    return (found, truth) if field is None or not field.any() else (found & field, truth & field)


def _dice(kind: Structure, case: Case) -> float | None:
    if (masks := _masks(kind, case)) is None:
        return None
    total = np.count_nonzero(masks[0]) + np.count_nonzero(masks[1])
    return float(2 * np.count_nonzero(masks[0] & masks[1]) / total) if total else 1.0


def _draw_masks(kind: Structure, case: Case) -> Image:
    masks = _masks(kind, case)
    assert masks is not None
    return disagreement(case.photo, *masks)


def _ratio_error(case: Case) -> float | None:
    """A missing ratio counts as zero, so that refusing to measure earns nothing."""
    truth = case.sample.number("vcdr")
    return None if truth is None else abs((case.photo.vertical_cdr or 0) - truth)


def _marked(case: Case, name: str) -> Point | None:
    x, y = (case.sample.number(f"{name}_{axis}") for axis in "xy")
    return None if x is None or y is None else (x, y)


def _found(case: Case, name: str) -> Point | None:
    disc = case.photo.disc
    return case.photo.fovea if name == "fovea" else None if disc is None else (disc.x, disc.y)


def _is_near(name: str, case: Case) -> bool | None:
    disc, fovea, found = _marked(case, "od"), _marked(case, "fovea"), _found(case, name)
    if disc is None or fovea is None:
        return None
    return (
        found is not None and dist(found, fovea if name == "fovea" else disc) <= dist(disc, fovea) / _DISC_TO_FOVEA / 2
    )


def _draw_centres(name: str, case: Case) -> Image:
    return ringed(case.photo, (_found(case, name) or [], FALSE), (_marked(case, name) or [], MISSED))


def _eye_agrees(case: Case) -> bool | None:
    truth = case.sample.choice("eye", *get_args(Eye))
    return None if truth is None else case.photo.eye == truth


def _field_agrees(case: Case) -> bool | None:
    """Any other name for a field, such as "superior", is "other"."""
    named = case.sample.row.get("field", "").lower()
    return (named if named in get_args(FieldCentre) else "other") == case.photo.field_centre if named else None


ANATOMY_MEASURES: list[Measure[Case, Any]] = [
    *(
        Measure(f"Dice of {kind}", partial(_dice, kind), mean, lambda dice: 1 - dice, partial(_draw_masks, kind))
        for kind in _MASK_COLUMNS
    ),
    Measure("Vertical cup-to-disc ratio error", _ratio_error, mean, float),
    *(
        Measure(
            f"{title} within half a disc diameter",
            partial(_is_near, name),
            proportion,
            failed,
            partial(_draw_centres, name),
        )
        for title, name in (("Disc", "od"), ("Fovea", "fovea"))
    ),
    Measure("Eye correct", _eye_agrees, proportion, failed),
    Measure(
        "Eye correct where sure enough to dispute a header",
        lambda case: _eye_agrees(case) if case.photo.eye_is_clear else None,
        proportion,
        failed,
    ),
    Measure("Field correct", _field_agrees, proportion, failed),
]
