"""`retinode analyze`: the service's chain and documents, on files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import msgspec
from pydicom import Dataset
from pydicom.misc import is_dicom
from pydicom.uid import SecondaryCaptureImageStorage
from rich.console import Console
from rich.padding import Padding
from rich.progress import Progress

from analysis import Photo, examine, method_version
from analysis.arrays import Image
from analysis.findings import Method
from analysis.grading.risks import DEFAULT_THRESHOLDS, Thresholds
from dicom_node.errors import UserError
from dicom_node.intake import limits, pictures
from dicom_node.intake.header import BadObject, read_header
from dicom_node.intake.pixels import Unusable, read_dicom_pixels, read_picture, same_pixels
from dicom_node.priors import is_same_patient
from reports import narrative, wording
from reports.assess import assess
from reports.assessment import Alert, Assessment, SetAside
from reports.documents import documents
from reports.product import derived_uid, new_uid
from reports.revision import Revision
from reports.study import Patient, Source, Study
from reports.visit import EarlierVisit, PhotoOf, Visit, photo_finder

_RESULT_NAME = re.compile(r"(report|pdf|key-objects|(seg|overlay|photograph)-\d+)\.dcm|report\.pdf|findings\.json")
_NAMES = {"SR": "report", "DOC": "pdf", "KO": "key-objects", "SEG": "seg-{}", "OT": "overlay-{}"}
_SUFFIXES = {".dcm", ".dicom", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".jp2"}


@dataclass(frozen=True)
class _File:
    path: Path
    source: Source
    is_picture: bool = False
    is_photograph: bool = True

    def pixels(self) -> Image:
        if not self.is_photograph:
            raise Unusable("not_a_photograph")
        return read_picture(self.path) if self.is_picture else read_dicom_pixels(self.path)


@dataclass
class _Study:
    header: Study
    files: list[_File] = field(default_factory=list)
    damaged: Sequence[str] = ()


def analyze(
    paths: Sequence[Path],
    prior_paths: Sequence[Path],
    out: Path,
    method: Method,
    console: Console,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
) -> bool:
    """Write each study's documents and print its findings. Returns whether every photograph could be read."""
    studies, priors = _gather(paths, out), _gather(prior_paths, out)
    priors.sort(key=lambda prior: prior.header.taken_at or datetime.min)
    for study in studies:
        for prior in priors:
            _check_prior(prior, study)
    _clear(out, [file.path for study in (*priors, *studies) for file in study.files])
    assessments = []
    with Progress(console=Console(stderr=True), transient=True) as progress:
        progress.add_task("Examining", total=sum(len(study.files) for study in (*priors, *studies)))
        earlier: list[EarlierVisit] = []
        for prior in priors:
            visit = _examine(prior, [], method, out / "prior", progress)
            if not visit.photos:
                raise UserError(
                    f"no prior can be read: {prior.files[0].path}: {wording.PROBLEMS[visit.set_aside[-1].problem]}"
                )
            earlier.insert(0, EarlierVisit(assess(visit, earlier, thresholds), visit.photos.__getitem__))
        for number, study in enumerate(studies, 1):
            folder = out / f"study-{number}" if len(studies) > 1 else out
            shared = sum(other.header.uid == study.header.uid for other in studies) > 1
            visit = _examine(study, ["shared_study_uid"] if shared else [], method, folder, progress)
            assessment = assess(visit, earlier or "no_prior_given", thresholds)
            _write(assessment, photo_finder(visit.photos.__getitem__, earlier), folder)
            assessments.append((assessment, study, folder))
    for assessment, study, folder in assessments:
        _print(assessment, study, folder, console)
    return all(assessment.photographs and assessment.all_analysed for assessment, _, _ in assessments)


