from . import (
    codes as codes,
    fonts as fonts,
    narrative as narrative,
    observations as observations,
    product as product,
    wording as wording,
)
from .assembly import documents as documents, load_standard as load_standard, rejection_note as rejection_note
from .dicom.header import file_under as file_under, instance_reference as instance_reference
from .dicom.structured_report import structured_report as structured_report
from .messages.fhir import bundle as bundle
from .messages.hl7 import oru as oru
from .messages.routing import Routing as Routing, Systems as Systems
from .pictures.marks import MARKS as MARKS, Mark as Mark, mark_of as mark_of, strokes as strokes
from .product import NAME as NAME, VERSION as VERSION
from .revision import Revision as Revision
from .wording import person as person
