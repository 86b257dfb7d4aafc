"""Reading a DICOM header. A bad optional attribute counts as absent; a bad identifier refuses the object."""

import hashlib
import re
import zlib
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Literal

from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_file_meta_info
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, TM

from assessment import Eye, Patient, Source, Study
from dicom_node.intake import limits
from reports import product

PHOTOGRAPH_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
}
LOSSY_SYNTAXES = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K}
_EYES: dict[str, Eye] = {"L": "L", "LEFT": "L", "OS": "L", "R": "R", "RIGHT": "R", "OD": "R"}
_FIELD_CENTRES: dict[str, Literal["macula", "disc"]] = {
    "111900": "macula",
    "410434001": "macula",  # Diabetic Retinopathy Study field 2
    "111901": "disc",
    "408734008": "disc",  # field 1
}
_EARLIEST_PLAUSIBLE_YEAR = 1901  # exports write 1900-01-01 for "unknown"
_DEVICE = "Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "StationName", "InstitutionName"
_META_START = 144  # the preamble, "DICM" and the group length element


class BadObject(Exception):
    """An object that cannot be filed. The message fits a DICOM error comment and quotes no value."""


@dataclass(frozen=True)
class Header:
    study: Study
    source: Source
    modality: str
    is_own_result: bool
    camera: str
    """A digest of what the header says of the device."""

    @property
    def is_photograph(self) -> bool:
        return self.source.sop_class_uid in PHOTOGRAPH_CLASSES


def read_header(path: Path) -> Header:
    try:
        _check_size(path)
        return _parse(dcmread(path, stop_before_pixels=True))
    except BadObject:
        raise
    except Exception as error:  # pydicom has no one error for damaged files
        raise BadObject(f"The header cannot be read ({type(error).__name__})") from None


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    meta = read_file_meta_info(path)
    if size <= limits.OBJECT_BYTES and meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        size, inflater = 0, zlib.decompressobj(-zlib.MAX_WBITS)
        with path.open("rb") as file:  # measured in pieces, because pydicom inflates it all at once
            file.seek(_META_START + meta.FileMetaInformationGroupLength)
            while size <= limits.OBJECT_BYTES and (piece := file.read(16_384)):
                size += len(inflater.decompress(piece))
    if size > limits.OBJECT_BYTES:
        raise BadObject(f"The object is over the limit of {limits.OBJECT_BYTES // 2**20} MB")


def read_study(header: Dataset) -> Study:
    """From an object, or from an answer to a query."""
    patient = Patient(
        id=text_of(header, "PatientID"),
        issuer=text_of(header, "IssuerOfPatientID"),
        name=text_of(header, "PatientName"),
        birth_date=_dicom_date(_date(header, "PatientBirthDate")),
        sex=sex if (sex := text_of(header, "PatientSex").upper()) in ("M", "F", "O") else "",
    )
    study_time = _time(header, "StudyTime")
    return Study(
        uid=_uid(header, "StudyInstanceUID"),
        patient=patient,
        taken_at=_taken_at(header),
        date=_dicom_date(_date(header, "StudyDate")),
        time="" if study_time is None else str(study_time),
        accession_number=text_of(header, "AccessionNumber"),
        id=text_of(header, "StudyID"),
        referring_physician=text_of(header, "ReferringPhysicianName"),
        description=text_of(header, "StudyDescription")[:64],
    )


def _parse(header: Dataset) -> Header:
    study = read_study(header)
    source = Source(
        uid=_uid(header, "SOPInstanceUID"),
        sop_class_uid=_uid(header, "SOPClassUID"),
        series_uid=_uid(header, "SeriesInstanceUID"),
        study_uid=study.uid,
        eye=_EYES.get((text_of(header, "ImageLaterality") or text_of(header, "Laterality")).upper()),
        field_centre=_FIELD_CENTRES.get(text_of(header, "RelativeImagePositionCodeSequence", "CodeValue")),
        series_number=_number(header, "SeriesNumber"),
        instance_number=_number(header, "InstanceNumber"),
        lossy=text_of(header, "LossyImageCompression") == "01" or header.file_meta.TransferSyntaxUID in LOSSY_SYNTAXES,
    )
    camera = hashlib.sha256(repr([text_of(header, keyword) for keyword in _DEVICE]).encode()).hexdigest()[:16]
    return Header(study, source, text_of(header, "Modality"), text_of(header, "Manufacturer") == product.NAME, camera)


def text_of(header: Dataset, keyword: str, item_keyword: str | None = None) -> str:
    try:
        value = header.get(keyword)
        if value and item_keyword:
            value = value[0].get(item_keyword)
    except Exception:  # pydicom decodes a value on first use, and raises what its parser happens to
        if keyword in ("PatientID", "IssuerOfPatientID"):
            raise
        return ""
    text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else "" if value is None else str(value)
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).strip(" ")


def _uid(header: Dataset, keyword: str) -> str:
    value = text_of(header, keyword)
    if not re.fullmatch(r"[!-\[\]-~]{1,64}", value):
        raise BadObject(f"{keyword} is missing or is not a UID")
    return value


def _number(header: Dataset, keyword: str) -> int | None:
    value = text_of(header, keyword)
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None


def _date(header: Dataset, keyword: str) -> date | None:
    digits = re.sub(r"[-./]", "", text_of(header, keyword))[:8]
    try:
        day = DA(digits)
    except ValueError:
        return None
    return day if day and len(digits) == 8 else None


def _time(header: Dataset, keyword: str) -> time | None:
    try:
        return TM(text_of(header, keyword).replace(":", ""))
    except ValueError:
        return None


def _dicom_date(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""


def _taken_at(header: Dataset) -> datetime | None:
    stages = [(f"{stage}Date", f"{stage}Time") for stage in ("Study", "Acquisition", "Series", "Content")]
    for date_keyword, time_keyword in *stages, ("AcquisitionDateTime", "AcquisitionTime"):
        day = _date(header, date_keyword)
        if day and day.year >= _EARLIEST_PLAUSIBLE_YEAR:
            return datetime.combine(day, _time(header, time_keyword) or time())
    return None
