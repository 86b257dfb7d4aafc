"""The jobs of storage commitment: asking the PACS, and answering a camera at its own address."""

import logging
import time
from threading import Event

from pydicom import Dataset
from pynetdicom import build_context, evt
from sqlalchemy import delete, func, select

from assessment import new_uid
from dicom_node.association import associate, check_status, require
from dicom_node.intake import commitment
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.tables import CommitmentRow, DeliveryRow
from dicom_node.node import Node
from dicom_node.pacs.dimse import call_pacs
from reports import instance_reference

log = logging.getLogger(__name__)

ASK_AGAIN_SECONDS = 3600
_LINGER_SECONDS = 1  # for a PACS that answers on the same association
_CAMERA_SECONDS = 86_400  # by when a camera has given up, and asks again
_BATCH = 200


def ask_commitment(node: Node, lease: Lease) -> None:
    if not node.settings.pacs.commitment:
        with node.ledger.writing() as session:
            return jobs.continue_at(session, lease, None)
    request = Dataset()
    request.TransactionUID = new_uid()
    with node.ledger.writing() as session:  # first, because the answer may overtake the response
        batch = session.scalars(select(DeliveryRow).where(DeliveryRow.commit_due_at <= time.time()).limit(_BATCH)).all()
        request.ReferencedSOPSequence = [instance_reference(delivery.source) for delivery in batch]
        for delivery in batch:
            delivery.transaction_uid = request.TransactionUID
    if batch:
        _ask(node, request)
    with node.ledger.writing() as session:
        for delivery in session.scalars(select(DeliveryRow).filter_by(transaction_uid=request.TransactionUID)).all():
            delivery.commit_due_at = time.time() + ASK_AGAIN_SECONDS
        return jobs.continue_at(session, lease, session.scalar(select(func.min(DeliveryRow.commit_due_at))))


def _ask(node: Node, request: Dataset) -> None:
    answered = Event()
    handlers: list[evt.EventHandlerType] = [(evt.EVT_N_EVENT_REPORT, commitment.on_answer, [node])]
    with call_pacs(node.settings, [build_context(COMMITMENT)], handlers=handlers) as association:
        require(association, COMMITMENT, "storage commitment: set pacs.commitment to false")
        response, _ = association.send_n_action(request, commitment.REQUEST, COMMITMENT, commitment.COMMITMENT_INSTANCE)
        check_status(association, response, "the request for storage commitment")
        association.bind(evt.EVT_PDU_SENT, lambda _: answered.set())
        answered.wait(_LINGER_SECONDS)


def confirm_commitment(node: Node, lease: Lease) -> None:
    with node.ledger.reading() as session:
        row = session.get_one(CommitmentRow, lease.subject)
    address, title = node.settings.dicom.caller_addresses.get(row.caller), node.settings.dicom.ae_title
    if address and time.time() - row.asked_at < _CAMERA_SECONDS:
        with associate(title, row.caller, address, [build_context(COMMITMENT)], [COMMITMENT]) as association:
            require(association, COMMITMENT, "the answer to its request for storage commitment")
            event_type, information = commitment.verdict(node, Dataset.from_json(row.request))
            response, _ = association.send_n_event_report(
                information, event_type, COMMITMENT, commitment.COMMITMENT_INSTANCE
            )
            check_status(association, response, "the result of storage commitment")
    else:
        log.warning("A request for storage commitment stays unanswered", extra={"caller": row.caller})
    with node.ledger.writing() as session:
        jobs.finish(session, lease)
        session.execute(delete(CommitmentRow).where(CommitmentRow.id == row.id))
