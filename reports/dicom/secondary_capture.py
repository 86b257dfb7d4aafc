"""One eye's overlay, as an image that any viewer shows."""

import highdicom as hd
from pydicom import Dataset

from assessment import Assessment, EyeAssessment, PhotoOf, derived_uid
from reports import narrative, wording
from reports.dicom.header import file_under, instance_reference
from reports.dicom.series import series
from reports.pictures.overlay import key_photographs
from reports.pictures.sheet import draw_sheet
from reports.revision import Revision


def overlay(assessment: Assessment, eye: EyeAssessment, photo_of: PhotoOf, revision: Revision) -> Dataset:
    capture = hd.sc.SCImage(
        pixel_array=draw_sheet(assessment, eye, photo_of, revision),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=assessment.study.uid,
        sop_instance_uid=derived_uid(revision.uid, "overlay", eye.eye),
        instance_number=[each.eye for each in assessment.eyes].index(eye.eye) + 1,
        **series(assessment, revision, "OT"),
    )
    if eye.eye:
        capture.ImageLaterality = eye.eye
    else:
        capture.Laterality = ""
    sources = [item.source for item in key_photographs(eye)]
    capture.SourceImageSequence = list(map(instance_reference, sources))
    capture.LossyImageCompression = "01" if any(source.lossy for source in sources) else "00"
    capture.ImageComments = f"{wording.EYES[eye.eye]}: {narrative.summarise(assessment, eye)} {wording.DISCLAIMER}"
    file_under(assessment.study, capture)
    return capture
