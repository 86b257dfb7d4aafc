"""The chain with no service around it: stage by stage, study by study, and from the command line."""

import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import cv2

from analysis import Photo, dump_photo, examine, method_version
from assessment.assessing import assess
from assessment.study import Patient, Source, Study
from assessment.uids import new_uid
from assessment.visit import EarlierVisit, Visit, photo_finder
from benchmarks.speed.peer import PAIRS
from benchmarks.speed.processes import peak_megabytes
from benchmarks.speed.table import Bench, Row
from benchmarks.speed.visits import MILD_PATIENT, SEVERE_PATIENT, fields_of, resized, write_visit
from dicom_node import simulated_eye
from dicom_node.demo import camera
from dicom_node.intake.header import read_header
from dicom_node.intake.pixels import read_dicom_pixels
from dicom_node.work.examining import read_findings
from evaluation.dataset import read_samples
from reports.assembly import documents, load_standard
from reports.revision import Revision

_ROUNDS = 5
_STAGES = {
    "analysis.examination.find_frame": "field",
    "analysis.imaging.field.Frame.crop": "field",
    "analysis.default.ask_quality_network": "quality",
    "analysis.default.find_anatomy": "anatomy",
    "analysis.default.find_vessels": "vessels",
    "analysis.default.find_lesions": "lesions",
    "analysis.default.find_signs": "signs",
    "analysis.default.find_landmarks": "landmarks",
}
_CROWDED = "IDRiD_17"


class _Clock(Counter[str]):
    """CPU milliseconds by stage."""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.process_time_ns()
        yield
        self[stage] += (time.process_time_ns() - start) // 10**6


def registration(bench: Bench) -> Iterator[Row]:
    (ours, our_area), (theirs, their_area) = bench.peer.race()
    yield f"The peer, one pair (n = {PAIRS})", f"{theirs:.2f} CPU s, AUC {their_area:.3f}", ""
    yield "`register`, the same pairs", f"{ours:.2f} CPU s, AUC {our_area:.3f}", f"{theirs / ours:.1f} times as fast"


def stages(bench: Bench) -> Iterator[Row]:
    crowded = next(sample for sample in read_samples(bench.data / "idrid_lesions") if sample.id == _CROWDED).image()
    cases = [("lesion-crowded", crowded, size) for size in (1, 4, 8, 12, 40)]
    for name, rgb, size in *cases, ("lesion-free", simulated_eye.photograph("L", (), 0)[0], 8):
        photograph = camera.ophthalmic_photograph(resized(rgb, size), Study(new_uid(), Patient()), "L")
        photograph.save_as(file := bench.scratch / "photograph.dcm", enforce_file_format=True)
        clock, peak = _in_a_fresh_process(_examine_in_stages, file)
        whole = clock.pop("examine") / _ROUNDS / 1000
        parts = ", ".join(f"{stage} {total / _ROUNDS:.0f}" for stage, total in clock.items())
        yield f"`examine`, {size} MP, {name}", f"{whole:.2f} CPU s, {peak} MB (ms: {parts})", bench.in_pairs(whole)


def studies(bench: Bench) -> Iterator[Row]:
    for grade, patient, counts in ("mild", MILD_PATIENT, (2, 20, 8, 80)), ("severe", SEVERE_PATIENT, (8,)):
        seconds: dict[float, float] = {}
        for count in counts:
            fields = fields_of(bench.data, patient, count)
            visits = [write_visit(bench.scratch, fields, patient, year) for year in (2020, 2021)]
            clock, peak = _in_a_fresh_process(_second_visit_in_stages, visits)
            whole = seconds[count] = clock.total() / 1000
            parts = ", ".join(f"{stage} {total / 1000:.1f}" for stage, total in clock.items())
            ratio = f"{whole / tenth:.1f} times a tenth as many" if (tenth := seconds.get(count / 10)) else ""
            what = f"A study of {count} with a prior, {grade}"
            yield what, f"{whole:.1f} CPU s, {peak} MB (s: {parts})", ratio


def command(bench: Bench) -> Iterator[Row]:
    for count in 1, 8:
        files = write_visit(bench.scratch, fields_of(bench.data, MILD_PATIENT, count), MILD_PATIENT, 2020)
        analyze: list[str | Path] = [sys.executable, "-m", "dicom_node", "analyze", *files]
        start = time.monotonic()
        subprocess.run([*analyze, "--out", bench.scratch / "out"], check=True, capture_output=True)
        seconds = time.monotonic() - start
        yield f"`retinode analyze`, {count} of 4 MP, with start-up", f"{seconds:.1f} s", bench.in_pairs(seconds)


def _in_a_fresh_process(function: Callable[[Any], _Clock], argument: object) -> tuple[_Clock, int]:
    """Also returns the process's peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), cv2.setNumThreads, (1,)) as process:
        return process.submit(function, argument).result(), peak_megabytes(process.submit(os.getpid).result())


def _examine_in_stages(file: Path) -> _Clock:
    clock = _Clock()
    for target, stage in _STAGES.items():
        patch(target, clock.timing(stage)(resolve_name(target))).start()
    for round_ in range(-2, _ROUNDS):
        if round_ == 0:  # the models are loaded and their buffers made
            clock.clear()
        with clock.timing("decoding, before it"):
            rgb = read_dicom_pixels(file)
        with clock.timing("examine"):
            examine(rgb)
    return clock


def _second_visit_in_stages(visits: Sequence[Sequence[Path]]) -> _Clock:
    load_standard()
    earlier: list[EarlierVisit] = []
    return [_report(files, earlier) for files in visits][-1]


def _report(files: Sequence[Path], earlier: list[EarlierVisit]) -> _Clock:
    """The work of the service's jobs on one study, which then joins `earlier`."""
    clock, stored = _Clock(), {}
    for file in files:
        with clock.timing("decoding"):
            header, rgb = read_header(file), read_dicom_pixels(file)
        with clock.timing("examining"):
            stored[header.source] = file.with_suffix(".photo")
            stored[header.source].write_bytes(dump_photo(examine(rgb)))

    def read(source: Source) -> Photo:
        return read_findings(stored[source])

    with clock.timing("comparing"):
        assessment = assess(Visit(header.study, method_version(), {each: read(each) for each in stored}), earlier)
    with clock.timing("documents"):
        for document in documents(assessment, cache(photo_finder(read, earlier)), Revision()):
            document.save_as(BytesIO())
    earlier.insert(0, EarlierVisit(assessment, read))
    return clock
