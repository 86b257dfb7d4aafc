"""TLS for DICOM associations: version 1.2 or later, with Python's default ciphers."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dicom_node.errors import UserError
from dicom_node.settings import ClientTls, ServerTls


class _ListenerContext(ssl.SSLContext):
    def wrap_socket(self, sock: socket.socket, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        """pynetdicom would shake hands in its accepting thread, where one silent caller stops all the others."""
        return super().wrap_socket(sock, server_side=True, do_handshake_on_connect=False)


def server_context(tls: ServerTls) -> ssl.SSLContext:
    """With a `ca`, callers must show a certificate that it signed."""
    context = _ListenerContext(ssl.PROTOCOL_TLS_SERVER)
    with _loading(tls):
        context.load_cert_chain(tls.certificate, tls.private_key, password="")
        if tls.ca:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(tls.ca)
    return context


def client_context(tls: ClientTls) -> ssl.SSLContext:
    with _loading(tls):
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.private_key, password="")
    return context


@contextmanager
def _loading(tls: ClientTls | ServerTls) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        files = ", ".join(str(file) for _, file in tls if file)
        raise UserError(f"cannot load {files}: are they PEM, and the key theirs and unencrypted? {error}") from error
