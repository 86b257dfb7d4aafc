"""Sending one transaction to a FHIR server."""

from http import HTTPStatus

import msgspec
import requests

from dicom_node.messaging.negative_ack import NegativeAck, quoted
from dicom_node.web_session import direct

_JSON = "application/fhir+json"
_FAULTS_OF_CONTENT = HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY


class _Response(msgspec.Struct):
    status: str


class _Entry(msgspec.Struct):
    response: _Response


class _Answer(msgspec.Struct):
    type: str
    entry: list[_Entry]


def ask_server(
    method: str, url: str, token: str | None, body: bytes | None = None, timeout: float = 30
) -> requests.Response:
    """Raises ConnectionError if the server is down or silent. No redirect is followed."""
    headers = {"Accept": _JSON} | ({"Content-Type": _JSON, "Prefer": "return=minimal"} if body else {})
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        with direct(requests.Session()) as session:
            return session.request(method, url, data=body, headers=headers, timeout=timeout, allow_redirects=False)
    except (requests.RequestException, UnicodeError) as error:  # its text may quote the token
        cause = str(error) if isinstance(error, requests.ConnectionError) else type(error).__name__
        raise ConnectionError(f"the FHIR server cannot be reached: {cause}") from None


def send_bundle(base_url: str, bundle: bytes, token: str | None = None, timeout: float = 30) -> NegativeAck | None:
    """None only if the server says that it stored every entry. Raises OSError if it is down or silent."""
    response = ask_server("POST", base_url, token, bundle, timeout)
    if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
        permanent = response.status_code in _FAULTS_OF_CONTENT
        return NegativeAck(f"the server answered HTTP {response.status_code}", quoted(response.text), permanent)
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except msgspec.DecodeError:  # a proxy's login page answers 200 too
        return NegativeAck("the answer is not a FHIR transaction response", quoted(response.text))
    stored = bool(answer.entry) and all(entry.response.status.startswith("2") for entry in answer.entry)
    if answer.type != "transaction-response" or not stored:
        return NegativeAck("the server did not store every entry", quoted(response.text))
    return None
