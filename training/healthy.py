"""Which photographs of each set are taken to show no diabetic lesion."""

from collections.abc import Callable
from pathlib import Path

from analysis.evaluation.dataset import Sample
from training.photographs import GRADERS_EVERY, Part, read_part

HEALTHY: dict[str, Callable[[dict[str, str]], bool]] = {
    "ridb": lambda row: True,
    "mfiddr": lambda row: row["dr_grade"] == "0",
    "hrf": lambda row: row["diagnosis"] != "dr",
    "chase_db1": lambda row: True,
    "drishti_gs": lambda row: True,
    "idrid_grading": lambda row: row["dr_grade"] == row["dme_risk"] == "0",
    "deepdrid": lambda row: row["dr_grade"] == "0",
    "odir": lambda row: row["keywords"] in ("normal fundus", "normal fundus;lens dust", "drusen"),
}


def healthy_samples(data: Path, name: str, part: Part = "fit") -> list[Sample]:
    return [sample for sample in read_part(data / name, part, GRADERS_EVERY) if HEALTHY[name](sample.row)]
