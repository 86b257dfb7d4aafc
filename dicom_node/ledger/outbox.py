"""What is to be sent, to whom, and in which order."""

import time
from typing import get_args

from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import Session, aliased

from dicom_node.ledger import jobs, worklist
from dicom_node.ledger.tables import DeliveryRow, Destination, DocumentRow, InstanceRow, RevisionRow, StudyRow

DESTINATIONS: tuple[Destination, ...] = get_args(Destination)
"""One job serves each, with its index as subject, so an outage costs one attempt and not one per study."""
UNDELIVERED = DeliveryRow.delivered_at.is_(None)
_LONGEST_REFUSAL_WAIT = 900  # seconds


def queue_original(session: Session, instance: InstanceRow) -> None:
    _queue(session, instance.study, DeliveryRow(destination="pacs", kind="original", instance=instance))


def queue_document(session: Session, document: DocumentRow) -> None:
    delivery = DeliveryRow(destination="pacs", kind=document.kind, revision=document.revision, document=document)
    _queue(session, document.revision.study, delivery)


def queue_message(session: Session, revision: RevisionRow, destination: Destination) -> None:
    held = destination == "hl7" and not revision.study.accession_number  # the RIS could match it to no order
    _queue(session, revision.study, DeliveryRow(destination=destination, kind="message", revision=revision, held=held))


def is_accession_number(text: str) -> bool:
    return 0 < len(text) <= 16 and text == text.strip() and text.isprintable() and "\\" not in text


def supply_accession(session: Session, study: StudyRow, number: str) -> None:
    study.supplied_accession = number
    release_held(session, study)


def release_held(session: Session, study: StudyRow) -> None:
    """If the study now has an accession number."""
    for delivery in study.deliveries:
        if delivery.held and study.accession_number:
            delivery.held = False
            ring(session, delivery.destination)
    worklist.refresh(session, study)


def hurry(session: Session, study_id: int) -> None:
    """Try a study's refused deliveries now."""
    for delivery in session.get_one(StudyRow, study_id).deliveries:
        if not delivery.delivered_at:
            delivery.due_at = time.time()
            ring(session, delivery.destination)


def postpone(delivery: DeliveryRow, error: str, detail: str = "") -> None:
    delivery.delivered_at, delivery.error, delivery.detail = None, error, detail or None
    delivery.due_at = time.time() + jobs.back_off(delivery.refusals, _LONGEST_REFUSAL_WAIT)
    delivery.refusals += 1


def cancel(session: Session, delivery: DeliveryRow) -> None:
    delivery.study.deliveries.remove(delivery)
    session.delete(delivery)
    ring(session, delivery.destination)  # for what waited behind it


def ring(session: Session, destination: Destination) -> None:
    jobs.call(session, "deliver", DESTINATIONS.index(destination))


def next_in_line(destination: Destination) -> tuple[ColumnElement[bool], ...]:
    """Conditions for the deliveries that no earlier revision's holds back, and that are not held."""
    earlier = aliased(DeliveryRow)
    behind = exists().where(
        earlier.study_id == DeliveryRow.study_id,
        earlier.destination == destination,
        earlier.kind == DeliveryRow.kind,
        earlier.revision_id < DeliveryRow.revision_id,
        earlier.delivered_at.is_(None),
    )
    return UNDELIVERED, DeliveryRow.destination == destination, ~DeliveryRow.held, ~behind


def _queue(session: Session, study: StudyRow, delivery: DeliveryRow) -> None:
    delivery.queued_at = delivery.due_at = time.time()
    with session.no_autoflush:
        study.deliveries.append(delivery)
    for earlier in study.deliveries:  # it may be waiting behind one that was refused
        if (earlier.destination, earlier.kind, earlier.delivered_at) == (delivery.destination, delivery.kind, None):
            earlier.due_at = min(earlier.due_at, delivery.due_at)
    ring(session, delivery.destination)
