"""Simulated studies, as a camera would send them."""

from functools import cache

import cv2

from assessment.study import Patient, Study
from assessment.uids import new_uid
from dicom_node import simulated_eye
from dicom_node.demo.camera import ophthalmic_photograph

PATIENT = Patient("ID-4711", name="Quillfeather^Zebedee", birth_date="19600101", sex="M")


@cache
def pixels(eye="L", lesions=(0, 1, 2), seed=1):
    return simulated_eye.photograph(eye, lesions, seed)[0]


def stranger(eye="L"):
    """The same side, with vessels that match nothing: the retina upside down."""
    return pixels(eye)[::-1].copy()


def blurred(eye="L"):
    return cv2.GaussianBlur(pixels(eye), (0, 0), 25)


@cache
def thumbnail():
    """For tests of filing, which need no findings."""
    return cv2.resize(pixels(), (62, 48), interpolation=cv2.INTER_AREA)


def study(date="20250310", patient=PATIENT, **fields):
    return Study(**{"uid": new_uid(), "date": date, "time": "0930", "accession_number": "A1"} | fields, patient=patient)


def photograph(of_study, eye="L", rgb=None, **attributes):
    result = ophthalmic_photograph(pixels(eye or "L") if rgb is None else rgb, of_study, eye)
    for keyword, value in attributes.items():
        setattr(result, keyword, value)
    return result


def small(of_study, eye="L", **attributes):
    return photograph(of_study, eye, thumbnail(), **attributes)
