"""Which of a sender's proposals the receiver accepts."""

from contextlib import suppress
from functools import cache

from pydicom import uid
from pydicom.pixels import get_decoder
from pynetdicom import build_context, register_uid
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass, VerificationServiceClass
from pynetdicom.sop_class import uid_to_service_class

from dicom_node.intake.header import LOSSY_SYNTAXES, PHOTOGRAPH_CLASSES


def answer(proposals: list[PresentationContext], prefer_lossless: bool) -> list[PresentationContext]:
    """Narrow each proposal to the sender's first usable syntax, and return the contexts to support.

    pynetdicom would impose our order, which makes some senders compress lossily and others
    decompress what they cannot.
    """
    supported: dict[uid.UID, list[str]] = {}
    for proposal in proposals:
        sop_class = proposal.abstract_syntax
        if sop_class is None or not _is_served(sop_class):
            continue
        # What comes along with the photographs is only kept, so it may be in any syntax.
        usable = [s for s in proposal.transfer_syntax if sop_class not in PHOTOGRAPH_CLASSES or s in _decodable()]
        if prefer_lossless:
            usable.sort(key=lambda syntax: syntax in LOSSY_SYNTAXES)
        if usable:
            proposal.transfer_syntax = [usable[0]]
            supported.setdefault(sop_class, []).append(usable[0])
    return [build_context(sop_class, syntaxes) for sop_class, syntaxes in supported.items()]


def _is_served(sop_class: uid.UID) -> bool:
    if uid_to_service_class(sop_class) is ServiceClass and sop_class.is_private:
        # A maker's own object, which would fail the camera's whole job if refused.
        register_uid(sop_class, f"Private_{sop_class.encode().hex()}", StorageServiceClass)
    return uid_to_service_class(sop_class) in (StorageServiceClass, VerificationServiceClass)


@cache
def _decodable() -> set[uid.UID]:
    syntaxes = set()
    for syntax in uid.AllTransferSyntaxes:
        with suppress(NotImplementedError):
            if get_decoder(syntax).is_available:
                syntaxes.add(syntax)
    return syntaxes
