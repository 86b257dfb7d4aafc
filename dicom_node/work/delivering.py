"""The outbox, and the job that empties it. Nothing in it is ever given up."""

import logging
import time
from collections.abc import Iterable

from pydicom.errors import InvalidDicomError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dicom_node import pacs
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.tables import DeliveryRow, DocumentRow
from dicom_node.node import Node

log = logging.getLogger(__name__)

PACS_OUTBOX = 0
"""The job's subject. One job serves the destination, so an outage costs one attempt and not one per study."""
_DESTINATION = "pacs"
_BATCH = 50
_LONGEST_REFUSAL_WAIT = 900  # seconds
_UNDELIVERED = DeliveryRow.delivered_at.is_(None), DeliveryRow.destination == _DESTINATION


def queue(session: Session, documents: Iterable[DocumentRow]) -> None:
    session.add_all(DeliveryRow(document=row, destination=_DESTINATION, due_at=time.time()) for row in documents)
    jobs.schedule(session, "deliver", PACS_OUTBOX)


def deliver(node: Node, lease: Lease) -> None:
    with node.ledger.reading() as session:
        due = (
            select(DeliveryRow.id, DocumentRow)
            .join(DocumentRow)
            .where(*_UNDELIVERED, DeliveryRow.due_at <= time.time())
        )
        batch = session.execute(due.order_by(DeliveryRow.refusals, DocumentRow.id).limit(_BATCH)).all()
    if batch:
        sop_classes = [document.sop_class_uid for _, document in batch]
        with pacs.associate(node.settings.dicom.ae_title, node.settings.pacs, sop_classes) as association:
            for delivery, document in batch:
                try:
                    refusal = pacs.store(association, node.store.result(document.key), document.sop_class_uid)
                except (OSError, InvalidDicomError) as error:  # one lost file must not hold up the rest
                    refusal = f"the stored result cannot be read ({type(error).__name__})"
                _record(node, delivery, refusal)
                if not association.is_established:
                    break
    with node.ledger.writing() as session:
        next_due = session.scalar(select(func.min(DeliveryRow.due_at)).where(*_UNDELIVERED))
        if next_due is None:
            jobs.finish(session, lease)
        else:
            jobs.postpone(session, lease, next_due)


def _record(node: Node, delivery_id: int, refusal: str | None) -> None:
    with node.ledger.writing() as session:
        delivery = session.get_one(DeliveryRow, delivery_id)
        delivery.error = refusal
        if refusal is None:
            delivery.delivered_at = time.time()
        else:
            delivery.due_at = time.time() + jobs.back_off(delivery.refusals, _LONGEST_REFUSAL_WAIT)
            delivery.refusals += 1
            log.warning("Document %d was not delivered: %s", delivery.document_id, refusal)
