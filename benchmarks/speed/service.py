"""The running service, through DICOM and the console."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
from pydicom import dcmread, uid
from sqlalchemy import func, select

from assessment.study import Patient, Study
from assessment.uids import new_uid
from benchmarks.speed.processes import peak_megabytes, resident_megabytes
from benchmarks.speed.site import CONSOLE_PORT, NODE, ORTHANC, Site, open_site, send
from benchmarks.speed.table import Bench, Row
from benchmarks.speed.visits import MILD_PATIENT, fields_of, resized, write_visit
from dicom_node.console import accounts, logins
from dicom_node.console.access import SESSION_COOKIE
from dicom_node.demo import camera
from dicom_node.ledger.tables import InstanceRow

_ROUNDS = 5
_PATIENTS = 12
_STUDIES, _BATCH = 500, 50


def round_trips(bench: Bench) -> Iterator[Row]:
    """From the last C-STORE to the last result in Orthanc, less the quiet period."""
    fields = fields_of(bench.data, MILD_PATIENT)
    for manner, pause in ("at once", 0), ("2 s apart", 2):
        quiet, waits, costs = pause + 0.5, [], []
        with open_site(bench.scratch, 2, quiet) as site:
            for year in range(2020, 2021 + _ROUNDS):
                files, used = write_visit(bench.scratch, fields, MILD_PATIENT, year), site.cpu_seconds()
                for batch in [[file] for file in files] if pause else [files]:
                    time.sleep(pause)
                    send(batch)
                sent_at = time.time()
                waits.append(site.await_results() - sent_at - quiet)
                costs.append(site.cpu_seconds() - used)
            wait, (cost, analysis) = median(waits[1:]), np.mean(costs[1:], axis=0)  # the first only makes a prior
            peak = max(map(peak_megabytes, site.started("worker")))
            measured = f"{wait:.1f} s; the node used {cost:.1f} CPU s, and {peak} MB in a worker"
            yield f"8 photographs with a prior, {manner}, to Orthanc", measured, bench.in_pairs(wait)
            yield f"Its CPU time outside `analysis`, {manner}", f"{cost - analysis:.1f} s", f"{1 - analysis / cost:.0%}"
            if pause:
                yield from _console(site)


def receiving(bench: Bench) -> Iterator[Row]:
    rgb = fields_of(bench.data, MILD_PATIENT)[0].image()
    with open_site(bench.scratch, workers=0):
        for megabytes, count in (1, 64), (12, 16):
            rounds = []
            for _ in range(_ROUNDS):
                files = _uncompressed(bench.scratch, resized(rgb, megabytes / 3), count)
                rounds.append([count / send(files, to) for to in (NODE, ORTHANC)])
            ours, theirs = np.median(rounds, axis=0)
            measured = f"{ours:.0f} a second; Orthanc {theirs:.0f}"
            yield f"Durable receiving, {megabytes} MB objects", measured, f"{ours / theirs:.2f} of Orthanc's rate"


def workers(bench: Bench) -> Iterator[Row]:
    """Second visits of two photographs, all waiting at once. The counts take turns, against drift."""
    fields, seconds = fields_of(bench.data, MILD_PATIENT, 2), defaultdict(list)
    priors, visits = (
        [file for patient in range(_PATIENTS) for file in write_visit(bench.scratch, fields, f"P{patient}", year)]
        for year in (2020, 2021)
    )
    for count in 1, 2, 2, 1, 1, 2:
        with open_site(bench.scratch, count) as site:
            send(priors)
            site.await_results()
            start = time.time()
            send(visits)
            seconds[count].append(site.await_results() - start)
    one, two = (3600 * _PATIENTS / np.mean(seconds[count]) for count in (1, 2))
    yield "Studies of 2 with a prior, one worker; two", f"{one:.0f} an hour; {two:.0f}", f"{two / one:.2f} times"


def memory(bench: Bench) -> Iterator[Row]:
    """Patients who each come twice, for one photograph."""
    fields, resident = fields_of(bench.data, MILD_PATIENT), []
    with open_site(bench.scratch, 1) as site:
        for first in range(0, _STUDIES, _BATCH):
            for patient, visit in (divmod(number, 2) for number in range(first, first + _BATCH)):
                send(write_visit(bench.scratch, [fields[patient % len(fields)]], f"P{patient}", 2020 + visit))
            site.await_results()
            (worker,) = site.started("worker")
            resident.append(resident_megabytes(worker))
        measured = f"{resident[0]} MB after {_BATCH}, {resident[-1]} at the end, {peak_megabytes(worker)} at the peak"
    yield f"One worker over {_STUDIES} studies", measured, f"{resident[-1] / resident[0]:.2f} times the first"


def extremes(bench: Bench) -> Iterator[Row]:
    """One worker's memory with the largest photographs, and with the most."""
    for count, megapixels in (2, 40), (100, 4):
        with open_site(bench.scratch, 1) as site:
            for year in 2020, 2021:
                fields = fields_of(bench.data, MILD_PATIENT, count)
                send(write_visit(bench.scratch, fields, MILD_PATIENT, year, megapixels))
                site.await_results()
            (worker,) = site.started("worker")
            yield f"A worker, {count} of {megapixels} MP with a prior", f"{peak_megabytes(worker)} MB at the peak", ""


def _console(site: Site) -> Iterator[Row]:
    """The first opening of the latest study, with nothing cached."""
    with site.node.ledger.writing() as session:
        user = accounts.add(session, "reader", "Reader", ["reader"], "no password")
        instance = session.get_one(InstanceRow, session.scalar(select(func.max(InstanceRow.id))))
    study, eye = f"/studies/{instance.study_id}", "RL".index(instance.source.eye or "R")
    pages = {
        "worklist": "/",
        "study": study,
        "photograph": f"{study}/photographs/{instance.id}/field.jpg",
        "registered prior": f"{study}/revisions/1/eyes/{eye}/prior/{instance.id}.jpg",
    }
    cookies = {SESSION_COOKIE: logins.start(site.node, user, "")}
    with httpx2.Client(base_url=f"http://127.0.0.1:{CONSOLE_PORT}", cookies=cookies, trust_env=False) as client:
        seconds = {name: client.get(url).raise_for_status().elapsed.total_seconds() for name, url in pages.items()}
    yield "Console, first request", ", ".join(f"{name} {1000 * taken:.0f} ms" for name, taken in seconds.items()), ""


def _uncompressed(folder: Path, rgb: np.ndarray, count: int) -> Sequence[Path]:
    """Studies of eight."""
    files = [folder / f"{number}.dcm" for number in range(count)]
    camera.ophthalmic_photograph(rgb, Study(new_uid(), Patient("P")), "L").save_as(files[0], enforce_file_format=True)
    photograph = dcmread(files[0])
    photograph.decompress()
    for number, file in enumerate(files):
        if number % 8 == 0:
            photograph.StudyInstanceUID, photograph.SeriesInstanceUID = new_uid(), new_uid()
        photograph.SOPInstanceUID = uid.generate_uid(None)
        photograph.save_as(file, enforce_file_format=True)
    return files
