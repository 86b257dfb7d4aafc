"""Sending one transaction to a FHIR server."""

import ssl
from http import HTTPStatus

import httpx
import msgspec

from dicom_node.messaging.refusal import Refusal, quoted

_JSON = "application/fhir+json"
_FAULTS_OF_CONTENT = HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY


class _Response(msgspec.Struct):
    status: str


class _Entry(msgspec.Struct):
    response: _Response


class _Answer(msgspec.Struct):
    type: str
    entry: list[_Entry]


def send_bundle(base_url: str, bundle: bytes, token: str | None = None, timeout: float = 30) -> Refusal | None:
    """None only if the server says that it stored every entry. Raises OSError if it is down or silent."""
    headers = {"Content-Type": _JSON, "Accept": _JSON, "Prefer": "return=minimal"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    authorities = ssl.create_default_context()  # the system's, where a hospital keeps its own
    try:
        # Straight to the configured server: no redirect, and no proxy from the environment.
        response = httpx.post(
            base_url, content=bundle, headers=headers, timeout=timeout, trust_env=False, verify=authorities
        )
    except httpx.HTTPError as error:  # its text may quote the token
        cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise ConnectionError(f"the FHIR server cannot be reached: {cause}") from None
    if not response.is_success:
        permanent = response.status_code in _FAULTS_OF_CONTENT
        return Refusal(f"the server answered HTTP {response.status_code}", quoted(response.text), permanent)
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except msgspec.DecodeError:  # a proxy's login page answers 200 too
        return Refusal("the answer is not a FHIR transaction response", quoted(response.text))
    stored = bool(answer.entry) and all(entry.response.status.startswith("2") for entry in answer.entry)
    if answer.type != "transaction-response" or not stored:
        return Refusal("the server did not store every entry", quoted(response.text))
    return None
