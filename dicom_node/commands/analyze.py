"""`retinode analyze`: the service's chain and documents, on files."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import msgspec
from pydicom import Dataset
from rich.console import Console
from rich.padding import Padding
from rich.progress import Progress

from analysis import Cameras, Method, Photo, dump_photo, examine, load_photo, method_version
from assessment import (
    DEFAULT_THRESHOLDS,
    Alert,
    Assessment,
    EarlierVisit,
    PhotoOf,
    Problem,
    SetAside,
    Source,
    Thresholds,
    Visit,
    assess,
    is_same_patient,
    photo_finder,
)
from dicom_node.commands.gathering import File, StudyFiles, gather
from dicom_node.errors import UserError
from dicom_node.intake import wrapping
from dicom_node.intake.pixels import Unusable, same_pixels
from reports import Revision, documents, load_standard, narrative, wording

_RESULT_NAME = re.compile(r"(report|pdf|key-objects|(seg|overlay|photograph)-\d+)\.dcm|report\.pdf|findings\.json")
_NAMES = {"SR": "report", "DOC": "pdf", "KO": "key-objects", "SEG": "seg-{}", "OT": "overlay-{}"}
_THREADS = min(os.cpu_count() or 1, 4)  # each takes about 300 MB


def analyze(
    paths: Sequence[Path],
    prior_paths: Sequence[Path],
    out: Path,
    method: Method,
    console: Console,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
) -> bool:
    """Write each study's documents and print its findings. Returns whether every photograph could be read."""
    studies, priors = gather(paths, out), gather(prior_paths, out)
    priors.sort(key=lambda prior: prior.header.taken_at or datetime.min)
    for study in studies:
        for prior in priors:
            _check_prior(prior, study)
    _clear(out, [file.path for study in (*priors, *studies) for file in study.files])
    assessments = []
    with Progress(console=Console(stderr=True), transient=True) as progress:
        progress.add_task("Examining", total=sum(len(study.files) for study in (*priors, *studies)))
        earlier: list[EarlierVisit] = []
        cameras = Cameras()
        for prior in priors:
            visit = _examine(prior, [], method, out / "prior", progress, cameras)
            if not visit.photos:
                raise UserError(
                    f"no prior can be read: {prior.files[0].path}: {wording.PROBLEMS[visit.set_aside[-1].problem]}"
                )
            earlier.insert(0, EarlierVisit(assess(visit, earlier, thresholds), visit.photos.__getitem__))
        for number, study in enumerate(studies, 1):
            folder = out / f"study-{number}" if len(studies) > 1 else out
            shared = sum(other.header.uid == study.header.uid for other in studies) > 1
            visit = _examine(study, ["shared_study_uid"] if shared else [], method, folder, progress, cameras)
            assessment = assess(visit, earlier or "no_prior_given", thresholds, spare_core=True)
            _write(assessment, photo_finder(visit.photos.__getitem__, earlier), folder)
            assessments.append((assessment, study, folder))
    for assessment, study, folder in assessments:
        _print(assessment, study, folder, console)
    return all(assessment.photographs and assessment.all_analysed for assessment, _, _ in assessments)


def _check_prior(prior: StudyFiles, study: StudyFiles) -> None:
    """What the headers do not say is taken on the user's word; the vessels must still match."""
    before, now, name = prior.header, study.header, prior.files[0].path
    if before.patient.id and now.patient.id:
        site_issuer = before.patient.issuer or now.patient.issuer
        if not is_same_patient(before.patient, now.patient, site_issuer):
            raise UserError(f"the prior {name} is another patient's: its ID, issuer or birth date differs")
    if before.uid == now.uid or (before.taken_at and now.taken_at and before.taken_at > now.taken_at):
        raise UserError(f"the prior {name} is not from an earlier study")


def _clear(out: Path, inputs: Sequence[Path]) -> None:
    """Remove an earlier run's results, which could pass for this run's."""
    keep = {path.resolve() for path in inputs}
    for folder in out, out / "prior", *out.glob("study-[0-9]*"):
        for file in folder.glob("*"):
            if _RESULT_NAME.fullmatch(file.name) and file.resolve() not in keep:
                file.unlink()


def _examine(
    study: StudyFiles, alerts: list[Alert], method: Method, folder: Path, progress: Progress, cameras: Cameras
) -> Visit:
    def examine_file(file: File) -> Photo | Problem:
        try:
            rgb = file.pixels()
        except Unusable as unusable:
            return unusable.problem
        if file.is_picture:
            name = f"photograph-{file.source.instance_number}"
            _save(wrapping.secondary_capture(rgb, file.source, study.header), folder, name)
        return load_photo(dump_photo(examine(rgb, method)))  # packed, it takes a third of the memory

    photos: dict[Source, Photo] = {}
    firsts: dict[str, File] = {}
    set_aside = [SetAside(None, "unreadable")] if study.damaged else []
    with ThreadPoolExecutor(_THREADS) as pool:
        outcomes = pool.map(examine_file, study.files)
        load_standard()  # meanwhile
        for file, outcome in zip(study.files, outcomes, strict=True):
            if isinstance(outcome, str):
                set_aside.append(SetAside(file.source, outcome))
            elif (first := firsts.setdefault(file.source.uid, file)) is file:
                photos[file.source] = cameras.cleaned(outcome, file.camera, study.header.patient.id or study.header.uid)
            elif first.source.eye != file.source.eye or not same_pixels(file.pixels(), first.pixels()):
                alerts = list(dict.fromkeys([*alerts, "reused_uid"]))
                set_aside.append(SetAside(file.source, "uid_clash"))
            progress.advance(progress.task_ids[0])
    return Visit(study.header, method_version(method), photos, set_aside, alerts)


def _write(assessment: Assessment, photo_of: PhotoOf, folder: Path) -> None:
    for document in documents(assessment, photo_of, Revision(), spare_core=True):
        _save(document, folder, _NAMES[document.Modality].format(document.InstanceNumber))
        if document.Modality == "DOC":
            (folder / "report.pdf").write_bytes(document.EncapsulatedDocument)
    (folder / "findings.json").write_text(msgspec.json.format(assessment.to_json()), "utf-8")


def _save(document: Dataset, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document.save_as(folder / f"{name}.dcm", enforce_file_format=True)


def _print(assessment: Assessment, study: StudyFiles, folder: Path, console: Console) -> None:
    console.print(f"{wording.headline(assessment)} (revision 1, preliminary)", style="bold")
    for title, paragraphs in narrative.sections(assessment).items():
        console.print(title, style="bold")
        console.print(Padding("\n".join(paragraphs), (0, 0, 0, 2), expand=False))
    for file in study.files:
        if file.source in assessment.sources:
            console.print(f"{narrative.name_of(assessment, file.source)}: {file.path}", style="dim", soft_wrap=True)
    for message in study.damaged:
        console.print(message, style="red", soft_wrap=True)
    console.print(f"{narrative.standing(assessment, Revision())} {wording.DISCLAIMER}", style="dim")
    console.print(f"Results are in {folder}\n", soft_wrap=True)
