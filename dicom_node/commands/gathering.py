"""Sorting the files and folders given to `retinode analyze` into studies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydicom.misc import is_dicom
from pydicom.uid import SecondaryCaptureImageStorage

from analysis import Image
from assessment import Patient, Source, Study, derived_uid, new_uid
from dicom_node.errors import UserError
from dicom_node.intake import limits, wrapping
from dicom_node.intake.header import BadObject, read_header
from dicom_node.intake.pixels import Unusable, read_dicom_pixels, read_picture

_SUFFIXES = {".dcm", ".dicom", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".jp2"}


@dataclass(frozen=True)
class File:
    path: Path
    source: Source
    is_picture: bool = False
    is_photograph: bool = True
    camera: str = ""

    def pixels(self) -> Image:
        if not self.is_photograph:
            raise Unusable("not_a_photograph")
        return read_picture(self.path) if self.is_picture else read_dicom_pixels(self.path)


@dataclass
class StudyFiles:
    header: Study
    files: list[File] = field(default_factory=list)
    damaged: Sequence[str] = ()


def gather(paths: Sequence[Path], out: Path) -> list[StudyFiles]:
    """DICOM files by study and patient, and all plain pictures as one study."""
    studies: list[StudyFiles] = []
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
            studies.append(study := StudyFiles(header.study))
        study.header = study.header.completed_by(header.study)
        study.files.append(File(path, header.source, is_photograph=header.is_photograph, camera=header.camera))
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


def _study_of_pictures(paths: Sequence[Path]) -> StudyFiles:
    uid, moment = new_uid(), min(filter(None, map(wrapping.taken_at, paths)), default=None)
    header = Study(uid, Patient(), moment, f"{moment:%Y%m%d}" if moment else "")
    series = Source("", str(SecondaryCaptureImageStorage), derived_uid(uid), uid)
    sources = (replace(series, uid=derived_uid(uid, n), instance_number=n) for n in range(1, len(paths) + 1))
    return StudyFiles(
        header, [File(path, source, is_picture=True) for path, source in zip(paths, sources, strict=True)]
    )
