"""Wrapping a plain picture as DICOM, so that results have an object to refer to."""

from datetime import datetime
from pathlib import Path

import highdicom as hd
import PIL.Image
from PIL.ExifTags import IFD, Base
from pydicom import Dataset

from analysis import Image
from assessment import Source, Study
from reports import file_under


def taken_at(path: Path) -> datetime | None:
    """When the camera says that it took the picture."""
    try:
        with PIL.Image.open(path) as picture:
            return datetime.strptime(picture.getexif().get_ifd(IFD.Exif)[Base.DateTimeOriginal], "%Y:%m:%d %H:%M:%S")
    except OSError, KeyError, TypeError, ValueError:
        return None


def secondary_capture(rgb: Image, source: Source, study: Study) -> Dataset:
    capture = hd.sc.SCImage(
        pixel_array=rgb,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=study.uid,
        series_instance_uid=source.series_uid,
        series_number=1,
        sop_instance_uid=source.uid,
        instance_number=source.instance_number or 1,
        manufacturer="",
    )
    capture.Laterality = ""
    file_under(study, capture)
    return capture
