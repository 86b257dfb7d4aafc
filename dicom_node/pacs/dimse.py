"""C-STORE, C-FIND, C-GET and C-MOVE, as their user."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.filereader import read_file_meta_info
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from dicom_node.association import QUERY_SECONDS, accepted_syntaxes, associate, check_status, require
from dicom_node.errors import Refused
from dicom_node.intake.header import PHOTOGRAPH_CLASSES
from dicom_node.intake.negotiation import decodable_syntaxes
from dicom_node.pacs.catalogue import Find, Listed
from dicom_node.settings import Settings

FIND, MOVE, GET = (f"1.2.840.10008.5.1.4.1.2.2.{service}" for service in (1, 2, 3))
"""Of the study root."""
_ALREADY_STORED = 0x0111

_config.STORE_SEND_CHUNKED_DATASET = True  # a file then goes out byte for byte, and is never held in memory
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False


def call_pacs(
    settings: Settings,
    contexts: Sequence[PresentationContext],
    provided: Sequence[str] = (),
    handlers: Sequence[evt.EventHandlerType] = (),
) -> AbstractContextManager[Association]:
    return associate(settings.dicom.ae_title, settings.pacs.ae_title, settings.pacs, contexts, provided, handlers)


def context_of(file: Path) -> tuple[str, str]:
    """Its SOP class and transfer syntax."""
    meta = read_file_meta_info(file)
    return meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID


@contextmanager
def storing(settings: Settings, contexts: Iterable[tuple[str, str]]) -> Iterator[Callable[[Path], None]]:
    wanted = set(contexts)
    wanted |= {(sop_class, ImplicitVRLittleEndian) for sop_class, syntax in wanted if syntax == ExplicitVRLittleEndian}
    with call_pacs(settings, [build_context(*context) for context in sorted(wanted)]) as association:

        def store(file: Path) -> None:
            sop_class, syntax = context_of(file)
            accepted = accepted_syntaxes(association, sop_class)
            if syntax not in accepted and not (syntax == ExplicitVRLittleEndian and ImplicitVRLittleEndian in accepted):
                raise Refused(f"{settings.pacs.ae_title} does not accept SOP class {sop_class} in syntax {syntax}")
            response = association.send_c_store(file if syntax in accepted else dcmread(file))
            if "Status" not in response:  # perhaps over this one object, which must then not hold up the rest
                raise Refused(f"{settings.pacs.ae_title} broke off or did not answer C-STORE")
            if response.Status != _ALREADY_STORED:
                check_status(association, response, "C-STORE")

        yield store


@contextmanager
def finding(settings: Settings) -> Iterator[Find]:
    with call_pacs(settings, [build_context(FIND)]) as association:
        association.dimse_timeout = QUERY_SECONDS

        def find(level: str, keys: Mapping[str, str], wanted: Sequence[str]) -> list[Dataset]:
            require(association, FIND, "C-FIND")
            answers = []
            for response, answer in association.send_c_find(_identifier(level, keys, wanted), FIND):
                check_status(association, response, "C-FIND")
                answers += [answer] if answer else []
            return answers

        yield find


def get(settings: Settings, objects: Sequence[Listed], keep: Callable[[bytes], None]) -> None:
    """Each syntax is offered apart, so that the PACS sends what it holds as it is."""
    failures: list[Exception] = []

    def on_store(event: evt.Event) -> int:
        try:
            spooled = event.request._dataset_path  # set in a process that also receives
            keep(spooled.read_bytes() if isinstance(spooled, Path) else event.encoded_dataset())
        except Exception as error:  # pynetdicom would swallow it
            failures.append(error)
            return 0xA700
        return 0

    classes = sorted(PHOTOGRAPH_CLASSES)
    contexts = [build_context(sop_class, syntax) for sop_class in classes for syntax in decodable_syntaxes()]
    with call_pacs(settings, [build_context(GET), *contexts], classes, [(evt.EVT_C_STORE, on_store)]) as association:
        for item in objects:
            require(association, GET, 'C-GET: set pacs.priors to "move" or "dicomweb"')
            responses = list(association.send_c_get(_identifier("IMAGE", item.keys), GET))
            if failures:
                raise failures[0]
            check_status(association, responses[-1][0], "C-GET")


def move(settings: Settings, objects: Sequence[Listed]) -> None:
    """The objects go to the receiver."""
    title = settings.dicom.ae_title
    with call_pacs(settings, [build_context(MOVE)]) as association:
        for item in objects:
            require(association, MOVE, 'C-MOVE: set pacs.priors to "get" or "dicomweb"')
            *_, (response, _) = association.send_c_move(_identifier("IMAGE", item.keys), title, MOVE)
            try:
                check_status(association, response, "C-MOVE")
            except Refused as refusal:
                raise Refused(f"{refusal}: does it know {title} as a destination?") from None


def _identifier(level: str, keys: Mapping[str, str], wanted: Sequence[str] = ()) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = level
    if not all(value.isascii() for value in keys.values()):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in {**dict.fromkeys(wanted, ""), **keys}.items():
        identifier.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return identifier
