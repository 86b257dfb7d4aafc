"""Calling a DICOM peer."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydicom import Dataset
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.status import code_to_category

from dicom_node.errors import Refused, Unreachable
from dicom_node.settings import Address
from dicom_node.tls import client_context

CONNECT_SECONDS, QUERY_SECONDS, TRANSFER_SECONDS = 5, 10, 30
"""Short, because a worker that waits on a silent peer examines nothing."""
PDU_BYTES = 2**20


def quicken(event: evt.Event) -> None:
    """Nagle's algorithm would hold each message back for about 40 ms, and pynetdicom reads 4 KB at a time."""
    transport = event.assoc.dul.socket
    assert transport and transport.socket
    connection = transport.socket
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def receive(nr_bytes: int) -> bytearray:
        received = bytearray()
        while len(received) < nr_bytes and (piece := connection.recv(min(nr_bytes - len(received), PDU_BYTES))):
            received += piece
        return received

    transport.recv = receive  # type: ignore[method-assign]


@contextmanager
def associate(
    calling_title: str,
    called_title: str,
    address: Address,
    contexts: Sequence[PresentationContext],
    provided: Sequence[str] = (),
    handlers: Sequence[evt.EventHandlerType] = (),
) -> Iterator[Association]:
    """`provided` lists the SOP classes for which we, though calling, are the provider."""
    ae, name = AE(calling_title), f"{called_title} at {address.host}:{address.port}"
    ae.connection_timeout, ae.acse_timeout, ae.dimse_timeout = CONNECT_SECONDS, QUERY_SECONDS, TRANSFER_SECONDS
    try:
        association = ae.associate(
            address.host,
            address.port,
            [build_context(Verification), *contexts],  # so that a peer which takes none of the rest still answers
            ae_title=called_title,
            max_pdu=PDU_BYTES,
            ext_neg=[build_role(sop_class, scp_role=True) for sop_class in provided],
            tls_args=(client_context(address.tls), address.host) if address.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, quicken), *handlers],
        )
    except OSError as error:
        raise Unreachable(f"{name} cannot be found: {error.strerror}") from error
    if association.is_rejected:
        raise Unreachable(f"{name} rejected the association: does it know {calling_title}, and is its own title right?")
    if not association.is_established and not association.rejected_contexts:
        hint = ", or the two certificates are not trusted" if address.tls else ""
        raise Unreachable(f"{name} does not answer: it is down, or its host or port is wrong{hint}")
    try:
        yield association
    finally:
        association.release()


def accepted_syntaxes(association: Association, sop_class: str) -> set[str]:
    if association.accepted_contexts and not association.is_established:
        raise Unreachable(f"{association.acceptor.ae_title} broke off")
    return {
        context.transfer_syntax[0] for context in association.accepted_contexts if context.abstract_syntax == sop_class
    }


def require(association: Association, sop_class: str, service: str) -> None:
    if not accepted_syntaxes(association, sop_class):
        raise Refused(f"{association.acceptor.ae_title} does not accept {service}")


def check_status(association: Association, response: Dataset, request: str) -> None:
    """The peer's error comment is left out, since it may quote the patient."""
    peer, status = association.acceptor.ae_title, response.get("Status")
    if status is None:
        raise Unreachable(f"{peer} broke off or did not answer {request}: does it allow that to this node?")
    if code_to_category(status) not in ("Success", "Warning", "Pending"):
        raise Refused(f"{peer} answered {request} with 0x{status:04X}")
