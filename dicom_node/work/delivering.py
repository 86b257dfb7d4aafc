"""The job that empties the outbox for one destination. A refusal is tried again, without end."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydicom import dcmread
from pydicom.errors import InvalidDicomError
from sqlalchemy import func, select

from assessment import Assessment
from dicom_node.errors import Refused, Unreachable
from dicom_node.ledger import jobs, outbox, worklist
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.tables import DeliveryRow
from dicom_node.messaging.mllp import send_oru
from dicom_node.messaging.negative_ack import NegativeAck
from dicom_node.node import Node
from dicom_node.pacs import dimse, routes
from dicom_node.work import revisions
from reports import Routing, Systems, oru

log = logging.getLogger(__name__)

_BATCH = 50  # with two syntaxes each, within the 128 contexts of an association
_MESSAGE_SECONDS = 15
_Sent = Iterator[tuple[DeliveryRow, NegativeAck | None]]


def deliver(node: Node, lease: Lease) -> None:
    destination = outbox.DESTINATIONS[lease.subject]
    in_line = outbox.next_in_line(destination)
    due = select(DeliveryRow).where(*in_line, DeliveryRow.due_at <= time.time())
    with node.ledger.reading() as session:
        if batch := session.scalars(due.order_by(DeliveryRow.refusals, DeliveryRow.id).limit(_BATCH)).all():
            for delivery, refusal in (_store if destination == "pacs" else _message)(node, batch):
                _record(node, delivery, refusal)
    with node.ledger.writing() as session:
        jobs.continue_at(session, lease, session.scalar(select(func.min(DeliveryRow.due_at)).where(*in_line)))


def _store(node: Node, batch: Sequence[DeliveryRow]) -> _Sent:
    files: dict[DeliveryRow, Path] = {}
    contexts = set()
    for delivery in batch:
        document, instance = delivery.document, delivery.instance
        file = node.store.result(document.key) if document else node.store.original(instance.key if instance else "")
        try:
            contexts.add(dimse.context_of(file))
            files[delivery] = file
        except (OSError, InvalidDicomError) as error:  # one lost file must not hold up the rest
            yield delivery, NegativeAck(f"the stored file cannot be read ({type(error).__name__})")
    with routes.storing(node.settings, contexts) as store:
        for delivery, file in files.items():
            try:
                store(file)
            except Refused as refused:
                yield delivery, NegativeAck(str(refused))
            else:
                yield delivery, None


def _message(node: Node, batch: Sequence[DeliveryRow]) -> _Sent:
    for delivery in batch:
        try:
            refusal = _send_message(node, delivery)
        except (Unreachable, OSError) as error:
            raise Unreachable(str(error)) from None
        except Exception as error:  # one study's message must not hold up the rest
            log.exception("A message cannot be built", extra={"study": delivery.study_id})
            refusal = NegativeAck(f"the message cannot be built ({type(error).__name__})")
        yield delivery, refusal


def _send_message(node: Node, delivery: DeliveryRow) -> NegativeAck | None:
    """It is built now, since its accession number may have come later than its revision."""
    row, hl7, fhir = delivery.revision, node.settings.hl7, node.settings.fhir
    assert row
    assessment, revision = Assessment.from_json(row.assessment), revisions.revision_of(row)
    assessment = replace(assessment, study=replace(assessment.study, accession_number=row.study.accession_number))
    if delivery.destination == "hl7" and hl7:
        message = oru(assessment, revision, Routing(**hl7.model_dump(exclude={"host", "port"})))
        return send_oru(hl7.host, hl7.port, message, timeout=_MESSAGE_SECONDS)
    if delivery.destination == "fhir" and fhir:
        from dicom_node.messaging.fhir import send_bundle  # slow to import, and most sites have no use for them
        from reports import bundle

        files = (node.store.result(document.key) for document in row.documents if document.kind == "DOC")
        pdf = next((dcmread(file).EncapsulatedDocument for file in files if file.exists()), None)
        systems = Systems(fhir.patient_system, fhir.accession_system, issuer=node.settings.dicom.issuer)
        message = bundle(assessment, revision, pdf, systems)
        token = fhir.token.get_secret_value() if fhir.token else None
        return send_bundle(fhir.url, message, token, timeout=_MESSAGE_SECONDS)
    raise Unreachable(f"messages are waiting, but [{delivery.destination}] is no longer configured")


def _record(node: Node, sent: DeliveryRow, refusal: NegativeAck | None) -> None:
    about = {"study": sent.study_id, "destination": sent.destination, "kind": sent.kind}
    with node.ledger.writing() as session:
        delivery = session.get(DeliveryRow, sent.id)
        if delivery is None or delivery.queued_at != sent.queued_at:
            return  # withdrawn meanwhile
        study = delivery.study
        if refusal is None:
            delivery.delivered_at, delivery.error, delivery.detail = time.time(), None, None
            if delivery.destination == "pacs" and node.settings.pacs.commitment:
                delivery.commit_due_at = time.time()
                jobs.schedule(session, "commit", 0, time.time() + 1)  # by when the rest of its study has gone
        elif refusal.permanent and _is_superseded(delivery):
            log.warning("Dropped for a later revision's message: %s", refusal.summary, extra=about)
            outbox.cancel(session, delivery)
        else:
            log.warning("Not delivered: %s", refusal.summary, extra=about)
            outbox.postpone(delivery, refusal.summary, refusal.detail)
        worklist.refresh(session, study)


def _is_superseded(delivery: DeliveryRow) -> bool:
    """A RIS that will never take the preliminary message must still get the final one."""
    return any(row.destination == delivery.destination and row.id > delivery.id for row in delivery.study.deliveries)
