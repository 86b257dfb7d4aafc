"""The senders, against scripted peers on loopback."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from dicom_node.messaging.fhir import send_bundle
from dicom_node.messaging.mllp import send_oru

MESSAGE = "MSH|^~\\&|RETINODE||||20250310||ORU^R01|ID1|P|2.5.1\rPID|1||7||Müller\rOBX|1|TX|||".encode() + b"x" * 300_000
STORED = {"type": "transaction-response", "entry": [{"response": {"status": "201 Created"}}]}


@contextmanager
def serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.timeout = 30
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        yield server.server_address[1]
        thread.join()


def hl7_exchange(answer, timeout=30, hang_up=False):
    received = bytearray()

    class Listener(socketserver.BaseRequestHandler):
        def handle(self):
            while not received.endswith(b"\x1c\r") and (piece := self.request.recv(65536)):
                received.extend(piece)
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for byte in answer:  # an answer may come in any pieces
                self.request.sendall(bytes([byte]))
            if not hang_up:
                self.request.recv(1)

    with serving(Listener) as port:
        refusal = send_oru("127.0.0.1", port, MESSAGE, timeout)
    assert received == b"\x0b" + MESSAGE + b"\x1c\r"
    return refusal


def acknowledgement(body, ending="\r"):
    return f"\x0bMSH|^~\\&|RIS||||20250310||ACK|9|P|2.5.1{ending}{body}{ending}\x1c\r".encode("latin-1")


def fhir_exchange(status, body):
    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(
                (self.path, self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    seen = []
    with serving(Server) as port:
        refusal = send_bundle(f"http://127.0.0.1:{port}/fhir", b"{}", "made-up")
    assert seen == [("/fhir", "Bearer made-up", b"{}")]
    return refusal


@pytest.mark.parametrize(("code", "ending"), [("AA", "\r"), ("CA", "\r"), ("AA", "\r\n"), ("AA", "\n")])
def test_an_acknowledgement_of_this_message_is_delivery(code, ending):
    assert hl7_exchange(acknowledgement(f"MSA|{code}|ID1", ending)) is None


@pytest.mark.parametrize(("code", "permanent"), [("AE", True), ("CR", True), ("AR", False), ("CE", False)])
def test_a_negative_acknowledgement_is_a_refusal_whose_summary_names_no_patient(code, permanent):
    refusal = hl7_exchange(acknowledgement(f"MSA|{code}|ID1|No order\rERR|||204|E||||Müller is unknown"))
    assert (refusal.summary, refusal.permanent) == (f"the receiver answered {code}", permanent)
    assert "No order" in refusal.detail and "ller is unknown" in refusal.detail


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (acknowledgement("MSA|AA|ID2"), "another message"),
        (acknowledgement("MSA|AA"), "another message"),
        (acknowledgement("MSA|AE"), "answered AE"),
        (acknowledgement("MSA|OK|ID1"), "unknown code"),
        (acknowledgement("PID|1"), "not an HL7 acknowledgement"),
        (b"\x0b\x1c\r", "not an HL7 acknowledgement"),
        (b"hello\x1c\r", "not one MLLP block"),
    ],
)
def test_no_other_answer_passes_for_delivery(answer, words):
    assert words in hl7_exchange(answer).summary


def test_a_silent_or_vanishing_listener_is_an_outage():
    with pytest.raises(OSError, match="did not answer"):
        hl7_exchange(b"", timeout=1)
    with pytest.raises(OSError, match="closed the connection"):
        hl7_exchange(acknowledgement("MSA|AA|ID1")[:-2], hang_up=True)


def test_a_peer_that_is_down_is_an_outage():
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        port = unopened.getsockname()[1]
        with pytest.raises(ConnectionRefusedError):
            send_oru("127.0.0.1", port, MESSAGE)
        with pytest.raises(ConnectionError, match="cannot be reached"):
            send_bundle(f"http://127.0.0.1:{port}", b"{}")


def test_a_stored_transaction_is_delivery():
    assert fhir_exchange(200, STORED) is None


@pytest.mark.parametrize(
    ("status", "body", "permanent"),
    [
        (422, "Müller is unknown", True),
        (401, "", False),
        (503, "", False),
        (307, STORED, False),
        (200, "<html>Log in</html>", False),
        (200, STORED | {"entry": [{"response": {"status": "409"}}]}, False),
        (200, STORED | {"entry": []}, False),
    ],
)
def test_anything_else_from_a_fhir_server_is_a_refusal(status, body, permanent):
    refusal = fhir_exchange(status, body)
    assert refusal.permanent == permanent
    assert "Müller" not in refusal.summary
