"""What each set's labels say of the diseases that the graders judge."""

import re

from analysis.evaluation.dataset import Sample
from analysis.evaluation.grading import has_other_disease
from training.healthy import HEALTHY

GRADE_RISKS = "any_dr", "referable_dr", "severe_dr", "proliferative_dr"


def diagnoses(sample: Sample) -> dict[str, float]:
    """1 or 0 for each of `Risks` that is known."""
    row, grade = sample.row, sample.number("dr_grade")
    if "keywords" not in row and grade is None:
        grade = 0 if HEALTHY[sample.folder.name](row) else None
    elif grade is None and row["has_dr"] == "0" and not re.search("occlusion|hypertensive", row["keywords"]):
        grade = 0
    known = {} if grade is None else {name: float(grade > step) for step, name in enumerate(GRADE_RISKS)}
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
    return known
