"""The DICOM documents of one revision."""

from collections.abc import Iterator
from functools import lru_cache

from pydicom import Dataset

from reports.assessment import Assessment
from reports.dicom.encapsulated_pdf import encapsulated_pdf
from reports.dicom.key_objects import key_objects, rejection_note
from reports.dicom.secondary_capture import overlay
from reports.dicom.segmentation import segmentation
from reports.dicom.structured_report import structured_report
from reports.pdf.report import pdf_report
from reports.revision import Revision
from reports.visit import PhotoOf

__all__ = ["documents", "rejection_note"]

_PHOTOS_HELD = 12  # about 15 MB each


def documents(assessment: Assessment, photo_of: PhotoOf, revision: Revision) -> Iterator[Dataset]:
    """The Structured Report comes last, so whoever sees it has the rest.

    `photo_of` gives the prior's photographs too, or raises LookupError if they are gone.
    """
    photo_of = lru_cache(_PHOTOS_HELD)(photo_of)
    for eye in assessment.eyes:
        for photograph in eye.photographs:
            if "not_fundus" not in photograph.defects:
                yield segmentation(assessment, eye, photograph, photo_of(photograph.source), revision)
    for eye in assessment.eyes:
        if eye.photographs:
            yield overlay(assessment, eye, photo_of, revision)
    if assessment.photographs:
        yield key_objects(assessment, revision)
    yield encapsulated_pdf(assessment, pdf_report(assessment, photo_of, revision), revision)
    yield structured_report(assessment, revision)