def _gather(paths: Sequence[Path], out: Path) -> list[_Study]:
    """DICOM files by study and patient, and all plain pictures as one study."""
    studies: list[_Study] = []
    plain, damaged = [], []
    for path in dict.fromkeys(_files(paths, out)):
        if not is_dicom(path):
            plain.append(path)
            continue
        try:
            header = read_header(path)
        except BadObject as error:
            damaged.append(f"{path}: {error}")
            continue
        if header.is_own_result:
            continue
        same_uid = (study for study in studies if study.header.uid == header.study.uid)
        study = next((s for s in same_uid if not s.header.patient.conflicts_with(header.study.patient)), None)
        if study is None:
            studies.append(study := _Study(header.study))
        study.header = study.header.completed_by(header.study)
        study.files.append(_File(path, header.source, is_photograph=header.is_photograph))
    if plain:
        studies.append(_study_of_pictures(plain))
    if paths and not studies:
        raise UserError("; ".join(damaged) or f"no photograph was found in {', '.join(map(str, paths))}")
    for study in studies:
        study.damaged = damaged  # any of the studies may be missing them
        if (count := sum(file.is_photograph for file in study.files)) > limits.PHOTOGRAPHS_PER_STUDY:
            raise UserError(f"{count} photographs are over the limit of {limits.PHOTOGRAPHS_PER_STUDY} for one study")
    return studies


def _files(paths: Sequence[Path], out: Path) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for file in sorted(path.rglob("*")):
            is_ours = out.resolve() != path.resolve() and file.resolve().is_relative_to(out.resolve())
            passed_over = is_ours or file.name.startswith(".") or file.name == "DICOMDIR" or not file.is_file()
            if not passed_over and (file.suffix.lower() in _SUFFIXES or is_dicom(file)):
                yield file


def _study_of_pictures(paths: Sequence[Path]) -> _Study:
    uid, moment = new_uid(), min(filter(None, map(pictures.taken_at, paths)), default=None)
    header = Study(uid, Patient(), moment, f"{moment:%Y%m%d}" if moment else "")
    series = Source("", str(SecondaryCaptureImageStorage), derived_uid(uid), uid)
    sources = (replace(series, uid=derived_uid(uid, n), instance_number=n) for n in range(1, len(paths) + 1))
    return _Study(header, [_File(path, source, is_picture=True) for path, source in zip(paths, sources, strict=True)])


def _check_prior(prior: _Study, study: _Study) -> None:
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


def _examine(study: _Study, alerts: list[Alert], method: Method, folder: Path, progress: Progress) -> Visit:
    photos: dict[Source, Photo] = {}
    firsts: dict[str, _File] = {}
    set_aside = [SetAside(None, "unreadable")] if study.damaged else []
    for file in study.files:
        try:
            rgb, first = file.pixels(), firsts.setdefault(file.source.uid, file)
            if first is file:
                photos[file.source] = examine(rgb, method)
            elif first.source.eye != file.source.eye or not same_pixels(rgb, first.pixels()):
                alerts = list(dict.fromkeys([*alerts, "reused_uid"]))
                raise Unusable("uid_clash")
            if file.is_picture:
                name = f"photograph-{file.source.instance_number}"
                _save(pictures.secondary_capture(rgb, file.source, study.header), folder, name)
        except Unusable as unusable:
            set_aside.append(SetAside(file.source, unusable.problem))
        progress.advance(progress.task_ids[0])
    return Visit(study.header, method_version(method), photos, set_aside, alerts)


def _write(assessment: Assessment, photo_of: PhotoOf, folder: Path) -> None:
    for document in documents(assessment, photo_of, Revision()):
        _save(document, folder, _NAMES[document.Modality].format(document.InstanceNumber))
        if document.Modality == "DOC":
            (folder / "report.pdf").write_bytes(document.EncapsulatedDocument)
    (folder / "findings.json").write_text(msgspec.json.format(assessment.to_json()), "utf-8")


def _save(document: Dataset, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document.save_as(folder / f"{name}.dcm", enforce_file_format=True)


def _print(assessment: Assessment, study: _Study, folder: Path, console: Console) -> None:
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
