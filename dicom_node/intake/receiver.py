"""The storage SCP. It answers success only once the file and its ledger row are durable."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from sqlalchemy.exc import SQLAlchemyError

from dicom_node.errors import UserError
from dicom_node.intake.admission import StudyFull, admit
from dicom_node.intake.header import BadObject, read_header
from dicom_node.intake.negotiation import answer
from dicom_node.node import Node
from dicom_node.pacs import send_at_once

log = logging.getLogger(__name__)

_SUCCESS, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
_PDU_BYTES = 2**20
_ASSOCIATIONS = 64
_IDLE_SECONDS = 600  # a camera may hold its association open while the other eye is photographed
_RADIOLOGY = {"CR", "CT", "DX", "MG", "MR", "NM", "PT", "RF", "XA", "RTIMAGE", "RTDOSE", "RTPLAN", "RTSTRUCT"}


def start_receiver(node: Node, on_stored: Callable[[], None]) -> AE:
    """Listen in the background until `shutdown()` is called on the result."""
    dicom = node.settings.dicom
    # pynetdicom then streams each object into the temporary folder, from where a rename keeps it.
    _config.STORE_RECV_CHUNKED_DATASET = True
    _config.LOG_HANDLER_LEVEL = "none"
    tempfile.tempdir = str(node.store.incoming)

    ae = AE(dicom.ae_title)
    ae.add_supported_context(Verification)
    ae.require_calling_aet = list(dicom.allowed_callers)
    ae.maximum_pdu_size, ae.maximum_associations, ae.network_timeout = _PDU_BYTES, _ASSOCIATIONS, _IDLE_SECONDS
    handlers: list[evt.EventHandlerType] = [
        (evt.EVT_CONN_OPEN, send_at_once),
        (evt.EVT_REQUESTED, _negotiate, [dicom.prefer_lossless]),
        (evt.EVT_REJECTED, _log_rejection),
        (evt.EVT_C_STORE, _store, [node, on_stored]),
        (evt.EVT_CONN_CLOSE, lambda _: node.store.clear_abandoned()),
    ]
    try:
        ae.start_server((dicom.host, dicom.port), block=False, evt_handlers=handlers)
    except OSError as error:
        raise UserError(f"cannot listen on {dicom.host}:{dicom.port}: {error.strerror}") from error
    log.info("%s is listening on %s:%d", dicom.ae_title, dicom.host, dicom.port)
    return ae


def _negotiate(event: evt.Event, prefer_lossless: bool) -> None:
    event.assoc.acceptor.supported_contexts = answer(event.assoc.requestor.requested_contexts, prefer_lossless)


def _log_rejection(event: evt.Event) -> None:
    caller = event.assoc.requestor
    log.warning("Rejected %r at %s: not in allowed_callers, or too many associations", caller.ae_title, caller.address)


def _store(event: evt.Event, node: Node, on_stored: Callable[[], None]) -> Dataset:
    caller = event.assoc.requestor.ae_title
    status, reason = _receive(node, event.dataset_path, caller)
    response = Dataset()
    response.Status = status
    if status != _SUCCESS:
        response.ErrorComment = reason[:64]
        log.warning("Refused an object from %r: %s", caller, reason)
    on_stored()
    return response


def _receive(node: Node, file: Path, caller: str) -> tuple[int, str]:
    try:
        header = read_header(file)
        if header.modality in _RADIOLOGY:  # a misrouted study must not get our report
            return _CANNOT_UNDERSTAND, f"{header.modality} is not an examination of the eye"
        if not header.is_own_result:
            admit(node, file, header, caller)
    except BadObject as error:
        return _CANNOT_UNDERSTAND, str(error)
    except StudyFull as error:
        return _OUT_OF_RESOURCES, str(error)
    except OSError as error:
        return _OUT_OF_RESOURCES, f"Cannot store the file: {error.strerror}"
    except SQLAlchemyError as error:
        return _OUT_OF_RESOURCES, f"Cannot write to the ledger ({type(error).__name__})"
    return _SUCCESS, ""
