"""The measurement groups of a Structured Report, as encoded bytes.

A diseased eye needs thousands of content items, which as datasets cost more than its analysis.
So highdicom makes each kind of item once, and only the value that differs is encoded each time.
The bytes are Explicit VR Little Endian, and their text is ASCII, which suits every character set.
"""

import struct
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np
from highdicom import sr
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset
from pydicom.sr.coding import Code
from pydicom.tag import Tag

from assessment import Eye, Source, Spot
from reports import codes
from reports.observations import Observation

_FINDING = Code("121071", "DCM", "Finding")
_GROUP = Code("125007", "DCM", "Measurement Group")
_ITEM = b"\xfe\xff\x00\xe0"


def put_content(container: Dataset, items: Iterable[bytes]) -> None:
    content = _items(items)
    container["ContentSequence"] = RawDataElement(Tag("ContentSequence"), "SQ", len(content), content, 0, False, True)


def as_encoded(dataset: Dataset) -> Dataset:
    """Stop pydicom from decoding everything inside when it writes this."""
    dataset.set_original_encoding(False, True, dataset._character_set)
    return dataset


def encoded(dataset: Dataset) -> bytes:
    stream = DicomBytesIO()
    stream.is_little_endian, stream.is_implicit_VR = True, False
    write_dataset(stream, dataset)
    return stream.getvalue()


@lru_cache(maxsize=1024)
def coded(name: Code, value: Code) -> bytes:
    return encoded(sr.CodeContentItem(name, value, "CONTAINS"))


def number(name: Code, value: float, unit: Code) -> bytes:
    opening, units = _number_parts(name, unit)
    return opening + _sequence("MeasuredValueSequence", [units + _element("NumericValue", f"{value:g}")])


def observed(observation: Observation) -> bytes:
    name, value = observation.name, observation.value
    return coded(name, value) if isinstance(value, Code) else number(name, value, observation.unit)


@lru_cache(maxsize=256)
def text(name: Code, value: str) -> bytes:
    return encoded(sr.TextContentItem(name, value, "CONTAINS"))


def day(name: Code, moment: datetime) -> bytes:
    return text(name, moment.date().isoformat())


def finding(value: Code) -> bytes:
    return coded(_FINDING, value)


@lru_cache
def site(structure: Code, eye: Eye | None) -> bytes:
    return encoded(sr.FindingSite(structure, codes.LATERALITIES.get(eye)))


@lru_cache
def time_point(name: str) -> bytes:
    return encoded(sr.TimePointContext(name)[0])


def image(source: Source) -> bytes:
    return encoded(sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.uid))


def point(spot: Spot, source: Source) -> bytes:
    # DICOM puts (0, 0) at the corner of the top left pixel, not at its centre.
    before, after = _point_parts(source)
    return before + _element("GraphicData", [spot.x + 0.5, spot.y + 0.5]) + after


def group(label: str, tracking_uid: str, items: Iterable[bytes], region: bytes | None = None) -> bytes:
    """A measurement group: TID 1410 if it has a region, and otherwise TID 1501."""
    opening, labelled, identified = _group_parts("1410" if region else "1501")
    tracking = labelled + _element("TextValue", label), identified + _element("UID", tracking_uid)
    return opening + _sequence("ContentSequence", [*tracking, *items, *([region] if region else [])])


@lru_cache
def _number_parts(name: Code, unit: Code) -> tuple[bytes, bytes]:
    item = sr.NumContentItem(name, 0, unit, relationship_type="CONTAINS")
    return _before("MeasuredValueSequence", item), _before("FloatingPointValue", item.MeasuredValueSequence[0])


@lru_cache
def _point_parts(source: Source) -> tuple[bytes, bytes]:
    region = sr.ImageRegion("POINT", np.zeros((1, 2)), sr.SourceImageForRegion(source.sop_class_uid, source.uid))
    return _before("GraphicData", region), _element("GraphicType", "POINT")


@lru_cache
def _group_parts(template: str) -> tuple[bytes, bytes, bytes]:
    container = sr.ContainerContentItem(_GROUP, False, template, "CONTAINS")
    label, uid = sr.TrackingIdentifier("1.2", "label")
    return _before("ContentSequence", container), _before("TextValue", label), _before("UID", uid)


def _before(keyword: str, dataset: Dataset) -> bytes:
    return encoded(Dataset({element.tag: element for element in dataset if element.tag < Tag(keyword)}))


def _element(keyword: str, value: object) -> bytes:
    tag = Tag(keyword)
    return encoded(Dataset({tag: DataElement(tag, dictionary_VR(tag), value, validation_mode=config.IGNORE)}))


def _sequence(keyword: str, items: Iterable[bytes]) -> bytes:
    tag, content = Tag(keyword), _items(items)
    return struct.pack("<HH2s2xI", tag.group, tag.element, b"SQ", len(content)) + content


def _items(items: Iterable[bytes]) -> bytes:
    return b"".join(_ITEM + struct.pack("<I", len(item)) + item for item in items)
