"""Pixels in, typed findings out."""

from analysis.change.comparison import compare
from analysis.change.spots import lesion_views
from analysis.examination import examine, method_version
from analysis.findings import Photo
from analysis.registration.mosaic import same_eye
from analysis.registration.refusal import NoMatch
from analysis.registration.transform import register
from analysis.storage import dump_photo, load_photo

__all__ = [
    "NoMatch",
    "Photo",
    "compare",
    "dump_photo",
    "examine",
    "lesion_views",
    "load_photo",
    "method_version",
    "register",
    "same_eye",
]
