"""Real photographs as the files that a camera would send."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.imaging.field import find_frame
from assessment.study import Eye, Patient, Study
from assessment.uids import new_uid
from dicom_node.demo import camera
from evaluation.dataset import Sample, read_samples

MILD_PATIENT, SEVERE_PATIENT = "3404", "4500"


def fields_of(data: Path, patient: str, count: int = 8) -> list[Sample]:
    """An mfiddr patient's four fields of each eye, the maculae first. More than eight are retakes."""
    samples = [sample for sample in read_samples(data / "mfiddr") if sample.row["patient"] == patient]
    fields = cycle(sorted(samples, key=lambda sample: sample.row["field"] != "macula"))
    return [next(fields) for _ in range(count)]


def resized(rgb: Image, megapixels: float) -> Image:
    zoom = np.sqrt(megapixels * 1e6 / (rgb.shape[0] * rgb.shape[1]))
    return cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def write_visit(
    folder: Path, fields: Sequence[Sample], patient_id: str, year: int, megapixels: float = 4
) -> list[Path]:
    """The eye has moved a little in each photograph, so that no two are the same pixels."""
    study, files = Study(new_uid(), Patient(patient_id), date=f"{year}0101"), []
    rng = np.random.default_rng(year)
    for number, sample in enumerate(fields):
        files.append(folder / f"{study.uid}-{number}.dcm")
        eye: Eye = "L" if sample.row["eye"] == "L" else "R"
        photograph = camera.ophthalmic_photograph(
            _moved(resized(sample.image(), megapixels), rng), study, eye, number + 1
        )
        photograph.save_as(files[-1], enforce_file_format=True)
    return files


def _moved(rgb: Image, rng: np.random.Generator) -> Image:
    """The retina turned and shifted behind the camera's mask, and enlarged enough to fill it."""
    frame = find_frame(rgb)
    pose = cv2.getRotationMatrix2D(frame.centre, rng.uniform(-3, 3), 1.08).astype(float)
    pose[:, 2] += rng.uniform(-0.025, 0.025, 2) * frame.diameter
    moved = cv2.warpAffine(rgb, pose, (frame.width, frame.height), flags=cv2.INTER_CUBIC)
    return cv2.copyTo(moved, frame.uncrop(frame.field_mask().view(np.uint8)))
