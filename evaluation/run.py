"""Evaluate every labelled set in a folder, by whatever measures its labels allow."""

from collections.abc import Iterable, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any

import cv2

from analysis import Image, Method, find_frame
from evaluation.anatomy import ANATOMY_MEASURES
from evaluation.change import measure_cases, measure_repeats
from evaluation.dataset import Sample, read_samples, spread
from evaluation.examining import by_patient, examined, patient_of
from evaluation.grading import GRADING_MEASURES, is_passed_on
from evaluation.intervals import proportion
from evaluation.lesions import LESION_MEASURES
from evaluation.measure import Shown, Tally
from evaluation.patients import EYE_MEASURES, PATIENT_MEASURES, Decision
from evaluation.publication import publish
from evaluation.quality import QUALITY_MEASURES
from evaluation.registration import eyes_of, measure_mosaics, measure_pairs, measure_strangers
from evaluation.results import Result, Track, untracked

_SMALL = 512


def evaluate(
    data_dir: Path, out: Path, methods: Sequence[Method], limit: int | None = None, track: Track = untracked
) -> str:
    """Write tables, plots and a gallery under `out`, and return the table as Markdown.

    `data_dir` is one set or a folder of sets. `limit` caps the photographs, pairs or cases taken from each.
    """
    folders = [data_dir] if _is_set(data_dir) else sorted(filter(_is_set, data_dir.glob("*")))
    if not folders:
        raise ValueError(f"{data_dir} holds no index.csv or cases.csv, and neither does any folder in it")
    out.mkdir(parents=True, exist_ok=True)  # fail now, not after an hour's work
    results = {
        (folder.resolve().name, method): evaluate_set(folder, method, limit, track)
        for folder in folders
        for method in methods
    }
    if not any(results.values()):
        raise ValueError(f"{data_dir} lists no photograph in the test split")
    return publish(results, methods, out)


def evaluate_set(folder: Path, method: Method, limit: int | None = None, track: Track = untracked) -> list[Result]:
    if (folder / "cases.csv").is_file():
        return measure_cases(folder, method, limit, track)
    if (folder / "pairs.csv").is_file():
        return measure_pairs(folder, limit, track)
    samples = read_samples(folder, "test")
    results = measure_samples(some_patients(samples, limit), method, track)
    columns = samples[0].row.keys() if samples else set()
    whole_eyes = [sample for eye in eyes_of(samples) for sample in eye][:limit]
    if "shot" in columns:
        results += measure_repeats(whole_eyes, method, track)
    if "field" in columns:
        results += measure_mosaics(whole_eyes, method, track)
    if "patient" in columns and columns & {"shot", "field"}:
        results += measure_strangers(whole_eyes, track)
    return results


def some_patients(samples: Sequence[Sample], limit: int | None) -> list[Sample]:
    """At most `limit` photographs, of evenly spaced patients, who are taken whole as far as they fit."""
    patients = by_patient(samples)
    most = limit and max(1, limit * len(patients) // max(len(samples), 1))
    return [sample for patient in spread(patients, most) for sample in patient][:limit]


def measure_samples(samples: Sequence[Sample], method: Method, track: Track = untracked) -> list[Result]:
    """Of patients and eyes where the set has grades, and of single photographs."""
    of_patients, of_eyes = (list(map(Tally, measures)) for measures in (PATIENT_MEASURES, EYE_MEASURES))
    of_photographs = list(map(Tally, (*GRADING_MEASURES, *LESION_MEASURES, *ANATOMY_MEASURES, *QUALITY_MEASURES)))
    large = []
    for _, patient in groupby(examined(samples, method, track), lambda case: patient_of(case.sample)):
        cases = list(patient)
        _add(of_photographs, cases)
        if "dr_grade" in cases[0].sample.row:
            _add(of_patients, [decision := Decision.of(cases)])
            _add(of_eyes, decision.eyes())
            large += [(each.sample, is_passed_on(each)) for each in cases if each.photo.frame.diameter > 2 * _SMALL]
    results = [tally.result() for tally in (*of_patients, *of_eyes)] + [tally.result() for tally in of_photographs]
    return [result for result in results if result] + _measure_shrunk(large, method, track)


def _add[Subject: Shown](tallies: Sequence[Tally[Subject, Any]], subjects: Iterable[Subject]) -> None:
    for subject, tally in product(subjects, tallies):
        tally.add(subject)


def _measure_shrunk(decided: Sequence[tuple[Sample, bool]], method: Method, track: Track) -> list[Result]:
    cases = examined([sample for sample, _ in decided], method, track, _shrunk)
    alike = [is_passed_on(case) == before for case, (_, before) in zip(cases, decided, strict=True)]
    return [Result(f"The same referral with the field {_SMALL} pixels across", proportion(alike))] if alike else []


def _shrunk(sample: Sample) -> Image:
    scale = _SMALL / find_frame(image := sample.image()).diameter
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _is_set(folder: Path) -> bool:
    return (folder / "index.csv").is_file() or (folder / "cases.csv").is_file()
