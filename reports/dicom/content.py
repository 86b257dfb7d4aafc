"""Content items for a Structured Report.

A diseased eye needs thousands of them, most of them alike, so those that repeat are built and
encoded once, and shared. Nothing may change an item after it is made.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from io import BytesIO

import numpy as np
from highdicom import sr
from pydicom import Dataset, dcmwrite
from pydicom.filereader import read_dataset
from pydicom.sr.coding import Code

from reports.assessment import Spot
from reports.dicom import codes
from reports.observations import Observation
from reports.study import Eye, Source

_FINDING = Code("121071", "DCM", "Finding")
_GROUP = Code("125007", "DCM", "Measurement Group")


def as_encoded(dataset: Dataset) -> Dataset:
    """Stop pydicom from decoding everything inside, once for each level of nesting, when it writes this."""
    dataset.set_original_encoding(False, True, dataset._character_set)
    return dataset


def _encoded(item: Dataset) -> Dataset:
    stream = BytesIO()
    dcmwrite(stream, item, implicit_vr=False, little_endian=True)
    stream.seek(0)
    return read_dataset(stream, is_implicit_VR=False, is_little_endian=True)


@lru_cache(maxsize=1024)
def coded(name: Code, value: Code) -> Dataset:
    return _encoded(sr.CodeContentItem(name, value, "CONTAINS"))


@lru_cache(maxsize=4096)
def number(name: Code, value: float, unit: Code) -> Dataset:
    return _encoded(sr.NumContentItem(name, float(value), unit, relationship_type="CONTAINS"))


def observed(observation: Observation) -> Dataset:
    name, value = observation.name, observation.value
    return coded(name, value) if isinstance(value, Code) else number(name, value, observation.unit)


def text(name: Code, value: str) -> Dataset:
    return sr.TextContentItem(name, value, "CONTAINS")


@lru_cache(maxsize=256)
def day(name: Code, moment: datetime) -> Dataset:
    return text(name, moment.date().isoformat())


def finding(value: Code) -> Dataset:
    return coded(_FINDING, value)


@lru_cache
def site(structure: Code, eye: Eye | None) -> Dataset:
    return _encoded(sr.FindingSite(structure, codes.LATERALITIES.get(eye)))


@lru_cache
def time_point(name: str) -> Dataset:
    return _encoded(sr.TimePointContext(name)[0])


def image(source: Source) -> Dataset:
    return sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.uid)


def point(spot: Spot, source: Source) -> Dataset:
    # DICOM puts (0, 0) at the corner of the top left pixel, not at its centre.
    position = np.array([[spot.x, spot.y]]) + 0.5
    return sr.ImageRegion("POINT", position, sr.SourceImageForRegion(source.sop_class_uid, source.uid))


def container(name: Code, items: Iterable[Dataset], template: str | None = None) -> Dataset:
    result = sr.ContainerContentItem(
        name, is_content_continuous=False, template_id=template, relationship_type="CONTAINS"
    )
    result.add_new("ContentSequence", "SQ", list(items))
    return as_encoded(result)


def group(label: str, tracking_uid: str, items: Iterable[Dataset], region: Dataset | None = None) -> Dataset:
    """A measurement group: TID 1410 if it has a region, and otherwise TID 1501."""
    content = [*sr.TrackingIdentifier(tracking_uid, label), *items]
    return container(_GROUP, [*content, region], "1410") if region else container(_GROUP, content, "1501")
