"""DICOM or DICOMweb, as configured."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from dicom_node.pacs import dimse, web
from dicom_node.pacs.catalogue import Find
from dicom_node.settings import Settings


def finding(settings: Settings) -> AbstractContextManager[Find]:
    pacs = settings.pacs
    by_web = pacs.priors == "dicomweb" or (pacs.priors == "off" and pacs.results == "dicomweb")
    return web.finding(settings) if by_web else dimse.finding(settings)


def storing(settings: Settings, contexts: Iterable[tuple[str, str]]) -> AbstractContextManager[Callable[[Path], None]]:
    return web.storing(settings) if settings.pacs.results == "dicomweb" else dimse.storing(settings, contexts)
