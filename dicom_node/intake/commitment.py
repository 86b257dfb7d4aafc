"""Storage commitment at the receiver: cameras' requests to us, and the PACS's answers to ours."""

import logging
import time
from io import BytesIO

from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.dimse_primitives import N_EVENT_REPORT
from pynetdicom.dsutils import encode
from sqlalchemy import select

from dicom_node.intake.admission import digest_of
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.ledger import jobs, outbox, worklist
from dicom_node.ledger.tables import CommitmentRow, DeliveryRow, InstanceRow
from dicom_node.node import Node

log = logging.getLogger(__name__)

COMMITMENT_INSTANCE = "1.2.840.10008.1.20.1.1"
REQUEST = 1
_ALL_COMMITTED, _SOME_FAILED = 1, 2
_PROCESSING_FAILURE, _NO_SUCH_OBJECT, _WRONG_CLASS = 0x0110, 0x0112, 0x0119
_INVALID_ARGUMENT, _NO_SUCH_ACTION = 0x0115, 0x0123


def on_request(event: evt.Event, node: Node) -> tuple[int, None]:
    """The answer follows on a new association if the caller's address is configured, and otherwise on this one."""
    request, caller = event.action_information, event.assoc.requestor.ae_title
    if event.action_type != REQUEST:
        return _NO_SUCH_ACTION, None
    if not request.get("TransactionUID") or not request.get("ReferencedSOPSequence"):
        return _INVALID_ARGUMENT, None
    if caller in node.settings.dicom.caller_addresses:
        with node.ledger.writing() as session:
            session.add(row := CommitmentRow(caller=caller, asked_at=time.time(), request=request.to_json()))
            session.flush()
            jobs.schedule(session, "confirm", row.id)
    else:
        _follow_response(event, *verdict(node, request))
    return 0, None


def verdict(node: Node, request: Dataset) -> tuple[int, Dataset]:
    """The event type and information. Only a file that still has the digest it came with is committed."""
    held: list[Dataset] = []
    failed: list[Dataset] = []
    for asked in request.ReferencedSOPSequence:
        item = Dataset()
        item.ReferencedSOPClassUID = asked.get("ReferencedSOPClassUID", "")
        item.ReferencedSOPInstanceUID = asked.get("ReferencedSOPInstanceUID", "")
        if reason := _why_not_held(node, item):
            item.FailureReason = reason
        (failed if reason else held).append(item)
    information = Dataset()
    information.TransactionUID = request.TransactionUID
    if held:
        information.ReferencedSOPSequence = held
    if failed:
        information.FailedSOPSequence = failed
    return _SOME_FAILED if failed else _ALL_COMMITTED, information


def on_answer(event: evt.Event, node: Node) -> tuple[int, None]:
    """What the PACS will not commit to goes back into the outbox."""
    answer = event.event_information
    kept, lost = (
        {item.get("ReferencedSOPInstanceUID") for item in answer.get(keyword, [])}
        for keyword in ("ReferencedSOPSequence", "FailedSOPSequence")
    )
    asked = select(DeliveryRow).where(DeliveryRow.transaction_uid == str(answer.get("TransactionUID", "")))
    with node.ledger.writing() as session:
        for delivery in session.scalars(asked).all():
            if delivery.source.uid in lost:
                outbox.postpone(delivery, f"{node.settings.pacs.ae_title} took it, but then refused commitment")
                outbox.ring(session, "pacs")
                worklist.refresh(session, delivery.study)
            if delivery.source.uid in lost | kept:
                delivery.commit_due_at = delivery.transaction_uid = None
        if jobs.find(session, "commit", 0):
            jobs.schedule(session, "commit", 0)
    return 0, None


def _why_not_held(node: Node, item: Dataset) -> int | None:
    same_uid = select(InstanceRow).where(InstanceRow.uid == str(item.ReferencedSOPInstanceUID))
    with node.ledger.reading() as session:
        rows = session.scalars(same_uid.where(InstanceRow.removed_at.is_(None))).all()
    if not rows:
        return _NO_SUCH_OBJECT
    if not (rows := [row for row in rows if row.source.sop_class_uid == item.ReferencedSOPClassUID]):
        return _WRONG_CLASS
    try:
        intact = all(digest_of(node.store.original(row.key)) == row.digest for row in rows)
    except OSError:
        intact = False
    return None if intact else _PROCESSING_FAILURE


def _follow_response(event: evt.Event, event_type: int, information: Dataset) -> None:
    """`send_n_event_report` would stop the association until the reply, though the camera may release instead."""
    association, (context, _, syntax) = event.assoc, event.context
    report = N_EVENT_REPORT()
    report.MessageID, report.EventTypeID = 1, event_type
    report.AffectedSOPClassUID, report.AffectedSOPInstanceUID = COMMITMENT, COMMITMENT_INSTANCE
    encoded = encode(information, syntax.is_implicit_VR, syntax.is_little_endian, syntax.is_deflated)
    report.EventInformation = BytesIO(encoded or b"")

    def send(_: evt.Event) -> None:
        association.unbind(evt.EVT_PDU_SENT, send)
        association.dimse.send_msg(report, context)

    association.bind(evt.EVT_PDU_SENT, send)
