"""What every result object says of its patient and study."""

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR

from assessment import Source, Study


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


def instance_reference(source: Source) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = source.sop_class_uid, source.uid
    return item


def file_under(study: Study, result: Dataset, *texts: str) -> None:
    """Give a result its patient and study, and a character set for those and for the `texts` that it holds."""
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
    latin = all(ord(character) < 0x100 for value in (*values.values(), *texts) for character in value)
    result.SpecificCharacterSet = "ISO_IR 100" if latin else "ISO_IR 192"
    for keyword, value in values.items():
        result.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
