"""Reading result objects as an outsider would: by pydicom and the validators alone."""

import subprocess

import numpy as np


def name(item):
    return item.ConceptNameCodeSequence[0].CodeMeaning


def walk(item):
    for child in item.get("ContentSequence", []):
        yield child
        yield from walk(child)


def value(item):
    match item.ValueType:
        case "CODE":
            return item.ConceptCodeSequence[0].CodeValue
        case "NUM":
            return float(item.MeasuredValueSequence[0].NumericValue)
        case "SCOORD":
            return tuple(item.GraphicData)
        case "IMAGE":
            return item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
    return item.get("TextValue") or item.get("UID")


def values(report, concept):
    return [value(item) for item in walk(report) if name(item) == concept]


def impression(report):
    """All of the report's prose, the impression first."""
    (summary,) = (item for item in report.ContentSequence if name(item) == "Qualitative Evaluations")
    return "\n".join(item.TextValue for item in summary.ContentSequence if item.ValueType == "TEXT")


def groups(report):
    """Each measurement group, as its concepts' names and values."""
    found = (item for item in walk(report) if name(item) == "Measurement Group")
    return [{name(item): value(item) for item in walk(group)} for group in found]


def summary(report, eye):
    return next(group for group in groups(report) if group["Tracking Identifier"] == f"{eye} eye")


def lesions(report, change=None):
    found = (group for group in groups(report) if "Finding" in group)
    return [group for group in found if change in (None, group.get("Change since the prior"))]


def masks(segmentation):
    """Each segment's mask by its label. An empty segment has no frame."""
    shape = segmentation.Rows, segmentation.Columns
    labels = {segment.SegmentNumber: segment.SegmentLabel for segment in segmentation.SegmentSequence}
    found = {label: np.zeros(shape, bool) for label in labels.values()}
    (shared,) = segmentation.SharedFunctionalGroupsSequence
    frames = segmentation.pixel_array.reshape(-1, *shape)
    for frame, groups in zip(frames, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        (segment,) = groups.get("SegmentIdentificationSequence") or shared.SegmentIdentificationSequence
        found[labels[segment.ReferencedSegmentNumber]] = frame > 0
    return found


def source_of(segmentation):
    return segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence[0].ReferencedSOPInstanceUID


def validator_errors(file):
    """dciodvfy exits with 0 whatever it finds."""
    lines = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr.splitlines()
    assert lines, "dciodvfy always names the object, so it did not run"
    return [line for line in lines if "Error" in line]


def pdf_text(pdf):
    """Its words in reading order, on one line."""
    return " ".join(_pdftotext(pdf).split())


def pdf_pages(pdf):
    return _pdftotext(pdf).count("\f")


def _pdftotext(pdf):
    return subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
