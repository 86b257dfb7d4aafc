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

COMMITMENT = "1.2.840.10008.1.20.1"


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
        usable = [
            s for s in proposal.transfer_syntax if sop_class not in PHOTOGRAPH_CLASSES or s in decodable_syntaxes()
        ]
        if prefer_lossless:
            usable.sort(key=lambda syntax: syntax in LOSSY_SYNTAXES)
        if usable:
            proposal.transfer_syntax = [usable[0]]
            supported.setdefault(sop_class, []).append(usable[0])
    contexts = [build_context(sop_class, syntaxes) for sop_class, syntaxes in supported.items()]
    for context in contexts:
        if context.abstract_syntax == COMMITMENT:  # a camera asks it of us, and the PACS calls back with its answer
            context.scu_role = context.scp_role = True
    return contexts


def _is_served(sop_class: uid.UID) -> bool:
    if uid_to_service_class(sop_class) is ServiceClass and sop_class.is_private:
        # A maker's own object, which would fail the camera's whole job if refused.
        register_uid(sop_class, f"Private_{sop_class.encode().hex()}", StorageServiceClass)
    return sop_class == COMMITMENT or uid_to_service_class(sop_class) in (StorageServiceClass, VerificationServiceClass)


@cache
def decodable_syntaxes() -> list[uid.UID]:
    syntaxes = []
    for syntax in uid.AllTransferSyntaxes:
        with suppress(NotImplementedError):
            if get_decoder(syntax).is_available:
                syntaxes.append(syntax)
    return syntaxes
