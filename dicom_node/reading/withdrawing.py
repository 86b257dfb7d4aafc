"""Taking back photographs that were filed under the wrong patient or eye, and filing them again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from typing import Literal

from pydicom import Dataset, dcmread
from pydicom.uid import UID
from sqlalchemy import select
from sqlalchemy.orm import Session

from assessment import BadReading, Eye, Patient, Study, Withdrawal, derived_uid, is_same_patient, new_uid
from dicom_node.intake import admission
from dicom_node.intake.header import Header, read_header
from dicom_node.ledger.console_tables import UserRow
from dicom_node.ledger.tables import InstanceRow, StudyRow
from dicom_node.node import Node
from dicom_node.reading import audit
from dicom_node.reading.signing import latest_if_seen
from dicom_node.store import new_key
from dicom_node.work import revisions
from reports import NAME, file_under

Fate = Literal["withdraw", "R", "L", "patient"]
"""Withdrawn only; or filed again as the right eye, as the left, or under another patient."""

_PATIENT_GROUPS = 0x0010, 0x0032, 0x0038  # the patient, the order and the visit
_OF_THE_ORDER = (
    *("RequestAttributesSequence", "ReferencedStudySequence", "ReferencedPatientSequence", "StudyDescription"),
    *("ReferencedPerformedProcedureStepSequence", "IssuerOfAccessionNumberSequence", "OriginalAttributesSequence"),
    *("PerformedProcedureStepID", "AdmittingDiagnosesDescription", "ImageComments"),
)
_OF_THE_EYE = "Laterality", "AnatomicRegionModifierSequence"


@dataclass(frozen=True)
class Request:
    seen: int
    """The revision that the user was looking at."""
    fates: Mapping[int, Fate]
    """By instance."""
    reason: str
    patient: Patient | None = None
    accession_number: str = ""


@dataclass(frozen=True)
class _Copy:
    key: str
    digest: str
    header: Header


def photographs_of(study: StudyRow) -> list[InstanceRow]:
    return [row for row in study.instances if row.is_photograph and row.state not in ("withdrawn", "duplicate")]


def withdraw(node: Node, study_id: int, request: Request, user: UserRow, address: str) -> None:
    """All of it or none. Raises BadReading or Superseded."""
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, study_id)
        latest_if_seen(study, request.seen)
        chosen = _chosen(study, request)
        target = _target(node, session, study, request) if "patient" in request.fates.values() else None
    copies: list[_Copy] = []
    try:
        root = new_uid()
        for instance in chosen:
            if (fate := request.fates[instance.id]) == "patient":
                copies.append(_corrected_copy(node, instance, root, target, None))
            elif fate != "withdraw":
                copies.append(_corrected_copy(node, instance, root, None, fate))
        _record(node, study_id, request, copies, user, address)
    except BaseException:
        for copy in copies:
            node.store.original(copy.key).unlink()
        raise


def _chosen(study: StudyRow, request: Request) -> list[InstanceRow]:
    chosen = [row for row in photographs_of(study) if row.id in request.fates]
    if not chosen or len(chosen) != len(request.fates):
        raise BadReading("Choose what to do with at least one of this study's photographs.")
    if not request.reason.strip():
        raise BadReading("Give a reason.")
    if any(row.source.eye == request.fates[row.id] for row in chosen):
        raise BadReading("A photograph is already labelled as the eye that you chose.")
    return chosen


def _target(node: Node, session: Session, study: StudyRow, request: Request) -> Study:
    """The right patient's study of the same day if there is one, else a new one."""
    patient, site_issuer = request.patient, node.settings.dicom.issuer
    if not patient or not (patient.id and patient.name and patient.birth_date):
        raise BadReading("Give the right patient's ID, name and birth date.")
    if is_same_patient(patient, study.patient, site_issuer):
        raise BadReading("That is the patient that these photographs are already filed under.")
    namesakes = session.scalars(select(StudyRow).where(StudyRow.patient_id == patient.id, StudyRow.id != study.id))
    same_id = [row for row in namesakes if is_same_patient(replace(patient, birth_date=""), row.patient, site_issuer)]
    visits = [row for row in same_id if is_same_patient(patient, row.patient, site_issuer)]
    if same_id and not visits:
        raise BadReading("That patient ID is known with another birth date. Check both.")
    for row in visits:
        same_day = row.header.date and row.header.date == study.header.date
        if same_day and not row.fetched and request.accession_number in ("", row.accession_number):
            return replace(row.header, patient=row.patient)
    taken = study.header
    return Study(new_uid(), patient, taken.taken_at, taken.date, taken.time, request.accession_number)


def _corrected_copy(node: Node, instance: InstanceRow, root: str, target: Study | None, eye: Eye | None) -> _Copy:
    """The same pixels under new UIDs: an archive would keep the old content under the old ones."""
    try:
        copy = dcmread(node.store.original(instance.key))
    except FileNotFoundError:
        raise BadReading("A photograph is no longer held here, so it can be withdrawn but not filed again.") from None
    if target:
        copy.decode()
        is_latin = copy.get("SpecificCharacterSet") in (None, "", "ISO_IR 100")
        _drop(copy, *_OF_THE_ORDER, *(element.tag for element in copy if element.tag.group in _PATIENT_GROUPS))
        copy.remove_private_tags()  # cameras repeat the patient's name in them
        file_under(target, copy)
        if not is_latin:  # the rest of the header may need more than the new name does
            copy.SpecificCharacterSet = "ISO_IR 192"
    if eye:
        for holder in copy, *copy.get("AnatomicRegionSequence", []):
            _drop(holder, *_OF_THE_EYE)
        copy.ImageLaterality = eye
    copy.SeriesInstanceUID = derived_uid(root, instance.source.series_uid, bool(target))
    copy.SOPInstanceUID = copy.file_meta.MediaStorageSOPInstanceUID = UID(new_uid())
    content, key = BytesIO(), new_key()
    copy.save_as(content)
    file = node.store.original(key)
    node.store.write(file, content.getvalue())
    return _Copy(key, admission.digest_of(file), read_header(file))


def _drop(dataset: Dataset, *tags: str | int) -> None:
    for tag in tags:
        if tag in dataset:
            del dataset[tag]


def _record(node: Node, study_id: int, request: Request, copies: list[_Copy], user: UserRow, address: str) -> None:
    actor, reason = audit.Actor(user.name, address), request.reason.strip()
    with node.ledger.writing() as session:
        study = session.get_one(StudyRow, study_id)
        latest_if_seen(study, request.seen)
        chosen = _chosen(study, request)
        revisions.withdraw(session, study, chosen, Withdrawal(user.full_name, datetime.now().astimezone(), reason))
        audit.record(session, actor, "withdrew", study_id, f"objects {', '.join(str(r.id) for r in chosen)}: {reason}")
        for copy in copies:
            # The same caller keeps the issuer that is configured for it, which the right patient's may not be.
            caller = chosen[0].caller if copy.header.study.uid == study.uid else NAME
            filed = admission.file_instance(node, session, copy.key, copy.digest, copy.header, caller, forward=True)
            if filed is None:
                raise BadReading("The right patient's study already holds as many photographs as a study may.")
            detail = f"object {filed.id}, from study {study_id} to study {filed.study_id}, eye {filed.source.eye}"
            for concerned in {study_id, filed.study_id}:
                audit.record(session, actor, "reassigned", concerned, detail)
