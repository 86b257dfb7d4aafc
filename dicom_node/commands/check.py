"""`retinode check`: try each part and each peer, and name the likely cure. It changes nothing."""

import socket
import stat
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus

from pydicom import uid
from pynetdicom import build_context
from rich.console import Console
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from dicom_node.association import CONNECT_SECONDS, associate, require
from dicom_node.errors import Refused, Unreachable, UserError
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.messaging.fhir import ask_server
from dicom_node.node import Node
from dicom_node.pacs import dimse, web
from dicom_node.settings import Address, Fhir, Hl7, Settings
from dicom_node.tls import client_context, server_context
from dicom_node.work.broker import celery_app, queue_length

RESULT_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.SegmentationStorage,
    uid.SecondaryCaptureImageStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.EncapsulatedPDFStorage,
)
_NOBODY = {"PatientID": "RETINODE-CHECK"}


def check(settings: Settings, console: Console) -> bool:
    passed = True
    for name, trial in _trials(settings):
        try:
            console.print(f"ok      {name}: {trial()}", soft_wrap=True)
        except (UserError, Unreachable, Refused) as error:
            console.print(f"FAILED  {name}: {error}", style="red", soft_wrap=True)
            passed = False
    return passed


def _trials(settings: Settings) -> Iterator[tuple[str, Callable[[], str]]]:
    yield "configuration", partial(_certificates, settings)
    yield "data folder", partial(_data_folder, settings)
    yield "database", partial(_database, settings)
    yield "broker", partial(_broker, settings)
    yield "models", partial(_models, settings)
    yield "PACS, results", partial(_results, settings)
    yield "PACS, priors", partial(_priors, settings)
    if settings.pacs.commitment:
        yield "PACS, commitment", partial(_commitment, settings)
    for title, address in settings.dicom.caller_addresses.items():
        yield f"camera {title}", partial(_camera, settings, title, address)
    if settings.hl7:
        yield "HL7", partial(_hl7, settings.hl7)
    if settings.fhir:
        yield "FHIR", partial(_fhir, settings.fhir)


def _certificates(settings: Settings) -> str:
    for server in filter(None, (settings.dicom.tls, settings.console.tls)):
        server_context(server)
    for client in filter(None, (peer.tls for peer in (settings.pacs, *settings.dicom.caller_addresses.values()))):
        client_context(client)
    return "valid"


def _data_folder(settings: Settings) -> str:
    folder = settings.data_dir
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"cannot write in {nearest} ({error.strerror}): give it to the node's user") from error
    if nearest != folder or not any(folder.iterdir()):
        return f"{folder} will be set up at the first start"
    if folder.stat().st_mode & stat.S_IRWXO:
        raise UserError(f"other users can enter {folder}: run chmod 700 on it")
    if (room := Node.open(settings).room()) < 0:
        raise UserError("free space is below the floor: make room, or set storage.retention_days")
    return f"{folder}, with {room / 2**30:.1f} GB above the floor"


def _database(settings: Settings) -> str:
    if not settings.database_url and not (settings.data_dir / "ledger.sqlite").exists():
        return "SQLite, to be made at the first start"
    ledger = Node.open(settings).ledger
    try:
        with ledger.reading() as session:
            session.execute(select(1))
        return f"{ledger.engine.name}, {'up to date' if ledger.is_current() else 'to be migrated at the next start'}"
    except DBAPIError as error:
        raise UserError(f"{str(error.orig).splitlines()[0]}: is it running, and database_url right?") from error


def _broker(settings: Settings) -> str:
    if not settings.broker_url:
        return "embedded"
    app = celery_app(Node.open(settings))
    try:
        with app.connection_for_write() as connection:
            return f"Redis, with {queue_length(app, connection)} messages waiting"
    except Exception as error:  # kombu and redis each have their own
        raise UserError(f"{error} Is Redis running, and are the address and password in broker_url right?") from error


def _models(settings: Settings) -> str:
    from analysis import examine
    from dicom_node.simulated_eye import photograph

    try:
        photo = examine(photograph("L", (), seed=1)[0], settings.method)
    except Exception as error:  # onnxruntime's have no common base
        raise UserError(f"they do not run ({error}): install Retinode again") from error
    if not photo.gradable:
        raise UserError("they misread the built-in photograph: install Retinode again")
    return f"{photo.version} reads the built-in photograph"


def _results(settings: Settings) -> str:
    if settings.pacs.results == "dicomweb":
        with web.finding(settings) as find:
            find("STUDY", _NOBODY, ["StudyInstanceUID"])
        return "DICOMweb answers; nothing was stored"
    with dimse.call_pacs(settings, list(map(build_context, RESULT_CLASSES))) as association:
        for sop_class in RESULT_CLASSES:
            require(association, sop_class, f"{sop_class.name}: allow it for {settings.dicom.ae_title} in the PACS")
    return f"{settings.pacs.ae_title} accepts every kind of result"


def _priors(settings: Settings) -> str:
    route = settings.pacs.priors
    if route == "off":
        return "not searched; only studies that the node has received are priors"
    with (web if route == "dicomweb" else dimse).finding(settings) as find:
        find("STUDY", _NOBODY, ["StudyInstanceUID"])
    if route == "dicomweb":
        return "QIDO-RS answers"
    model, service = (dimse.GET, "C-GET") if route == "get" else (dimse.MOVE, "C-MOVE")
    with dimse.call_pacs(settings, [build_context(model)]) as association:
        require(association, model, f"{service}: allow it in the PACS, or choose another route in pacs.priors")
    return f"C-FIND answers, and {service} is offered"


def _commitment(settings: Settings) -> str:
    with dimse.call_pacs(settings, [build_context(COMMITMENT)]) as association:
        require(association, COMMITMENT, "storage commitment: set pacs.commitment to false")
    return "offered"


def _camera(settings: Settings, title: str, address: Address) -> str:
    with associate(settings.dicom.ae_title, title, address, [build_context(COMMITMENT)], [COMMITMENT]) as association:
        require(association, COMMITMENT, "storage commitment results: is this its commitment port?")
    return "takes storage commitment results"


def _hl7(hl7: Hl7) -> str:
    try:
        socket.create_connection((hl7.host, hl7.port), CONNECT_SECONDS).close()
    except OSError as error:
        raise Unreachable(f"{hl7.host}:{hl7.port}: {error}: is the RIS's MLLP listener running there?") from error
    return f"{hl7.host}:{hl7.port} listens; nothing was sent"


def _fhir(fhir: Fhir) -> str:
    try:
        response = ask_server(
            "GET",
            f"{fhir.url.rstrip('/')}/metadata",
            fhir.token.get_secret_value() if fhir.token else None,
            timeout=CONNECT_SECONDS,
        )
    except ConnectionError as error:
        raise Unreachable(f"{error}: is fhir.url right?") from error
    if response.status_code != HTTPStatus.OK:
        raise Refused(f"{fhir.url} answered HTTP {response.status_code}: are fhir.url and fhir.token right?")
    return f"{fhir.url} answers; nothing was sent"
