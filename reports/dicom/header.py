"""What every result object says of its patient, study and maker."""

from typing import Any

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR

from reports import product, wording
from reports.assessment import Assessment
from reports.dicom.codes import PRIVATE_SCHEME
from reports.revision import Revision
from reports.study import Source, Study

_FIRST_SERIES_NUMBER = 9000  # after the camera's own
_SERIES_ORDER = "DOC", "OT", "KO", "SR", "SEG"  # what every viewer can show comes first


def series(assessment: Assessment, revision: Revision, modality: str) -> dict[str, Any]:
    """highdicom's arguments for one of a revision's series."""
    return {
        "series_instance_uid": product.derived_uid(revision.uid, modality),
        "series_number": _FIRST_SERIES_NUMBER + 10 * revision.number + _SERIES_ORDER.index(modality),
        "series_description": describe_series(assessment, revision),
        **equipment(),
    }


def describe_series(assessment: Assessment, revision: Revision) -> str:
    return f"{product.NAME} rev {revision.number} {revision.status(assessment)}: {wording.headline(assessment)}"[:64]


def equipment() -> dict[str, Any]:
    return {
        "manufacturer": product.NAME,
        "manufacturer_model_name": product.NAME,
        "software_versions": product.VERSION,
        "device_serial_number": "1",
        "coding_schemes": [
            CodingSchemeIdentificationItem(PRIVATE_SCHEME, name="Retinode terms", responsible_organization="Retinode")
        ],
    }


def reference_to(source: Source) -> Dataset:
    """A stand-in for the source's header that highdicom accepts, whatever the camera wrote.

    It names no patient: highdicom rejects or logs values that archives must get back as they are.
    """
    header = Dataset()
    header.SOPClassUID, header.SOPInstanceUID = source.sop_class_uid, source.uid
    header.SeriesInstanceUID, header.StudyInstanceUID = source.series_uid, source.study_uid
    for keyword in "PatientID", "PatientName", "PatientBirthDate", "PatientSex":
        setattr(header, keyword, None)
    for keyword in "AccessionNumber", "StudyID", "StudyDate", "StudyTime":
        setattr(header, keyword, None)
    return header


def file_under(study: Study, result: Dataset) -> None:
    """Give a result its patient and study."""
    patient = study.patient
    required = {
        "PatientID": patient.id,
        "PatientName": patient.name,
        "PatientBirthDate": patient.birth_date,
        "PatientSex": patient.sex,
        "StudyInstanceUID": study.uid,
        "StudyDate": study.date,
        "StudyTime": study.time,
        "StudyID": study.id,
        "AccessionNumber": study.accession_number,
        "ReferringPhysicianName": study.referring_physician,
    }
    optional = {"IssuerOfPatientID": patient.issuer, "StudyDescription": study.description}
    values = required | {keyword: value for keyword, value in optional.items() if value}
    # Latin-1 where it will do, since older archives and viewers know nothing else.
    latin = all(ord(character) < 0x100 for value in values.values() for character in value)
    result.SpecificCharacterSet = "ISO_IR 100" if latin else "ISO_IR 192"
    for keyword, value in values.items():
        result.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
