"""Real photographs as the files that a camera would send."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.evaluation.dataset import Sample, read_samples
from dicom_node.demo import camera
from reports.product import new_uid
from reports.study import Patient, Study

MILD_PATIENT, SEVERE_PATIENT = "3404", "4500"


def fields_of(data: Path, patient: str, count: int = 8) -> list[Sample]:
    """An mfiddr patient's four fields of each eye, the maculae first. More than eight are retakes."""
    samples = [sample for sample in read_samples(data / "mfiddr") if sample.row["patient"] == patient]
    fields = cycle(sorted(samples, key=lambda sample: sample.row["field"] != "macula"))
    return [next(fields) for _ in range(count)]


def resized(rgb: Image, megapixels: float) -> Image:
    zoom = np.sqrt(megapixels * 1e6 / (rgb.shape[0] * rgb.shape[1]))
    return cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def write_visit(folder: Path, fields: Sequence[Sample], patient_id: str, year: int) -> list[Path]:
    """Each photograph is cropped a little differently, so that no two are the same pixels."""
    study, files = Study(new_uid(), Patient(patient_id), date=f"{year}0101"), []
    for number, sample in enumerate(fields):
        rgb = sample.image()[3 * (year % 10) :, number // 8 :]
        files.append(folder / f"{study.uid}-{number}.dcm")
        photograph = camera.ophthalmic_photograph(rgb, study, "L" if sample.row["eye"] == "L" else "R", number + 1)
        photograph.save_as(files[-1], enforce_file_format=True)
    return files
