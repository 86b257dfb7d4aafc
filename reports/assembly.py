"""The DICOM documents of one revision."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from highdicom._standard_utils import get_module_attribute_map
from pydicom import Dataset

from assessment import Assessment, PhotoOf
from reports.dicom.encapsulated_pdf import encapsulated_pdf
from reports.dicom.key_objects import key_objects, rejection_note
from reports.dicom.secondary_capture import overlay
from reports.dicom.segmentation import segmentation
from reports.dicom.structured_report import structured_report
from reports.pdf.report import pdf_report
from reports.revision import Revision

__all__ = ["documents", "load_standard", "rejection_note"]


@cache
def load_standard() -> None:
    """Read highdicom's tables before a document waits for them, and spare the collector their million objects."""
    gc.disable()
    get_module_attribute_map()
    gc.freeze()
    gc.enable()


def documents(
    assessment: Assessment, photo_of: PhotoOf, revision: Revision, *, spare_core: bool = False
) -> Iterator[Dataset]:
    """The Structured Report comes last, so whoever sees it has the rest.

    `photo_of` gives the prior's photographs too, or raises LookupError if they are gone. A `spare_core`
    draws the pictures while the segmentations are made.
    """

    def pictures() -> list[Dataset]:
        overlays = [overlay(assessment, eye, photo_of, revision) for eye in assessment.eyes if eye.photographs]
        keys = [key_objects(assessment, revision)] if assessment.photographs else []
        return [*overlays, *keys, encapsulated_pdf(assessment, pdf_report(assessment, photo_of, revision), revision)]

    with ThreadPoolExecutor(1) as pool:
        drawn = pool.submit(pictures).result if spare_core else pictures
        for eye in assessment.eyes:
            for photograph in eye.photographs:
                if "not_fundus" not in photograph.defects:
                    yield segmentation(assessment, eye, photograph, photo_of(photograph.source), revision)
        yield from drawn()
    yield structured_report(assessment, revision)
