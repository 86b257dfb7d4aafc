"""The data sets, and what each model learns from each. A new set is one entry in `SETS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

type Use = Literal[
    "quality", "layout", "disc", "vessels", "outlines", "negatives", "self_taught", "retinas", "discs", "graders",
    "grafts", "repeats", "steadiness", "dots", "located", "close_ups", "staging",
]  # fmt: skip
type Row = dict[str, str]

_HARMLESS = {
    "normal fundus", "lens dust", "drusen", "dry age-related macular degeneration", "glaucoma", "cataract",
    "myelinated nerve fibers", "epiretinal membrane", "macular epiretinal membrane",
}  # fmt: skip


def _graded_zero(row: Row) -> bool:
    return row.get("dr_grade") == "0" and row.get("dme_risk", "0") == "0"


def _always(row: Row) -> bool:
    return True


def _harmless(row: Row) -> bool:
    return set(row["keywords"].split(";")) <= _HARMLESS


@dataclass(frozen=True)
class TrainingSet:
    camera: str
    """Sets of one clinic share it, and are left out together."""
    shares: dict[Use, float]
    """Its weight in each use's batches. For `graders`, the trust in its grades.
    For the uses from `repeats` on, the most to take from it."""
    is_lesion_free: Callable[[Row], bool] = _graded_zero
    extends: str | None = None
    """A set with the same patients, whose validation part this one follows."""
    is_close_ups: bool = False
    """Its pictures show the disc alone."""


SETS = {
    "idrid_lesions": TrainingSet(
        "idrid", {"disc": 2, "outlines": 3.6, "grafts": 1, "steadiness": 3, "dots": 99, "close_ups": 20}
    ),
    "idrid_grading": TrainingSet(
        "idrid",
        {
            "quality": 1.5,
            "layout": 5,
            "negatives": 2,
            "self_taught": 0.3,
            "retinas": 1.8,
            "graders": 1,
            "located": 40,
            "staging": 45,
        },
    ),
    "eophtha_ma": TrainingSet(
        "eophtha",
        {
            "quality": 1,
            "layout": 0.7,
            "outlines": 1.4,
            "grafts": 1,
            "repeats": 99,
            "steadiness": 3,
            "dots": 99,
            "located": 15,
        },
    ),
    "hei_med": TrainingSet("hei_med", {"quality": 0.5, "outlines": 0.5}),
    "diaretdb1": TrainingSet("diaretdb1", {"quality": 0.3, "outlines": 0.6}),
    "rahim": TrainingSet("rahim", {"negatives": 2.5, "self_taught": 0.5, "retinas": 1, "graders": 1}),
    "deepdrid": TrainingSet(
        "deepdrid",
        {
            "quality": 9,
            "layout": 6,
            "negatives": 2,
            "self_taught": 0.4,
            "retinas": 3.5,
            "graders": 1,
            "repeats": 70,
            "steadiness": 24,
            "located": 30,
            "staging": 45,
        },
    ),
    "odir": TrainingSet(
        "odir",
        {
            "quality": 2,
            "layout": 2.5,
            "negatives": 2,
            "self_taught": 0.4,
            "retinas": 5.5,
            "discs": 5,
            "graders": 0.3,
            "located": 70,
            "staging": 200,
        },
        _harmless,
    ),
    "odir_rest": TrainingSet(
        "odir", {"quality": 1, "negatives": 1, "retinas": 5.5, "graders": 0.3}, _harmless, extends="odir"
    ),
    "eyepacs": TrainingSet("eyepacs", {"quality": 5, "retinas": 2, "graders": 0.3}),
    "laser_marks": TrainingSet("laser_marks", {"retinas": 0.4, "graders": 1}),
    "refuge": TrainingSet("refuge", {"disc": 5, "discs": 3, "close_ups": 60}, is_close_ups=True),
    "drishti_gs": TrainingSet(
        "drishti",
        {
            "quality": 0.5,
            "layout": 0.6,
            "disc": 5,
            "negatives": 0.6,
            "retinas": 0.15,
            "discs": 2,
            "graders": 1,
            "located": 20,
            "close_ups": 50,
            "staging": 15,
        },
        _always,
    ),
    "grape": TrainingSet("grape", {"quality": 0.5, "negatives": 1.2}, _always),
    "ridb": TrainingSet(
        "ridb",
        {
            "quality": 0.4,
            "layout": 0.2,
            "negatives": 0.7,
            "retinas": 0.15,
            "discs": 0.3,
            "graders": 1,
            "repeats": 99,
            "steadiness": 99,
            "dots": 12,
            "staging": 4,
        },
        _always,
    ),
    "mfiddr": TrainingSet(
        "mfiddr", {"quality": 0.4, "negatives": 0.4, "retinas": 0.1, "graders": 1, "repeats": 99, "located": 4}
    ),
    "hrf": TrainingSet(
        "hrf",
        {"quality": 0.3, "layout": 0.2, "vessels": 4, "negatives": 0.5, "retinas": 0.1, "discs": 0.5, "graders": 1},
        lambda row: row["diagnosis"] != "dr",
    ),
    "chase_db1": TrainingSet(
        "chase",
        {
            "quality": 0.4,
            "layout": 0.4,
            "vessels": 3,
            "negatives": 0.5,
            "retinas": 0.1,
            "discs": 0.3,
            "graders": 1,
            "dots": 12,
        },
        _always,
    ),
    "drive": TrainingSet("drive", {"quality": 0.3, "layout": 0.2, "vessels": 3}),
    "stare": TrainingSet("stare", {"quality": 0.3, "vessels": 1}),
    "fives": TrainingSet("fives", {"quality": 0.3, "vessels": 1.5}),
    "fire": TrainingSet("fire", {"steadiness": 99}),
}
