"""Examine one photograph."""

from typing import get_args

from analysis import default
from analysis.arrays import Image
from analysis.classic import chain as classic
from analysis.findings import Method, Photo
from analysis.imaging.field import find_frame
from analysis.imaging.landmarks import find_landmarks
from analysis.inference import fingerprint
from analysis.quality.admission import refusal
from analysis.quality.gradability import refused

_REVISION = 3
"""Raise this when a change of code alters findings, so that priors are examined again."""
_MODELS = {"default": (*default.MODELS, "change"), "classic": (*classic.MODELS, "change_classic")}


def method_version(method: Method = "default") -> str:
    """What `Photo.version` will be: it changes whenever findings might."""
    if method not in get_args(Method):
        raise ValueError(f"no method is called {method!r}; choose from {', '.join(get_args(Method))}")
    return f"{method}-{_REVISION}-{fingerprint(*_MODELS[method])}"


def examine(rgb: Image, method: Method = "default") -> Photo:
    """Judge the quality of an H×W×3 uint8 photograph of any size, and find its anatomy and lesions."""
    version = method_version(method)
    frame = find_frame(rgb)
    pixels = frame.crop(rgb)
    if defect := refusal(rgb, frame, pixels):
        return Photo(method, version, frame, pixels, refused(defect), find_landmarks(pixels, frame))
    chain = default.examine_default if method == "default" else classic.examine_classic
    return chain(frame, pixels, version)
