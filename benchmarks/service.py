"""Time the service on one real eight-field study: `python -m benchmarks.service MFIDDR_FOLDER`."""

import csv
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from statistics import median

import cv2
from pydicom import Dataset

from analysis import examine, method_version
from dicom_node.demo import camera
from dicom_node.demo.installation import installation
from dicom_node.intake.header import read_header
from dicom_node.intake.pixels import read_dicom_pixels, read_picture
from reports.assess import assess
from reports.documents import documents
from reports.product import new_uid
from reports.revision import Revision
from reports.study import Patient, Study
from reports.visit import EarlierVisit, Visit, photo_finder

FIELDS, ROUNDS, QUIET_SECONDS = 8, 3, 1


def visit_of(folder: Path, year: int) -> tuple[Study, list[Dataset]]:
    """The first patient's fields, moved a little each year so that no two visits are the same pixels."""
    study, shift = Study(new_uid(), Patient("BENCHMARK"), date=f"{year}0101"), 7 * (year - 2020)
    with (folder / "index.csv").open() as index:
        rows = list(csv.DictReader(index))[:FIELDS]
    pixels = [read_picture(folder / row["image"])[shift:, shift:] for row in rows]
    return study, [
        camera.ophthalmic_photograph(rgb, study, "L" if row["eye"] == "L" else "R")
        for rgb, row in zip(pixels, rows, strict=True)
    ]


@contextmanager
def timed(stage: str, seconds: dict[str, float]) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds[stage] = time.process_time() - start


def stage_times(folder: Path, scratch: Path, year: int, earlier: list[EarlierVisit]) -> dict[str, float]:
    """CPU seconds for each stage of one study, which then joins `earlier`."""
    seconds: dict[str, float] = {}
    files = [scratch / f"{number}.dcm" for number in range(FIELDS)]
    for photograph, file in zip(visit_of(folder, year)[1], files, strict=True):
        photograph.save_as(file, enforce_file_format=True)
    with timed("Read headers and pixels", seconds):
        headers, pixels = list(map(read_header, files)), list(map(read_dicom_pixels, files))
    with timed("Examine", seconds):
        photos = {header.source: examine(rgb) for header, rgb in zip(headers, pixels, strict=True)}
    with timed("Merge fields and compare", seconds):
        assessment = assess(Visit(headers[0].study, method_version(), photos), earlier)
    with timed("Write the documents", seconds):
        for document in documents(assessment, photo_finder(photos.__getitem__, earlier), Revision()):
            document.save_as(BytesIO())
    earlier.insert(0, EarlierVisit(assessment, photos.__getitem__))
    return seconds


def round_trips(folder: Path, scratch: Path) -> Iterator[dict[str, float]]:
    with installation(scratch, QUIET_SECONDS) as local:
        for year in range(2020, 2021 + ROUNDS):
            study, photographs = visit_of(folder, year)
            start = time.monotonic()
            camera.send(photographs, local.port)
            sent = time.monotonic()
            local.await_delivery(study)
            yield {"Send and store durably": sent - start, "Last C-STORE to last result": time.monotonic() - sent}


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    earlier: list[EarlierVisit] = []
    with tempfile.TemporaryDirectory() as scratch:
        stages = [stage_times(folder, Path(scratch), year, earlier) for year in range(2020, 2021 + ROUNDS)]
        trips = list(round_trips(folder, Path(scratch)))
    print(f"{FIELDS} photographs with a prior; median of {ROUNDS}; load average {os.getloadavg()[0]:.1f}")
    for unit, (_, *rounds) in ("CPU s", stages), ("s", trips):  # the first round only makes a prior
        for name in rounds[0]:
            print(f"{name:30} {median(seconds[name] for seconds in rounds):6.2f} {unit}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
