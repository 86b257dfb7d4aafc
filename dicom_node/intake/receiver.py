"""The storage SCP. It answers success only once the file and its ledger row are durable."""

import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from dicom_node.association import PDU_BYTES, quicken
from dicom_node.errors import UserError
from dicom_node.intake import commitment, limits
from dicom_node.intake.admission import StudyFull, admit, admit_prior
from dicom_node.intake.header import BadObject, Header, read_header
from dicom_node.intake.negotiation import answer
from dicom_node.ledger.tables import FetchRow
from dicom_node.node import Node
from dicom_node.tls import server_context

log = logging.getLogger(__name__)

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
ASSOCIATIONS = 64
RADIOLOGY = {"CR", "CT", "DX", "MG", "MR", "NM", "PT", "RF", "XA", "RTIMAGE", "RTDOSE", "RTPLAN", "RTSTRUCT"}
_IDLE_SECONDS = 600  # a camera may hold its association open while the other eye is photographed


def start_receiver(node: Node, on_stored: Callable[[], None]) -> AE:
    """Listen in the background until `shutdown()` is called on the result."""
    dicom, pacs = node.settings.dicom, node.settings.pacs
    # pynetdicom then streams each object into the temporary folder, from where a rename keeps it.
    _config.STORE_RECV_CHUNKED_DATASET = True
    _config.LOG_HANDLER_LEVEL = "none"
    tempfile.tempdir = str(node.store.incoming)

    ae = AE(dicom.ae_title)
    ae.add_supported_context(Verification)
    calls_back = dicom.allowed_callers and (pacs.priors == "move" or pacs.commitment)
    ae.require_calling_aet = [*dicom.allowed_callers, *([pacs.ae_title] if calls_back else [])]
    ae.maximum_pdu_size, ae.maximum_associations, ae.network_timeout = PDU_BYTES, ASSOCIATIONS, _IDLE_SECONDS
    handlers: list[evt.EventHandlerType] = [
        (evt.EVT_CONN_OPEN, quicken),
        (evt.EVT_REQUESTED, _negotiate, [dicom.prefer_lossless]),
        (evt.EVT_REJECTED, _log_rejection),
        (evt.EVT_PDU_RECV, _cut_off_endless_object),
        (evt.EVT_C_STORE, _store, [node, on_stored]),
        (evt.EVT_N_ACTION, commitment.on_request, [node]),
        (evt.EVT_N_EVENT_REPORT, commitment.on_answer, [node]),
        (evt.EVT_CONN_CLOSE, _clear_up, [node]),
    ]
    context = server_context(dicom.tls) if dicom.tls else None
    try:
        ae.start_server((dicom.host, dicom.port), block=False, ssl_context=context, evt_handlers=handlers)
    except OSError as error:
        raise UserError(f"cannot listen on {dicom.host}:{dicom.port}: {error.strerror}") from error
    log.info("%s is listening on %s:%d", dicom.ae_title, dicom.host, dicom.port)
    return ae


def _negotiate(event: evt.Event, prefer_lossless: bool) -> None:
    event.assoc.acceptor.supported_contexts = answer(event.assoc.requestor.requested_contexts, prefer_lossless)


def _log_rejection(event: evt.Event) -> None:
    caller = {"caller": event.assoc.requestor.ae_title, "address": event.assoc.requestor.address}
    log.warning("Rejected a caller: it is not in allowed_callers, or there are too many associations", extra=caller)


def _spool(event: evt.Event) -> IO[bytes] | None:
    """The file of the object that is arriving. It has no public name, so test_limits fails if it moves."""
    message = event.assoc.dimse.message
    return cast(IO[bytes] | None, message and message._data_set_file)


def _cut_off_endless_object(event: evt.Event) -> None:
    """A status can only follow the whole object, and one this large could fill the disk first."""
    spool = _spool(event)
    if spool and spool.tell() > limits.ABORT_BYTES and not event.assoc.is_aborted:
        log.warning("Aborted an object far over the limit", extra={"caller": event.assoc.requestor.ae_title})
        event.assoc.acse.send_abort(0)


def _clear_up(event: evt.Event, node: Node) -> None:
    if broken_off := _spool(event):
        Path(broken_off.name).unlink(missing_ok=True)
    node.store.clear_abandoned()


def _store(event: evt.Event, node: Node, on_stored: Callable[[], None]) -> Dataset:
    status, reason = _receive(node, event)
    response = Dataset()
    response.Status = status
    if status != SUCCESS:
        response.ErrorComment = reason[:64]
        log.warning("Refused an object: %s", reason, extra={"caller": event.assoc.requestor.ae_title})
    on_stored()
    return response


def _receive(node: Node, event: evt.Event) -> tuple[int, str]:
    file = event.dataset_path
    try:
        node.require_room()
        header = read_header(file)
        if header.modality in RADIOLOGY:  # a misrouted study must not get our report
            return CANNOT_UNDERSTAND, f"{header.modality} is not an examination of the eye"
        if for_study := _moved_for(node, event, header):
            admit_prior(node, file, header, for_study)
        elif not header.is_own_result:
            admit(node, file, header, event.assoc.requestor.ae_title)
    except BadObject as error:
        return CANNOT_UNDERSTAND, str(error)
    except StudyFull as error:
        return OUT_OF_RESOURCES, str(error)
    except OSError as error:
        return OUT_OF_RESOURCES, f"Cannot store the file: {error.strerror}"
    except SQLAlchemyError as error:
        return OUT_OF_RESOURCES, f"Cannot write to the ledger ({type(error).__name__})"
    return SUCCESS, ""


def _moved_for(node: Node, event: evt.Event, header: Header) -> int | None:
    """The study whose search is fetching this by C-MOVE. Not every PACS names the originator of a move."""
    originator = getattr(event.request, "MoveOriginatorApplicationEntityTitle", None)
    if not originator and event.assoc.requestor.ae_title != node.settings.pacs.ae_title:
        return None
    expected = select(FetchRow.study_id).where(FetchRow.uid == header.study.uid, FetchRow.moving_until > time.time())
    with node.ledger.reading() as session:
        return session.scalar(expected.order_by(FetchRow.moving_until.desc()))
