"""What each set's labels say of the things that the signs network and the graders judge."""

import re

from evaluation.dataset import Sample
from evaluation.grading import has_other_disease
from training.sets import SETS

GRADE_RISKS = "any_dr", "referable_dr", "severe_dr", "proliferative_dr"
_UNREADABLE_BY_CLARITY = {1: 1, 4: 0.85, 6: 0.2, 8: 0, 10: 0}
_UNREADABLE_BY_EYEQ = {"good": 0, "usable": 0.15, "reject": 1}


def diagnoses(sample: Sample) -> dict[str, float]:
    """1 or 0 for each that is known."""
    row, grade = sample.row, _grade(sample)
    known = {} if grade is None else {name: float(grade > step) for step, name in enumerate(GRADE_RISKS)}
    if row.get("has_dr") == "1":
        known["any_dr"] = 1
    if "keywords" in row:
        known |= {"amd": float(row["has_amd"]), "other_abnormality": float(has_other_disease(sample))}
        if row["disease"] in ("amd", "multiple") and not known["other_abnormality"]:
            del known["other_abnormality"]  # drusen are "other" in an eye that has no AMD
        if "suspected glaucoma" not in row["keywords"]:
            known["glaucoma"] = float(row["has_glaucoma"])
    elif grade is not None and grade < 3:  # nobody looked, but these are rare, and worse eyes hide them
        known |= {"amd": 0, "other_abnormality": 0}
    if "glaucoma" in row:
        known["glaucoma"] = float(row["glaucoma"])
    elif "diagnosis" in row:
        known["glaucoma"] = float(row["diagnosis"] == "glaucoma")
    elif sample.folder.name in ("ridb", "chase_db1"):  # young volunteers and children
        known["glaucoma"] = 0
    if row.get("laser") == "1" or "laser" in row.get("keywords", ""):
        known["laser_scars"] = 1
    elif grade is not None and grade < 3:
        known["laser_scars"] = 0
    if row.get("maculopathy") or row.get("dme_risk"):
        known["macular_exudate"] = float(row.get("maculopathy") == "1" or row.get("dme_risk") == "2")
    elif grade is not None and grade < 2:
        known["macular_exudate"] = 0
    if (unreadable := unreadability(row)) is not None:
        known["unreadable"] = unreadable
    return known


def _grade(sample: Sample) -> float | None:
    row = sample.row
    if (grade := sample.number("dr_grade")) is not None:
        return grade
    if "keywords" in row:
        return (
            0
            if row["has_dr"] == "0" and not re.search("occlusion|hypertensive|laser|hemorrhage", row["keywords"])
            else None
        )
    return 0 if SETS[sample.folder.name].is_lesion_free(row) else None


def unreadability(row: dict[str, str]) -> float | None:
    """0 to 1. A set with no labels of quality was read by its makers, but for a few murky photographs."""
    if "eyeq" in row:
        return _UNREADABLE_BY_EYEQ.get(row["eyeq"])
    if "clarity" in row:
        clarity = int(row["clarity"])
        if row["quality"] == "1" and clarity > 4:
            return 0
        return max(_UNREADABLE_BY_CLARITY[clarity], 0.7 if row["artifact"] == "10" else 0)
    return None if re.search("cataract|opacity|low image quality", row.get("keywords", "")) else 0.02
