"""Talking to the PACS."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.status import code_to_category

from dicom_node.settings import Peer

_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 60
_ALREADY_STORED = 0x0111


class Unreachable(Exception):
    pass


def send_at_once(event: evt.Event) -> None:
    """Nagle's algorithm would hold each message back for about 40 ms."""
    transport = event.assoc.dul.socket
    assert transport and transport.socket
    transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextmanager
def associate(calling_title: str, peer: Peer, sop_classes: Iterable[str]) -> Iterator[Association]:
    ae = AE(calling_title)
    ae.connection_timeout, ae.dimse_timeout = _CONNECT_SECONDS, _ANSWER_SECONDS
    ae.add_requested_context(Verification)  # so that a peer which takes none of the rest is not "unreachable"
    for sop_class in set(sop_classes):
        for syntax in ExplicitVRLittleEndian, ImplicitVRLittleEndian:  # apart, so that ours is used if it can be
            ae.add_requested_context(sop_class, syntax)
    name = f"{peer.ae_title} at {peer.host}:{peer.port}"
    try:
        association = ae.associate(
            peer.host, peer.port, ae_title=peer.ae_title, evt_handlers=[(evt.EVT_CONN_OPEN, send_at_once)]
        )
    except OSError as error:
        raise Unreachable(f"{name} cannot be found: {error.strerror}") from error
    if association.is_rejected:
        raise Unreachable(f"{name} rejected the association: does it know {calling_title}, and is its own title right?")
    if not association.is_established and not association.rejected_contexts:
        raise Unreachable(f"{name} does not answer")
    try:
        yield association
    finally:
        association.release()


def store(association: Association, file: Path, sop_class: str) -> str | None:
    """Send one object. Returns why the peer did not take it, if it did not."""
    if all(context.abstract_syntax != sop_class for context in association.accepted_contexts):
        return f"the PACS does not accept SOP class {sop_class}"
    status = association.send_c_store(file).get("Status")
    if status is None:
        return "the PACS broke off or did not answer"
    if status == _ALREADY_STORED or code_to_category(status) in ("Success", "Warning"):
        return None
    return f"the PACS answered 0x{status:04X}"
