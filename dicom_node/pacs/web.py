"""QIDO-RS, WADO-RS and STOW-RS, as their user."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from io import BytesIO
from itertools import chain
from pathlib import Path

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, dcmread
from pydicom.datadict import tag_for_keyword

from dicom_node.association import CONNECT_SECONDS, QUERY_SECONDS, TRANSFER_SECONDS
from dicom_node.errors import Refused, Unreachable
from dicom_node.pacs.catalogue import Find, Listed
from dicom_node.settings import Settings
from dicom_node.web_session import direct


@contextmanager
def storing(settings: Settings) -> Iterator[Callable[[Path], None]]:
    with _client(settings, TRANSFER_SECONDS) as client:

        def store(file: Path) -> None:
            dataset = dcmread(file)
            with _asking("STOW-RS"):
                response = client.store_instances([dataset])
            if response.get("FailedSOPSequence"):
                raise Refused("the PACS answered STOW-RS, but did not store the object")

        yield store


@contextmanager
def finding(settings: Settings) -> Iterator[Find]:
    with _client(settings, QUERY_SECONDS) as client:

        def find(level: str, keys: Mapping[str, str], wanted: Sequence[str]) -> list[Dataset]:
            with _asking("QIDO-RS"):
                if level == "STUDY":
                    filters = ({"PatientID": spelling} for spelling in _spellings(keys["PatientID"]))
                    found = (client.search_for_studies(search_filters=each, fields=wanted) for each in filters)
                    answers = list(chain.from_iterable(found))
                elif level == "SERIES":
                    answers = client.search_for_series(keys["StudyInstanceUID"], fields=wanted)
                else:
                    series = keys["StudyInstanceUID"], keys["SeriesInstanceUID"]
                    answers = client.search_for_instances(*series, fields=wanted)
                tags = {f"{tag_for_keyword(keyword):08X}" for keyword in (*keys, *wanted)}
                return [Dataset.from_json({tag: answer[tag] for tag in tags & answer.keys()}) for answer in answers]

        yield find


def get(settings: Settings, objects: Sequence[Listed], keep: Callable[[bytes], None]) -> None:
    with _client(settings, TRANSFER_SECONDS) as client:
        for item in objects:
            content = BytesIO()
            with _asking("WADO-RS"):
                client.retrieve_instance(item.study_uid, item.series_uid, item.uid).save_as(content)
            keep(content.getvalue())


def _spellings(patient_id: str) -> set[str]:
    """Orthanc 1.10 decodes no escapes in a query, so it finds an ID such as "12/345" only as "12?345"."""
    loose = re.sub(r"[^\w.~*-]", "?", re.sub(r"[^ -~]+", "*", patient_id))  # its index holds only ASCII
    return {patient_id, loose} if loose.strip("*?") else {patient_id}


class _Session(requests.Session):
    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        request.url = request.url.replace("%3F", "?").replace("%2A", "*")  # which a query need not escape
        return super().prepare_request(request)


@contextmanager
def _client(settings: Settings, seconds: float) -> Iterator[DICOMwebClient]:
    pacs = settings.pacs
    assert pacs.dicomweb_url
    with direct(_Session()) as session:
        if pacs.dicomweb_authorization:
            session.headers["Authorization"] = pacs.dicomweb_authorization.get_secret_value()
        if pacs.tls and pacs.tls.ca:
            session.verify = str(pacs.tls.ca)
        if pacs.tls and pacs.tls.certificate:
            session.cert = str(pacs.tls.certificate), str(pacs.tls.private_key or pacs.tls.certificate)
        url, timeout = pacs.dicomweb_url.rstrip("/"), (CONNECT_SECONDS, seconds)
        client = DICOMwebClient(url, session, permissive_uid=True, timeout=timeout)
        client.set_http_retry_params(max_attempts=1, retriable_error_codes=())  # the job does the retrying
        yield client


@contextmanager
def _asking(service: str) -> Iterator[None]:
    """The library's messages are left out, since they quote a URL with the patient's ID."""
    try:
        yield
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 0
        hint = ": check pacs.dicomweb_authorization" if status in (401, 403) else ""
        kind = Unreachable if status == HTTPStatus.SERVICE_UNAVAILABLE else Refused
        raise kind(f"the PACS answered {service} with HTTP {status}{hint}") from None
    except ValueError, LookupError, AttributeError:
        raise Refused(f"the PACS's answer to {service} cannot be read: is pacs.dicomweb_url right?") from None
    except requests.RequestException as error:
        raise Unreachable(f"the PACS does not answer {service} ({type(error).__name__})") from None
