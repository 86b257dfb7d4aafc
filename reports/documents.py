"""The documents of one revision."""

from collections.abc import Callable, Iterator

from pydicom import Dataset

from analysis.findings import Photo
from reports.assessment import Assessment
from reports.dicom.segmentation import segmentation
from reports.dicom.structured_report import structured_report
from reports.revision import Revision
from reports.study import Source


def documents(assessment: Assessment, photo_of: Callable[[Source], Photo], revision: Revision) -> Iterator[Dataset]:
    """A segmentation for each fundus photograph, then the report: whoever sees the report has the rest."""
    for eye in assessment.eyes:
        for photograph in eye.photographs:
            if "not_fundus" not in photograph.defects:
                yield segmentation(assessment, eye, photograph, photo_of(photograph.source), revision)
    yield structured_report(assessment, revision)
