"""What the PACS holds, by hierarchical queries that every archive must answer. No answer is taken on trust."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pydicom import Dataset

from assessment import Study
from dicom_node.intake.header import PHOTOGRAPH_CLASSES, BadObject, read_study, text_of
from reports import product

Find = Callable[[str, Mapping[str, str], Sequence[str]], list[Dataset]]
"""From a level, the keys to match and the keywords wanted back, to the answers."""

_PHOTOGRAPH_MODALITIES = {"OP", "XC", "OT", "SC", ""}
_STUDY_KEYWORDS = "StudyInstanceUID StudyDate StudyTime IssuerOfPatientID PatientBirthDate ModalitiesInStudy"


@dataclass(frozen=True)
class Listed:
    study_uid: str
    series_uid: str
    uid: str

    @property
    def keys(self) -> dict[str, str]:
        return {"StudyInstanceUID": self.study_uid, "SeriesInstanceUID": self.series_uid, "SOPInstanceUID": self.uid}


def studies(find: Find, patient_id: str) -> list[Study]:
    """The studies under exactly this ID that may hold photographs."""
    if not patient_id:
        return []
    # These have a meaning in a query. "?" matches them too, and few other IDs.
    answers = find("STUDY", {"PatientID": re.sub(r"[*\\,]", "?", patient_id)}, _STUDY_KEYWORDS.split())
    found = []
    for answer in answers:
        try:
            study = read_study(answer)
        except BadObject:
            continue
        modalities = text_of(answer, "ModalitiesInStudy").split("\\")
        if study.patient.id == patient_id and _PHOTOGRAPH_MODALITIES.intersection(modalities):
            found.append(study)
    return found


def photographs(find: Find, study_uid: str) -> list[Listed]:
    """Leaving out our own results, where the answers show them."""
    return [
        listed
        for series in _series(find, study_uid)
        if text_of(series, "Modality") in _PHOTOGRAPH_MODALITIES
        and not text_of(series, "SeriesDescription").startswith(product.NAME)
        for listed, sop_class in _objects(find, study_uid, series)
        if not sop_class or sop_class in PHOTOGRAPH_CLASSES
    ]


def object_uids(find: Find, study_uid: str) -> set[str]:
    return {listed.uid for series in _series(find, study_uid) for listed, _ in _objects(find, study_uid, series)}


def _series(find: Find, study_uid: str) -> list[Dataset]:
    return find("SERIES", {"StudyInstanceUID": study_uid}, ["SeriesInstanceUID", "Modality", "SeriesDescription"])


def _objects(find: Find, study_uid: str, series: Dataset) -> list[tuple[Listed, str]]:
    series_uid = text_of(series, "SeriesInstanceUID")
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
    classes = {
        text_of(answer, "SOPInstanceUID"): text_of(answer, "SOPClassUID")
        for answer in find("IMAGE", keys, ["SOPInstanceUID", "SOPClassUID"])
    }
    return [(Listed(study_uid, series_uid, uid), sop_class) for uid, sop_class in classes.items() if uid]
