"""Key Object Selections: the photographs that matter, and the note that rejects our own results."""

from collections.abc import Sequence
from typing import Any

from highdicom import ko
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import UID, ComprehensiveSRStorage, EncapsulatedPDFStorage, KeyObjectSelectionDocumentStorage

from assessment import Assessment, Source, Study, derived_uid
from reports import codes, narrative, wording
from reports.dicom.header import file_under, reference_to
from reports.dicom.series import described_series, device_observer, series
from reports.pictures.overlay import key_photographs
from reports.revision import Revision

_NOT_IMAGES: tuple[UID, ...] = ComprehensiveSRStorage, EncapsulatedPDFStorage, KeyObjectSelectionDocumentStorage


def key_objects(assessment: Assessment, revision: Revision) -> Dataset:
    sources = [item.source for eye in assessment.eyes for item in key_photographs(eye)]
    words = [*narrative.impression(assessment), narrative.standing(assessment, revision), wording.DISCLAIMER]
    return _selection(assessment.study, codes.OF_INTEREST, sources, " ".join(words), series(assessment, revision, "KO"))


def rejection_note(study: Study, rejected: Sequence[Source], reason: str, revision: Revision) -> Dataset:
    """Asks an archive that follows IHE's Imaging Object Change Management to hide objects of ours."""
    own_series = described_series(revision, "rejection", "withdrawn: rejection note")
    words = f"{wording.one_line(reason)} {wording.DISCLAIMER}".strip()
    return _selection(study, codes.REJECTED_FOR_SAFETY, rejected, words, own_series)


def _selection(
    study: Study, title: Code, sources: Sequence[Source], description: str, own_series: dict[str, Any]
) -> Dataset:
    references = list(map(reference_to, dict.fromkeys(sources)))
    for reference in references:
        if reference.SOPClassUID not in _NOT_IMAGES:  # highdicom knows an image by its size
            reference.Rows = reference.Columns = 1
    content = ko.KeyObjectSelection(title, references, None, device_observer(), description)
    uid = derived_uid(own_series["series_instance_uid"], 1)
    document = ko.KeyObjectSelectionDocument(references, content, sop_instance_uid=uid, instance_number=1, **own_series)
    for item in document.ContentSequence:
        if item.ValueType in ("IMAGE", "COMPOSITE"):
            del item.ConceptNameCodeSequence  # TID 2010 forbids a purpose of reference
    file_under(study, document, description)
    return document
